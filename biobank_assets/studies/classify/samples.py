"""The labelled samples of a study, and the ways of holding some of them out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.population import covariate_names, population
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.splits import split
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.settings import ClassifyStudy
from biobank_assets.studies.samples import Selection, sampling

MIN_PEOPLE = 20
"""In each class."""
MAX_GROUPS = 100


class LabelSchema(Storable):
    """What the columns and class numbers of `LabelledSamples` stand for."""

    classes: tuple[str, ...]
    """The reference class comes first."""
    counts: dict[str, tuple[str, ...]]
    """The inputs that are counts, by modality."""
    studied: int
    """The samples of the whole study, of which a split has only some."""
    required: tuple[str, ...]
    """The inputs other than covariates. A sample must have half of them."""
    units: dict[str, str]
    is_unvalidated: bool = False
    is_enriched: bool = False
    """Cases were oversampled, and no weight undoes it."""
    weight: str | None = None
    analytes: tuple[str, ...] = ()
    """The inputs that a panel is chosen from, if none are counts."""
    libraries: Libraries = ()
    """Those of lone taxa, which are ordinary inputs, per million."""
    label: str = ""
    members: dict[str, tuple[str, ...]] | None = None
    """The label's values that belong to each class, unless each value is a class."""


@dataclass(frozen=True)
class LabelledSamples:
    rows: pl.DataFrame
    """`sample_id`, `person_id`, `release`, `target` (the class's number), `group` and `weight`."""
    inputs: pl.DataFrame
    layout: LabelSchema

    def __len__(self) -> int:
        return self.rows.height

    @property
    def target(self) -> np.ndarray:
        return self.rows["target"].to_numpy()

    @property
    def people(self) -> pl.Series:
        return self.rows["person_id"]

    @property
    def weights(self) -> np.ndarray:
        """Sampling weights, with a mean of 1."""
        weights = self.rows["weight"].to_numpy()
        return weights / weights.mean()

    @property
    def taxa(self) -> list[str]:
        return [taxon for taxa in self.layout.counts.values() for taxon in taxa]

    def filter(self, keep: np.ndarray | pl.Series) -> "LabelledSamples":
        return replace(self, rows=self.rows.filter(keep), inputs=self.inputs.filter(keep))

    def with_panel(self, panel: Iterable[str]) -> "LabelledSamples":
        """As if nothing else had been measured, so that it does not enter library sizes either."""
        dropped = {*self.taxa, *self.layout.analytes}.difference(panel)
        counts = {
            modality: kept
            for modality, taxa in self.layout.counts.items()
            if (kept := tuple(taxon for taxon in taxa if taxon not in dropped))
        }
        inputs = pl.DataFrame([column for column in self.inputs if column.name not in dropped])
        return LabelledSamples(self.rows, inputs, self.layout.model_copy(update={"counts": counts}))

    def status(self) -> str:
        """`OK`, or which class has too few people to learn from."""
        sizes = dict(self.rows.group_by("target").agg(pl.col("person_id").n_unique()).iter_rows())
        people = {f"people in {c!r}": sizes.get(i, 0) for i, c in enumerate(self.layout.classes)}
        return gate(people, MIN_PEOPLE)

    def random_split(self, seed: int) -> np.ndarray:
        """Which samples are held out: those of a fifth of the people in each class."""
        return split(self.people, (0.8, 0.2), seed, self.rows["target"]) == 1

    def left_out(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each group, the training and held-out samples. Nobody is on both sides."""
        sides = {}
        for group in self.rows["group"].drop_nulls().unique().sort():
            is_held_out = self.rows["group"].eq_missing(group)
            is_seen = self.people.is_in(self.people.filter(is_held_out).implode())
            sides[group] = (~is_seen).to_numpy(), is_held_out.to_numpy()
        return sides


def labelled_samples(
    cohort: Cohort, study: ClassifyStudy, notice: Callable[[str], None] = lambda text: None
) -> LabelledSamples:
    """The samples that have a class and enough inputs."""
    people = population(cohort, study.where, study.releases, followed=False)
    people = people.filter(sampling(people)[1]["weight"] > 0)
    class_of = partial(_class_names, cohort.label(study.label), study=study)
    names = class_of(people.label(study.label))
    classes, covariates = (
        _reference_first(names.drop_nulls(), study),
        covariate_names(people, study),
    )
    labelled = people.filter(names.is_not_null())
    chosen = Selection.of(labelled, study.inputs, covariates, [study.label], notice)
    people, names = chosen.people, class_of(chosen.people.label(study.label))
    # Several taxa stay as reads, which differential abundance needs and `CountTransform` scales.
    counts = {modality: taxa for modality, taxa in chosen.counts.items() if len(taxa) > 1}
    reads = people.select(f"{modality}.{t}" for modality, taxa in counts.items() for t in taxa)
    (weight, drawn), fixed = sampling(people), people.locate(covariates)
    layout = LabelSchema(
        classes=classes,
        label=study.label,
        members=study.classes,
        counts=counts,
        libraries=tuple(taxa for m, taxa in chosen.libraries.items() if m not in counts),
        studied=len(people),
        required=chosen.required,
        units=cohort.info.units,
        is_unvalidated=study.label in cohort.info.unvalidated,
        is_enriched=cohort.info.is_enriched and weight is None,
        weight=weight,
        analytes=() if counts else tuple(name for name in chosen.required if name not in fixed),
    )
    rows = people.samples.select(
        "sample_id",
        "person_id",
        "release",
        target=names.cast(pl.Enum(classes)).to_physical().cast(pl.Int64),
        group=_groups(people, study.leave_out),
        weight=drawn["weight"],
    )
    samples = LabelledSamples(rows, chosen.inputs.with_columns(reads.get_columns()), layout)
    if (status := samples.status()) != OK:
        raise BiobankError(
            f"Label {study.label!r} cannot be classified: {status}. Study more people, or merge "
            "or leave out classes with `classes`."
        )
    return samples


def _class_names(everyones: pl.Series, label: pl.Series, study: ClassifyStudy) -> pl.Series:
    """Each sample's class, or null."""
    values = with_null_gaps(label).cast(pl.String)
    if study.classes is None:
        return values
    known = everyones.cast(pl.String).drop_nulls().unique().sort().to_list()
    class_of = {value: name for name, members in study.classes.items() for value in members}
    for value in class_of:
        if value not in known:
            advice = did_you_mean(value, known)
            raise BiobankError(f"Label {study.label!r} has no value {value!r}. {advice}")
    return values.replace_strict(class_of, default=None, return_dtype=pl.String)


def _reference_first(names: pl.Series, study: ClassifyStudy) -> tuple[str, ...]:
    classes = sorted(study.classes or names.unique())
    if len(classes) < 2:
        raise BiobankError(
            f"Label {study.label!r} needs two classes among the people studied, and has "
            f"{len(classes)}. Check `where`, `releases` and `classes`."
        )
    commonest = min(names.mode(), default=classes[0])
    reference = study.reference or ("false" if classes == ["false", "true"] else commonest)
    if reference not in classes:
        raise BiobankError(f"There is no class {reference!r}. {did_you_mean(reference, classes)}")
    return reference, *(name for name in classes if name != reference)


def _groups(people: Cohort, column: str | None) -> pl.Series:
    if column is None:
        return pl.repeat(None, len(people), dtype=pl.String, eager=True)
    is_release = column in ("release", "cycle")
    groups = people.samples["release"] if is_release else people.select(column).to_series()
    if not 2 <= (count := groups.drop_nulls().n_unique()) <= MAX_GROUPS:
        raise BiobankError(
            f"`leave_out` needs a column with 2 to {MAX_GROUPS} values, such as the study or "
            f"site, and {column!r} has {count:,}."
        )
    return groups.cast(pl.String)
