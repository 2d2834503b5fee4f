"""What each harmonised column is read from: the files in `mappings/`, and the user's variables.

A mapping file is a list of groups. What a group states beside `columns` holds for each of them.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files as package_files
from typing import Annotated, Any

import polars as pl
import yaml
from pydantic import BeforeValidator, Field

from biobank_assets.cohort.cohort import CYCLES
from biobank_assets.errors import BiobankError
from biobank_assets.settings.base import Settings
from biobank_assets.sources.nhanes.releases import Release, release_of
from biobank_assets.sources.nhanes.settings import (
    EVERY_RELEASE,
    Codes,
    NhanesVariable,
    Span,
    by_span,
)
from biobank_assets.sources.nhanes.tables import LINKAGE
from biobank_assets.tables import Column

INTERVIEW, EXAM, FASTING = "interview_weight", "exam_weight", "fasting_weight"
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

_TOPICS = ("demographics", "examination", "questionnaires", "laboratory", "panels", "derived")

Texts = Annotated[dict[Span, str], BeforeValidator(by_span)]


class SampleWeight(Settings):
    """An entry of `weights.yaml`."""

    about: str
    variables: tuple[str, ...]
    joint: str | None = None
    within: str | None = "phlebotomy_weight"


class Bridge(Settings):
    """An equation that puts some releases on the scale of others."""

    span: Span = Field(alias="in")
    apply: str
    why: str


class Variable(Settings):
    """A harmonised column. Expressions are SQL, and `Texts` may differ by span of releases."""

    name: str
    about: str
    modality: str
    files: Texts = {}
    """The file, without the release's letter. With none, it is derived from other columns."""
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
    weight: str = EXAM
    """The weight, unless the file carries a narrower one."""
    weight_variable: dict[Span, str] = {}
    """CDC's name for the weight, where a user has chosen it."""
    unit: str | None = None
    plausible: tuple[float, float] | None = None
    """Wide enough for every true value; it is there to catch codes and changes of unit."""
    why: str = ""
    is_code: bool = False
    is_condition: bool = False
    """Its value is true or false, as a built-in name that starts with `is_` or `has_` says."""
    is_required: bool = False
    is_added: bool = False
    """It comes from biobank.yaml."""
    parent: "Variable | None" = None
    """The column that this one is the raw value or the detection flag of."""

    @property
    def dtype(self) -> type[pl.DataType]:
        if self.values:
            return pl.String if isinstance(next(iter(self.values.values())), str) else pl.Boolean
        if self.is_code:
            return pl.Int32
        return pl.Boolean if self.is_condition else pl.Float64

    def file(self, release: Release) -> str | None:
        """The file that holds it in a release, if it was collected there."""
        stem = release.pick(self.files)
        is_elsewhere = stem and EVERY_RELEASE in self.files and not release.owns(stem)
        if stem is None or is_elsewhere or not self.readings(release):
            return None
        return release.file_name(stem)

    def readings(self, release: Release) -> tuple[str, ...]:
        """The expressions whose mean is its value in a release."""
        source = release.pick(self.source)
        if source is None or (self.parent and not self.parent.readings(release)):
            return ()
        return (source.replace("$", self.of),) if isinstance(source, str) else source

    def bridges_in(self, release: Release) -> list[Bridge]:
        return [bridge for bridge in self.bridges if release.pick({bridge.span: True})]

    def codes_in(self, release: Release, variable: str) -> tuple[float, ...]:
        return release.pick(self.codes.get(variable, {})) or ()

    def column(self) -> Column:
        """Its declaration in a table."""
        low, high = self.plausible or (None, None)
        return Column(
            self.name,
            self.dtype,
            self.about.rstrip(".") + (f" ({self.unit})." if self.unit else "."),
            nullable=not self.is_required,
            low=0 if low is not None and low >= 0 else None,
            high=high if self.is_required or self.is_code else None,
            allowed=tuple(dict.fromkeys(v for v in self.values.values() if isinstance(v, str))),
        )


def load_mapping(added: Mapping[str, NhanesVariable]) -> dict[str, Variable]:
    """The built-in columns and the user's, by name."""
    built_in = _built_in()
    modalities = {variable.modality for variable in built_in.values()}
    taken = {*built_in, *modalities, "cycle", CYCLES, "is_in_pooled", *(c.name for c in LINKAGE)}
    taken |= {"interview", "exam", *LABELS, *(variable.modality for variable in added.values())}
    for name, variable in added.items():
        if name in taken or name.endswith(("_weight", "_weight" + FOUR_YEAR_SUFFIX)):
            raise BiobankError(
                f"NHANES variable {name!r} has a name that is taken, or kept for survey weights. "
                "Give it another in biobank.yaml."
            )
        if variable.modality in (DESIGN, RAW) or variable.modality in built_in:
            raise BiobankError(
                f"NHANES variable {name!r} cannot be in {variable.modality!r}. "
                "Name another `modality`."
            )
    return built_in | {name: _from_settings(name, variable) for name, variable in added.items()}


def wanted_files(
    demographics: str, release: str, variables: Mapping[str, NhanesVariable]
) -> list[str]:
    """The names of the files that a release is read from. Only `demographics` must exist."""
    own = release_of(release, demographics)
    names = (variable.file(own) for variable in load_mapping(variables).values())
    return list(dict.fromkeys(filter(None, names)))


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
            own.append(Variable(**stated, is_condition=name.startswith(("is_", "has_"))))
    attached = [extra for variable in own for extra in _attached(variable)]
    return {variable.name: variable for variable in own + attached}


def _attached(variable: Variable) -> Iterator[Variable]:
    """A column's value before bridging or blanking, and its detection flag."""
    shared = {"parent": variable, "bridges": (), "why": "", "plausible": None}
    if variable.bridges or (variable.weight == FASTING and variable.files):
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
        flag = {"source": variable.below_detection, "is_condition": True, "unit": None}
        yield variable.model_copy(update=shared | changes | flag)


def _from_settings(name: str, settings: NhanesVariable) -> Variable:
    variables = dict.fromkeys(settings.variable.values())
    return Variable.model_validate(
        {
            "name": name,
            "about": settings.description or f"CDC's {' or '.join(variables)}",
            "modality": settings.modality,
            "files": settings.file,
            "from": {span: f'"{variable}"' for span, variable in settings.variable.items()},
            "codes": dict.fromkeys(variables, settings.missing or {}),
            "values": settings.values,
            "weight_variable": settings.weight,
            "unit": settings.unit,
            "why": "Added in biobank.yaml.",
            "is_added": True,
        }
    )
