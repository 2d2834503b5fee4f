"""The settings of a study's `terms`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Tag
from pydantic.json_schema import SkipJsonSchema

from biobank_assets.settings.base import Settings
from biobank_assets.settings.file import AnyFile


class Addend(BaseModel, frozen=True):
    """A row of a file of weights: `weight * (transform(column) - center) / sd`."""

    column: str | None
    """None for the intercept."""
    level: str | None = None
    """The column counts as 1 where it has this value, and otherwise as 0."""
    is_gap: bool = False
    """The column counts as 1 where it has no value, and otherwise as 0."""
    weight: float
    floor: float | None = None
    """Lower values are raised to it, before the transform."""
    transform: Literal["log", "log2", "log10"] | None = None
    fill: float | None = None
    """Stands in for a gap, after the transform."""
    center: float = 0.0
    sd: float = 1.0


class WeightedSum(Settings):
    """A score that adds up columns."""

    weights: AnyFile
    """A table with the columns `column` and `weight`."""
    addends: SkipJsonSchema[tuple[Addend, ...]] = ()
    """The file's rows. They are read with the settings, so a change to them is one of settings."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(row.column for row in self.addends if row.column))

    def __str__(self) -> str:
        return f"the weighted sum of {len(self.columns):,} columns in {self.weights.path}"


def _form(given: Any) -> str:
    return "file" if isinstance(given, dict | WeightedSum) else "formula"


Term = Annotated[
    Annotated[str, Tag("formula")] | Annotated[WeightedSum, Tag("file")], Discriminator(_form)
]
"""A SQL expression, or a file of weights."""
