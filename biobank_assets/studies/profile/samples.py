"""The samples of a study, in their splits, with the labels and controls kept apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.guard import prohibited, refuse_outcome_names
from biobank_assets.cohort.population import population
from biobank_assets.errors import BiobankError
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.stats.splits import split
from biobank_assets.storable import Storable
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.tables import SPLITS
from biobank_assets.studies.samples import Selection

SHARES = (0.7, 0.15, 0.15)
MIN_PEOPLE = 50
MAX_CLASSES = 50

_MIN_IN_A_SPLIT = 3


class InputRoles(Storable):
    """What some of the inputs stand for."""

    age: str | None = None
    counts: tuple[tuple[str, ...], ...] = ()
    """Only in models stored before cards had `libraries`: each modality's columns."""

    def as_shares(self, inputs: pl.DataFrame) -> pl.DataFrame:
        """Counts over their sample's total, so that deep sequencing is not unusual."""
        for columns in self.counts:
            counts = pl.DataFrame(
                [inputs[name].cast(pl.Float64).fill_nan(None) for name in columns]
            )
            total = counts.sum_horizontal()
            inputs = inputs.with_columns(column / total for column in counts)
        return inputs


class ColumnFacts(Storable):
    """What the results say of the inputs and labels. No fit depends on it."""

    units: dict[str, str] = {}
    libraries: Libraries = ()
    unvalidated: tuple[str, ...] = ()
    is_age_probed: bool = False
    """Not if age is barred, or defines a label."""


@dataclass(frozen=True)
class ProfileSamples:
    """Each frame has a row for each sample, or else no columns."""

    rows: pl.DataFrame
    """`sample_id`, `person_id`, `visit`, `release` and `split`."""
    inputs: pl.DataFrame
    labels: pl.DataFrame
    """A boolean column for each class that is probed."""
    controls: pl.DataFrame
    """The release, `age` and `sex` if the cohort has them, the depth of each modality of counts,
    and the study's `controls`."""
    layout: InputRoles
    notes: ColumnFacts

    def inputs_of(self, part: str) -> pl.DataFrame:
        return self.inputs.filter(self.rows["split"] == part)


def extract(
    cohort: Cohort,
    study: ProfileStudy,
    releases: Sequence[str] | None,
    notice: Callable[[str], None] = lambda text: None,
) -> ProfileSamples:
    everyone = population(cohort, study.where, releases, followed=False)
    probed = _probed(everyone, study)
    chosen = Selection.of(everyone, study.inputs, predicts=probed, notice=notice)
    people, info = chosen.people, cohort.info
    refuse_outcome_names(people, chosen.inputs.columns, study.outcomes)
    parts = split(people.samples["person_id"], SHARES, study.seed)
    rows = people.samples.select(
        "sample_id", "person_id", "visit", "release", split=pl.Series(SPLITS).gather(parts)
    )
    _require_people(rows)

    classes = {label: _classes(people.label(label)) for label in probed}
    age = info.roles.get("age")
    return ProfileSamples(
        rows=rows,
        inputs=chosen.inputs,
        labels=pl.DataFrame([column for columns in classes.values() for column in columns]),
        controls=_controls(chosen, study),
        layout=InputRoles(age=age),
        notes=ColumnFacts(
            units=info.units,
            libraries=tuple(chosen.libraries.values()),
            unvalidated=tuple(c.name for label in info.unvalidated for c in classes.get(label, ())),
            is_age_probed=age is not None and age not in prohibited(people, probed),
        ),
    )


def _probed(people: Cohort, study: ProfileStudy) -> list[str]:
    def has_classes(label: str) -> bool:
        return people.label(label).drop_nulls().n_unique() <= MAX_CLASSES

    if study.labels is None:
        return [n for n in people.label_names if n not in study.controls and has_classes(n)]
    for label in study.labels:
        if not has_classes(label):
            raise BiobankError(
                f"Label {label!r} has over {MAX_CLASSES} different values, so it has no classes to "
                "probe. Leave it out of `labels`."
            )
    return list(dict.fromkeys(study.labels))


def _classes(label: pl.Series) -> list[pl.Series]:
    """Each class against the rest. Of two classes, only the rarer."""
    if label.dtype == pl.Boolean:
        return [label]
    text = label.cast(pl.String).set(is_gap(label), None)
    values = text.drop_nulls().unique().sort().to_list()
    if len(values) == 2:
        values = [min(values, key=lambda value: (text == value).sum())]
    return [(text == value).alias(f"{label.name}={value}") for value in values]


def _controls(chosen: Selection, study: ProfileStudy) -> pl.DataFrame:
    people = chosen.people
    roles = {role: c for role in ("age", "sex") if (c := people.info.roles.get(role))}
    return pl.DataFrame(
        [
            people.samples["release"],
            *(people.select(people.selector(c)).to_series().alias(r) for r, c in roles.items()),
            *_depths(people, chosen.counts),
            *(column.alias(f"column {column.name}") for column in people.select(study.controls)),
        ]
    )


def _depths(people: Cohort, modalities: Iterable[str]) -> Iterator[pl.Series]:
    """A shallow sample misses rare features, even as shares. Fractions say nothing of depth."""
    for modality in modalities:
        total = people.select(modality).cast(pl.Float64).fill_nan(None).sum_horizontal()
        if (total == total.round()).all():
            yield total.alias(f"depth of {modality}")


def _require_people(rows: pl.DataFrame) -> None:
    sizes = {
        f"people in the {s} split": rows.filter(split=s)["person_id"].n_unique() for s in SPLITS
    }
    everyone = {"people with half the inputs or more": sum(sizes.values())}
    for status in gate(everyone, MIN_PEOPLE), gate(sizes, _MIN_IN_A_SPLIT):
        if status != OK:
            raise BiobankError(
                f"A profile cannot be learnt from {status}. Check `inputs`, `where` and `releases`."
            )
