"""The names of a transfer study's steps, and readers of what they store."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.matching import Pairing
from biobank_assets.cohort.population import twins
from biobank_assets.engine import Need, StepContext
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.alignment.settings import ALIGNMENT_METHODS
from biobank_assets.studies.transfer.method import NO_FOLD
from biobank_assets.studies.transfer.scale import PanelScale
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.training import InputSchema, TrainingSet

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.imputer import Imputer


def pairs_step(name: str) -> str:
    return f"studies/{name}/pairs"


def method_step(name: str, method: str) -> str:
    return f"studies/{name}/methods/{method}"


def control_step(name: str, method: str) -> str:
    return f"studies/{name}/controls/{method}_shuffled"


def features_step(name: str) -> str:
    return f"studies/{name}/features"


def pairs_need(name: str) -> Need:
    """For `read_pairs`."""
    return Need(pairs_step(name), ("samples", "inputs", "panel", "schema", "scales"))


def read_pairs(context: StepContext, name: str) -> TrainingSet:
    step = pairs_step(name)
    return TrainingSet(
        samples=context.frame(step, "samples"),
        inputs=context.frame(step, "inputs"),
        panel=context.frame(step, "panel"),
        schema=context.model(step, InputSchema, "schema"),
        scales=context.model(step, PanelScale, "scales"),
    )


def imputer_need(name: str, method: str, *, shuffled: bool = False) -> Need:
    """For `read_imputer`."""
    return Need((control_step if shuffled else method_step)(name, method), ("imputer",))


def read_imputer(
    context: StepContext, name: str, method: str, *, shuffled: bool = False
) -> "Imputer":
    from biobank_assets.studies.transfer.imputer import Imputer

    return context.model(imputer_need(name, method, shuffled=shuffled).step, Imputer, "imputer")


@dataclass(frozen=True)
class Target:
    """Samples that a study's models are applied to."""

    cohort: Cohort
    pairing: Pairing
    panel_pairing: Pairing
    is_source: bool
    trained: pl.DataFrame
    """The training samples that this cohort holds too, as it names them."""

    @property
    def inputs(self) -> pl.DataFrame:
        """Under the source's names."""
        return self._read(self.pairing)

    @property
    def measured(self) -> pl.DataFrame:
        """The analytes that this cohort has too, under the source's names."""
        return self._read(self.panel_pairing)

    @property
    def fold(self) -> np.ndarray:
        return folds_of(self.cohort.samples, self.trained)

    @property
    def is_twin(self) -> pl.Series:
        """Whether each sample's release repeats training people, who cannot be told apart."""
        repeating = twins(self.cohort, set(self.trained["release"]))
        return self.cohort.samples["release"].is_in(sorted(repeating))

    @property
    def is_training_sample(self) -> pl.Series:
        ours, trained = (
            samples.select(pl.struct("release", "sample_id")).to_series()
            for samples in (self.cohort.samples, self.trained)
        )
        return ours.is_in(trained.implode())

    def filter(self, keep: pl.Series) -> "Target":
        return replace(self, cohort=self.cohort.filter(keep))

    def _read(self, pairing: Pairing) -> pl.DataFrame:
        return (pairing.from_source if self.is_source else pairing.from_target)(self.cohort)


def target_need(name: str) -> Need:
    """For `read_target`. It covers `pairs_need`."""
    return Need(pairs_step(name))


def read_target(context: StepContext, name: str, cohort: Cohort) -> Target:
    """For any samples of the study's target, or of its source."""
    step = pairs_step(name)
    study = context.project.config.studies[name]
    is_source = cohort.name == study.cohort_names[0] and not study.model_file
    pairing, panel = (
        context.model(step, Pairing, output) for output in ("pairing", "panel_pairing")
    )
    trained = context.frame(step, "samples" if is_source else "trained_in_target")
    is_known = cohort.name in study.cohort_names
    return Target(cohort, pairing, panel, is_source, trained if is_known else trained.clear())


def folds_of(samples: pl.DataFrame, trained: pl.DataFrame) -> NDArray[np.int64]:
    """The fold in which each sample's person trained, or `NO_FOLD`."""
    persons = trained.select("person_id", "fold").unique("person_id")
    found = samples.select("person_id").join(persons, "person_id", "left", maintain_order="left")
    return found["fold"].fill_null(NO_FOLD).to_numpy()


def aligners(study: TransferStudy) -> list[str]:
    return [method for method in study.methods if method in ALIGNMENT_METHODS]


def aligned_needs(name: str, study: TransferStudy) -> tuple[Need, ...]:
    """For `read_aligned`."""
    return tuple(imputer_need(name, method) for method in aligners(study))


def read_aligned(context: StepContext, name: str, study: TransferStudy) -> dict[str, Aligned]:
    """By method. They share their folds and their preparation of the assays."""
    models = {method: read_imputer(context, name, method).model for method in aligners(study)}
    return {method: model for method, model in models.items() if isinstance(model, Aligned)}
