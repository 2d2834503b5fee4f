"""Runs the independent fits of a step side by side."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from biobank_assets.pipeline.compute import map_batches
from biobank_assets.pipeline.job import Job

Trial = TypeVar("Trial")
Result = TypeVar("Result")


def fit_all(
    job: Job, fit: Callable[[Trial], Result], trials: Sequence[Trial]
) -> dict[Trial, Result]:
    """Each trial's result. The first failure is raised."""
    results = {}
    for trial, result in map_batches(fit, trials, job.project.config.compute.dask):
        if isinstance(result, Exception):
            raise result
        results[trial] = result
        job.progress(len(results), len(trials), "fits")
    return results
