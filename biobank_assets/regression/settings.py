"""What a regression asks."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from biobank_assets.settings.base import Names, Settings
from biobank_assets.settings.study import CohortStudy
from biobank_assets.settings.terms import Term
from biobank_assets.survival.settings import RiskSetSettings

_USUAL_KNOTS = 4


class ExposureSettings(BaseModel):
    """What is modelled, and what it is adjusted for."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    exposures: Names = ()
    """Columns or modalities to estimate the effect of, one at a time."""
    adjustments: dict[str, Names] | None = None
    """Named sets of columns to adjust for. Default: none, then the covariates."""
    terms: dict[str, Term] = {}
    """Names with SQL expressions, such as `ln(cotinine_ng_ml)`, or with a file of `weights`, to use
    as columns in the study."""
    reference_levels: dict[str, str] = {}
    """For a category, the level to compare with. Default: the commonest."""


class TableOne(Settings):
    """The table that describes the people analysed."""

    by: str | None = None
    """The category whose levels are its columns. Default: the exposure's levels, or else the
    response's."""
    columns: Names = ()
    """Columns to describe besides those of the models."""
    medians: Names | None = None
    """The numbers that are shown and tested by their median. Default: the skewed ones."""


class Regression(CohortStudy, RiskSetSettings, ExposureSettings):
    """Models of each response on each exposure."""

    responses: Names = ()
    """Columns, labels, modalities or outcomes. Yes or no gives odds ratios, a number differences,
    and an outcome hazard ratios. Default: the `composites`, or else every outcome."""
    composites: dict[str, Annotated[Names, Field(min_length=1)]] = {}
    """Outcomes of the study's own, each the first of several."""
    ordered: dict[str, Names] = {}
    """For a category, its levels from the lowest, which is then the reference. It gets a test of
    trend."""
    quantiles: Annotated[int, Field(ge=2, le=100)] | None = None
    """Also cut each numeric exposure into this many weighted quantiles."""
    splines: bool | Literal[3, 4, 5, 6, 7] = False
    """Also fit each numeric exposure as a restricted cubic spline, of 3 to 7 knots (`true`: 4)."""
    subgroups: Names = ()
    """Categories, within each of whose levels the models are fitted again."""
    missing: Literal["complete", "impute"] = "complete"
    """Whether people who lack a covariate are left out, or have it imputed."""
    imputations: Annotated[int, Field(ge=2, le=1000)] = 20
    """The number of imputed data sets."""
    intervals: Literal["t", "normal"] = "t"
    """With `normal`, intervals and tests ignore the degrees of freedom, as R's svycoxph does."""
    table_one: TableOne = TableOne()
    """The table that describes the people analysed."""

    @property
    def knots(self) -> int:
        return _USUAL_KNOTS if self.splines is True else int(self.splines)

    @property
    def described(self) -> tuple[str, ...]:
        """The columns that only the first table reads."""
        return (*filter(None, [self.table_one.by]), *self.table_one.columns)
