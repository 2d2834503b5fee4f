"""What each harmonised column is read from: the files in `mappings/`, and the user's variables.

A mapping file is a list of groups. What a group states beside `columns` holds for each of them.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files as package_files
from typing import Annotated, Any, Literal

import polars as pl
import yaml
from pydantic import BeforeValidator, Field

from biobank_assets.cohort.cohort import CYCLES
from biobank_assets.errors import BiobankError
from biobank_assets.settings.base import Settings
from biobank_assets.sources.nhanes.releases import NEWEST, RELEASES, Release, release_of
from biobank_assets.sources.nhanes.settings import (
    EVERY_RELEASE,
    Codes,
    NhanesVariable,
    Span,
    by_span,
)
from biobank_assets.sources.nhanes.tables import LINKAGE
from biobank_assets.tables import Column

ID = "SEQN"
INTERVIEW, EXAM, FASTING = "interview_weight", "exam_weight", "fasting_weight"
PHLEBOTOMY = "phlebotomy_weight"
TABLE = "table "
"""Before its name, one of the user's tables among CDC's files."""
ROUTINE, DESIGN, RAW = "clinical", "design", "raw"
FOUR_YEAR_SUFFIX = "_4yr"
LABELS = {
    "cancer": "has_cancer",
    "diagnosed_diabetes": "has_diagnosed_diabetes",
    "type_1_diabetes_proxy": "has_type_1_diabetes_proxy",
    "type_2_diabetes_proxy": "has_type_2_diabetes_proxy",
    "pancreatic_cancer": "has_pancreatic_cancer",
}
"""The column behind each of the cohort's labels."""

_KEPT_ENDINGS = ("_weight", "_weight" + FOUR_YEAR_SUFFIX)
_TOPICS = ("demographics", "examination", "questionnaires", "laboratory", "panels", "derived")

Texts = Annotated[dict[Span, str], BeforeValidator(by_span)]


class SampleWeight(Settings):
    """An entry of `weights.yaml`."""

    about: str
    variables: tuple[str, ...]
    joint: str | None = None
    within: str | None = PHLEBOTOMY


class Bridge(Settings):
    """The equations between the method of some releases and that of the others."""

    span: Span = Field(alias="in")
    apply: str
    """From the method of the releases in `span`."""
    back: str | None = None
    """To that method. Without it, `apply` is a correction, which holds on every scale."""
    among: Span = EVERY_RELEASE
    """The releases whose values it suits."""
    least: float | None = None
    """What a lower result becomes: the fill for a value below detection."""
    why: str

    def in_units_of(self, factor: float) -> "Bridge":
        """For the same quantity, multiplied by a factor."""

        def scaled(sql: str) -> str:
            return "({}) * {}".format(re.sub(r"\bx\b", f"(x / {factor})", sql), factor)

        back, least = self.back and scaled(self.back), self.least and self.least * factor
        return self.model_copy(update={"apply": scaled(self.apply), "back": back, "least": least})

    def between(self, release: Release, scale: Release) -> str | None:
        """The equation, if any, that takes a release's values toward another's scale."""
        is_from, is_to = (bool(r.pick({self.span: True})) for r in (release, scale))
        if not release.pick({self.among: True}) or (self.back and is_from == is_to):
            return None
        return self.apply if is_from else self.back


