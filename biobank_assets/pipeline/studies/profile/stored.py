"""The steps that a profile's other steps read."""

from typing import TYPE_CHECKING

from biobank_assets.pipeline.job import Job

if TYPE_CHECKING:
    from biobank_assets.profile.profiler import Profiler
    from biobank_assets.profile.samples import Samples


def samples_step(name: str) -> str:
    return f"studies/{name}/samples"


def encoder_step(name: str) -> str:
    return f"studies/{name}/encoder"


def read_samples(job: Job, name: str) -> "Samples":
    from biobank_assets.profile.samples import Layout, Notes, Samples

    step = samples_step(name)
    frames = {o: job.frame(step, o) for o in ("rows", "inputs", "labels", "controls")}
    return Samples(
        **frames, layout=job.model(step, Layout, "layout"), notes=job.model(step, Notes, "notes")
    )


def read_profiler(job: Job, name: str) -> "Profiler":
    from biobank_assets.profile.profiler import Profiler

    return job.model(encoder_step(name), Profiler, "profiler")
