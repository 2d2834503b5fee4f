"""Spreads a step's diseases over the cores or the cluster, in batches."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.engine import Batch, Outputs, StepContext
from biobank_assets.engine.parallel import map_batches
from biobank_assets.errors import BiobankError
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.steps.inputs import CENSORING, RECORDS, RISK_SETS, WINDOW
from biobank_assets.survival.stratifying import under_design

Work = Callable[[Sequence[str], Outcomes], list[Outputs]]
"""From some diseases and their outcomes to each one's outputs."""


def in_batches(diseases: Sequence[str], size: int) -> list[list[str]]:
    """As few as `size` allows, and as even."""
    count = -(-len(diseases) // size)
    return [list(diseases[index::count]) for index in range(count)]


def for_each_disease(
    context: StepContext,
    features: str,
    batches: list[list[str]],
    work: Work,
    at_once: int | None = None,
) -> Batch:
    window = context.model(features, Window, WINDOW)
    censored_at = context.frame(features, CENSORING).to_series().to_numpy()
    stored = context.frame(features, RECORDS), censored_at, context.frame(features, RISK_SETS)
    run = partial(_run, work, partial(_outcomes, window, *stored))
    done = 0
    context.progress(done, len(context.partitions), "diseases")
    finished = map_batches(run, batches, context.project.config.compute.dask, at_once)
    for batch, results in zip(batches, finished, strict=True):
        each = [results] * len(batch) if isinstance(results, Exception) else results
        yield from zip(batch, each, strict=True)
        done += len(batch)
        context.progress(done, len(context.partitions), "diseases")


def _outcomes(
    window: Window,
    records: pl.DataFrame,
    censored_at: np.ndarray,
    risk_sets: pl.DataFrame,
    diseases: list[str],
) -> Outcomes:
    return under_design(window.outcomes(records, censored_at, diseases), risk_sets)


def _run(
    work: Work, outcomes_of: Callable[[list[str]], Outcomes], diseases: list[str]
) -> Sequence[Outputs | Exception]:
    """If a batch fails, its diseases are tried apart, unless the fault is in what they share."""
    try:
        return work(diseases, outcomes_of(diseases))
    except Exception as error:
        if len(diseases) == 1 or isinstance(error, BiobankError):
            return [error] * len(diseases)
    return [_run(work, outcomes_of, [disease])[0] for disease in diseases]
