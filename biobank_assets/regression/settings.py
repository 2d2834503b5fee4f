"""What a regression asks."""

from pydantic import BaseModel, ConfigDict

from biobank_assets.settings.base import Names
from biobank_assets.settings.terms import Term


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