class Variable(Settings):
    """A harmonised column. Expressions are SQL, and `Texts` may differ by span of releases."""

    name: str
    about: str
    modality: str
    files: Texts = {}
    """The file, without the release's letter. With none, a built-in column is derived."""
    source: Annotated[dict[Span, str | tuple[str, ...]], BeforeValidator(by_span)] = Field(
        alias="from"
    )
    """An expression, or several readings to average."""
    of: str = ""
    """What `$` stands for in an expression that a group shares."""
    codes: dict[str, Codes] = {}
    """By variable, the codes for "refused" (7, 77, ...) and "don't know" (9, 99, ...)."""
    values: dict[float, bool | str] = {}
    """What each result of the expression means. Any other result is an error."""
    skipped: Texts = {}
    """When a missing answer was not asked for. It sees the codes, and the age as RIDAGEYR."""
    if_skipped: bool | None = None
    below_detection: Texts = {}
    bridges: tuple[Bridge, ...] = ()
    scale: str = NEWEST.name
    """The release on whose scale the tables hold it. They hold an added one as published."""
    weight: str = EXAM
    """The weight, unless the file carries a narrower one."""
    weight_variable: dict[Span, str] = {}
    """CDC's name for the weight, where a user has chosen it."""
    unit: str | None = None
    plausible: tuple[float, float] | None = None
    """Wide enough for every true value; it is there to catch codes and changes of unit."""
    why: str = ""
    is_code: bool = False
    holds: Literal["number", "flag", "text"] = "number"
    """A built-in name that starts with `is_` or `has_` holds a flag."""
    is_required: bool = False
    is_added: bool = False
    """It comes from biobank.yaml. The fields from here to `parent` are for such a one."""
    is_of_table: bool = False
    summary: str | None = None
    """The aggregate of a person's rows that `source` reads. `codes` then apply to the rows."""
    labels: str | None = None
    wording: str | None = None
    is_category: bool = False
    levels: dict[str, str] = {}
    """For a category that keeps its numbers, the labels by which a model takes it."""
    documented: tuple[tuple[float, float], ...] | None = None
    """The ranges and the codes that its codebook lists."""
    may_hide_codes: bool = False
    """No codebook says which of its values are codes."""
    change: str | None = None
    """How its name, codes or wording differ from the last release's."""
    accepts_changes: bool = False
    other_files: tuple[str, ...] = ()
    """Those that have a variable of its name, where the file that was named does not."""
    parent: "Variable | None" = None
    """The column that this one is the raw value or the detection flag of."""

    @property
    def dtype(self) -> type[pl.DataType]:
        if self.values:
            return pl.String if isinstance(next(iter(self.values.values())), str) else pl.Boolean
        if self.is_code:
            return pl.Int32
        return {"number": pl.Float64, "flag": pl.Boolean, "text": pl.String}[self.holds]

    @property
    def is_derived(self) -> bool:
        return not (self.files or self.is_added)

    def file(self, release: Release) -> str | None:
        """The file that holds it in a release, if it was collected there."""
        stem = release.pick(self.files)
        if self.is_added:
            return self.files.get(release.name)
        is_elsewhere = stem and EVERY_RELEASE in self.files and not release.owns(stem)
        if stem is None or is_elsewhere or not self.readings(release):
            return None
        return release.file_name(stem)

    def readings(self, release: Release) -> tuple[str, ...]:
        """The expressions whose mean is its value in a release."""
        source = release.pick(self.source)
        if source is None or (self.parent and not self.parent.readings(release)):
            return ()
        if self.is_added:
            return (str(source),)
        return (source.replace("$", self.of),) if isinstance(source, str) else source

    def equations(self, release: Release, scale: Release | None = None) -> list[tuple[str, Bridge]]:
        """In order, those that put a release's values on a scale: by default, the tables'."""
        if self.is_added and scale is None:
            return []
        scale = scale or RELEASES[self.scale]
        found = [(sql, b) for b in self.bridges if (sql := b.between(release, scale))]
        backward = [(sql, bridge) for sql, bridge in found if sql == bridge.back]
        return [step for step in found if step not in backward] + backward[::-1]

    def codes_in(self, release: Release, variable: str) -> tuple[float, ...]:
        return release.pick(self.codes.get(variable, {})) or ()

    def column(self) -> Column:
        """Its declaration in a table."""
        low, high = self.plausible or (None, None)
        return Column(
            self.name,
            None if self.is_added else self.dtype,
            self.about.rstrip(".") + (f" ({self.unit})." if self.unit else "."),
            nullable=not self.is_required,
            low=0 if low is not None and low >= 0 else None,
            high=high if self.is_required or self.is_code else None,
            allowed=tuple(dict.fromkeys(v for v in self.values.values() if isinstance(v, str))),
        )


def load_mapping(added: Mapping[str, NhanesVariable]) -> dict[str, Variable]:
    """The built-in columns and, as far as the settings alone tell, the user's, by name."""
    own = {name: declared(name, settings) for name, settings in added.items()}
    refuse_taken(own, _built_in(), "Give it another in biobank.yaml.")
    return _built_in() | own


def with_added(definitions: Iterable[Variable]) -> dict[str, Variable]:
    """The built-in columns, and the user's as they are defined in one release, with their flags."""
    own = {variable.name: variable for variable in definitions}
    flags = (flag for variable in own.values() for flag in _attached(variable))
    return _built_in() | own | {flag.name: flag for flag in flags if flag.name not in own}


def declared(name: str, settings: NhanesVariable, **found: Any) -> Variable:
    """A variable of the user's. Until it is `found` in a release, no file has it."""
    about = settings.summary or f"CDC's {' or '.join(dict.fromkeys(settings.variable.values()))}"
    stated = {
        "name": name,
        "about": settings.description or about,
        "modality": settings.modality,
        "from": {},
        "weight_variable": settings.weight,
        "unit": settings.unit,
        "why": "Added in biobank.yaml.",
        "is_added": True,
        "accepts_changes": settings.accept_changes,
    }
    return Variable.model_validate(stated | found)


