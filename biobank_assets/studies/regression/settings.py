"""The settings of a `regression` study."""

from typing import Literal, Self

from pydantic import model_validator

from biobank_assets.regression.settings import Regression


class RegressionStudy(Regression):
    """Logistic, linear or Cox models of each response on each exposure, with a paper's tables."""

    column_fields = (
        "responses",
        "exposures",
        "covariates",
        "adjustments",
        "subgroups",
        "strata",
        "described",
    )

    kind: Literal["regression"]

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.exposures:
            raise ValueError("a regression study needs `exposures`")
        if self.adjustments and self.covariates is not None:
            raise ValueError("`adjustments` take the place of `covariates`, so give only one")
        return self
