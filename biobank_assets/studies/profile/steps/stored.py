"""The steps that a profile's other steps read."""

from biobank_assets.engine import StepContext
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import ColumnFacts, InputRoles, ProfileSamples


def samples_step(name: str) -> str:
    return f"studies/{name}/samples"


def encoder_step(name: str) -> str:
    return f"studies/{name}/encoder"


def read_samples(context: StepContext, name: str) -> ProfileSamples:
    step = samples_step(name)
    frames = {o: context.frame(step, o) for o in ("rows", "inputs", "labels", "controls")}
    return ProfileSamples(
        **frames,
        layout=context.model(step, InputRoles, "layout"),
        notes=context.model(step, ColumnFacts, "notes"),
    )


def read_profiler(context: StepContext, name: str) -> Profiler:
    return context.model(encoder_step(name), Profiler, "profiler")