def refuse_taken(own: Mapping[str, Variable], known: Mapping[str, Variable], remedy: str) -> None:
    modalities = {variable.modality for variable in (*known.values(), *own.values())}
    taken = {*known, *modalities, "cycle", CYCLES, "is_in_pooled", *(c.name for c in LINKAGE)}
    taken |= {"interview", "exam", *LABELS}
    for name, variable in own.items():
        if name in taken or name.endswith(_KEPT_ENDINGS):
            raise BiobankError(
                f"NHANES variable {name!r} has a name that is taken, or kept for survey weights. "
                + remedy
            )
        if variable.modality in (DESIGN, RAW, CYCLES) or variable.modality in known:
            raise BiobankError(
                f"NHANES variable {name!r} cannot be in {variable.modality!r}. "
                "Name another modality."
            )


def holds(values: pl.Series) -> str:
    """What `Variable.holds` says of such values."""
    if values.dtype == pl.Boolean:
        return "flag"
    return "number" if values.dtype.is_numeric() else "text"


def bridges_of(variables: Collection[str]) -> tuple[Bridge, ...]:
    """CDC's bridges for a variable of the user's, which has these names."""
    known = _bridges_by_variable()
    return next((known[name] for name in sorted(variables) if name in known), ())


def wanted_files(demographics: str, release: str) -> list[str]:
    """The files of a release's built-in columns. Only `demographics` must exist."""
    own = release_of(release, demographics)
    return list(dict.fromkeys(filter(None, (v.file(own) for v in _built_in().values()))))


@cache
def sample_weights() -> dict[str, SampleWeight]:
    return {name: SampleWeight(**entry) for name, entry in read_yaml("weights").items()}


def harmonised_columns(mapping: Mapping[str, Variable]) -> tuple[Column, ...]:
    """The declarations of the mapped columns and of the weights."""
    columns = [variable.column() for variable in mapping.values()]
    for name, weight in sample_weights().items():
        kinds = {name: "one release"}
        if weight.joint:
            kinds[name + FOUR_YEAR_SUFFIX] = "1999-2002 as a whole"
        for column, scope in kinds.items():
            about = f"CDC's weight, for {scope}, of {weight.about}."
            columns.append(Column(column, pl.Float64, about, nullable=True, low=0))
    return tuple(columns)


def read_yaml(name: str) -> Any:
    text = package_files(__package__).joinpath("mappings", f"{name}.yaml").read_bytes()
    return yaml.load(text, yaml.CSafeLoader)


@cache
def _built_in() -> dict[str, Variable]:
    units = read_yaml("units")
    own = []
    for group in (group for topic in _TOPICS for group in read_yaml(topic)):
        for name, entry in group.pop("columns").items():
            why = " ".join(filter(None, (entry.get("why"), group.get("why"))))
            suffix = max((s for s in units if name.endswith(f"_{s}")), key=len, default=None)
            stated = group | entry | {"name": name, "why": why, "unit": units.get(suffix)}
            is_flag = name.startswith(("is_", "has_"))
            own.append(Variable(**stated, holds="flag" if is_flag else "number"))
    attached = [extra for variable in own for extra in _attached(variable)]
    return {variable.name: variable for variable in own + attached}


def _attached(variable: Variable) -> Iterator[Variable]:
    """A column's value before bridging or blanking, and its detection flag."""
    shared = {"parent": variable, "bridges": (), "why": "", "plausible": None}
    if not variable.is_added and (
        variable.bridges or (variable.weight == FASTING and variable.files)
    ):
        about = f"{variable.name} as CDC published it, before any bridge"
        about += ", and whether or not the person had fasted" * (variable.weight == FASTING)
        changes = {"name": f"{variable.name}_raw", "about": about, "modality": RAW}
        yield variable.model_copy(update=shared | changes)
    if variable.below_detection:
        changes = {
            "name": f"{variable.name}_is_below_detection",
            "about": f"Whether {variable.name} is below the assay's limit, and so censored",
            "modality": f"{variable.modality}_below_detection",
        }
        flag: dict[str, Any] = {"source": variable.below_detection, "holds": "flag", "unit": None}
        flag |= {
            "values": {},
            "labels": None,
            "levels": {},
            "documented": None,
            "may_hide_codes": False,
        }
        yield variable.model_copy(update=shared | changes | flag | {"wording": None})


@cache
def _bridges_by_variable() -> dict[str, tuple[Bridge, ...]]:
    further = read_yaml("further_bridges").items()
    found = {name: tuple(Bridge(**entry) for entry in entries) for name, entries in further}
    for variable in _built_in().values():
        if any(bridge.back for bridge in variable.bridges):
            found |= dict.fromkeys(map(str, variable.source.values()), variable.bridges)
    for name, (usual, factor) in read_yaml("si_units").items():
        found[name] = tuple(bridge.in_units_of(factor) for bridge in found[usual])
    return found
