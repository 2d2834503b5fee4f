"""The rows of the source cohort that a transfer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.subgroups import demographics
from biobank_assets.cohort.values import is_number
from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import is_rare
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.preprocess import count_measured, has_enough_inputs, is_gap
from biobank_assets.stats.splits import folds
from biobank_assets.storable import Storable
from biobank_assets.studies.card import Input, describe_inputs
from biobank_assets.studies.transfer.method import FOLDS, Pairs
from biobank_assets.studies.transfer.scale import PanelScale
from biobank_assets.studies.transfer.settings import Scale

FEWEST_PEOPLE = 30


class InputSchema(Storable):
    """The part that each column of the inputs plays."""

    inputs: tuple[Input, ...]
    required: tuple[str, ...]
    """The study's own inputs, of which a person needs half. The rest came with the covariates."""
    covariates: tuple[str, ...] = ()
    sex: str | None = None
    libraries: Libraries = ()
    panel_units: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.inputs]

    def has_enough(self, inputs: pl.DataFrame) -> pl.Series:
        return has_enough_inputs(inputs.select(self.required))


@dataclass(frozen=True)
class TrainingSet:
    """Frames with a row for each paired sample."""

    samples: pl.DataFrame
    """`sample_id`, `person_id`, `visit`, `release`, `fold`, and the `demographics`."""
    inputs: pl.DataFrame
    panel: pl.DataFrame
    """In the analytes' own units."""
    schema: InputSchema
    scales: PanelScale

    @classmethod
    def select(
        cls,
        people: Cohort,
        inputs: pl.DataFrame,
        panel: pl.DataFrame,
        *,
        required: Sequence[str],
        covariates: Sequence[str] = (),
        scale: Scale = "auto",
        seed: int = 0,
        libraries: Libraries = (),
    ) -> "TrainingSet":
        """Keeps the samples that have both, and the columns that can be learnt from or learnt."""
        _refuse_text(panel)
        has_panel = count_measured(panel, len(people)) > 0
        known = [column.name for column in inputs if not is_gap(column.filter(has_panel)).all()]
        required = [name for name in required if name in known]
        is_pair = has_panel & (has_enough_inputs(inputs.select(required)) if required else False)
        people, inputs, panel = (
            people.filter(is_pair),
            inputs.filter(is_pair),
            panel.filter(is_pair),
        )
        persons = people.samples["person_id"]
        learnable = [column.name for column in panel if _can_be_learnt(column, persons)]
        _refuse_too_few(people.name, persons.n_unique(), len(learnable))
        samples = people.samples.select(
            "sample_id", "person_id", "visit", "release", fold=folds(persons, FOLDS, seed)
        )
        sex = people.info.roles.get("sex")
        schema = InputSchema(
            inputs=describe_inputs(inputs.select(known), people.info.units),
            required=tuple(required),
            covariates=tuple(name for name in covariates if name in known),
            sex=sex if sex in known else None,
            libraries=libraries,
            panel_units={name: unit for name, unit in people.info.units.items() if name in panel},
        )
        panel = panel.select(learnable)
        samples = samples.hstack(demographics(people))
        return cls(samples, inputs.select(known), panel, schema, PanelScale.fit(panel, scale))

    def predicting(self, names: Sequence[str]) -> "TrainingSet":
        """The same samples, with some of the inputs as the panel."""
        panel, inputs = self.inputs.select(names), self.inputs.drop(pl.selectors.by_name(*names))
        _refuse_text(panel)
        schema = InputSchema(
            inputs=tuple(column for column in self.schema.inputs if column.name not in names),
            required=tuple(inputs.columns),
            covariates=tuple(name for name in self.schema.covariates if name not in names),
            sex=None if self.schema.sex in names else self.schema.sex,
        )
        return TrainingSet(self.samples, inputs, panel, schema, PanelScale.fit(panel, "auto"))

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(
            inputs=self.inputs,
            panel=self.scales.standardise(self.panel),
            fold=self.samples["fold"].to_numpy(),
            person=self.samples["person_id"].rank("dense").to_numpy().astype(np.int64),
            covariates=self.schema.covariates,
            sex=self.schema.sex,
            taxa=tuple(t for taxa in self.schema.libraries for t in taxa if t in self.inputs),
        )


def _can_be_learnt(analyte: pl.Series, persons: pl.Series) -> bool:
    is_measured = ~is_gap(analyte)
    is_common = persons.filter(is_measured).n_unique() >= FEWEST_PEOPLE
    return is_common and not is_rare(analyte.filter(is_measured).cast(pl.Float64).to_numpy())


def _refuse_text(panel: pl.DataFrame) -> None:
    for column in panel:
        if not is_number(column):
            raise BiobankError(f"{column.name!r} is text, so it cannot be predicted. Leave it out.")


def _refuse_too_few(cohort: str, people: int, analytes: int) -> None:
    if (status := gate({"people with both the inputs and the panel": people}, FEWEST_PEOPLE)) != OK:
        raise BiobankError(
            f"Cohort {cohort!r} has {status}. Check that its files share their ids, and the "
            "study's `train_releases` and `where`."
        )
    if not analytes:
        raise BiobankError(
            f"No analyte of the panel varies among {FEWEST_PEOPLE} or more people of cohort "
            f"{cohort!r}. Check the study's `panel`."
        )
