"""The settings of a `classify` study."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from biobank_assets.settings.base import Names
from biobank_assets.settings.study import CohortStudy, assays

Comparator = Literal["xgboost", "hist_gradient_boosting"]

_WIDE = 50


class ClassifyStudy(CohortStudy):
    """Tells the classes of a label apart, from any modalities."""

    column_fields = "covariates", "inputs", "label"

    kind: Literal["classify"]
    inputs: Names = Field(min_length=1)
    """The modalities and columns to classify from."""
    label: str
    """The label whose values are the classes."""
    classes: dict[str, Names] | None = None
    """Each class, with the label's values that belong to it. Other samples are left out.
    Default: a class for each value."""
    reference: str | None = None
    """The class that the others are compared with. Default: `false`, or else the commonest."""
    splits: PositiveInt = 5
    """How many random 80/20 splits to evaluate on."""
    leave_out: str | None = None
    """`release`, or a column such as the study or site. Each of its values is held out in turn."""
    comparators: tuple[Comparator, ...] = ("xgboost", "hist_gradient_boosting")
    """The published models to evaluate beside the default."""
    panel_sizes: tuple[PositiveInt, ...] | None = None
    """The numbers of taxa, or else of analytes, at which to measure accuracy. Default: 5, 15, 50
    and 150, for counts and for 50 analytes or more."""

    @field_validator("classes")
    @classmethod
    def _are_disjoint(cls, classes: dict[str, Names] | None) -> dict[str, Names] | None:
        values = [value for members in (classes or {}).values() for value in set(members)]
        if repeated := sorted(value for value in values if values.count(value) > 1):
            raise ValueError(f"{repeated[0]!r} is in more than one class")
        return classes

    def sizes_under(self, ranked: int, *, are_counts: bool) -> list[int]:
        """The sizes of the panels to choose from so many inputs."""
        default = (5, 15, 50, 150) if are_counts or ranked >= _WIDE else ()
        sizes = default if self.panel_sizes is None else self.panel_sizes
        return sorted({size for size in sizes if size < ranked})

    @classmethod
    def suggested_for(cls, cohort: Mapping[str, Any]) -> dict[str, Any] | None:
        labels = list(cohort.get("labels", ()))
        return {"inputs": assays(cohort)[0], "label": labels[0]} if labels else None
