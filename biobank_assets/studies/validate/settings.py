"""The settings of a `validate` study."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from biobank_assets.settings.base import Names
from biobank_assets.settings.study import CohortStudy, Endpoints
from biobank_assets.settings.terms import Term

Years = Annotated[float, Field(gt=0, le=150)]


class ValidateStudy(CohortStudy):
    """Tests a stored model or a published score in another cohort, without refitting it."""

    default_endpoints: ClassVar[Endpoints] = Endpoints(min_events=10)
    column_fields = "score", "inputs", "label", "subgroups"

    kind: Literal["validate"]
    model: str | None = None
    """A study's name, or a file that `biobank export` wrote."""
    score: str | None = None
    """In place of `model`: a column or a term, higher for those at greater risk."""
    terms: dict[str, Term] = {}
    """Named SQL expressions or files of weights, such as a published score."""
    risk_years: Years | None = None
    """The score is the chance of the outcome within so many years, so its calibration is judged."""
    inputs: Names = ()
    """The modalities to read the model's inputs from, if several have the same columns."""
    panel: Names = ()
    """The modalities to read its analytes from, if several have the same columns."""
    label: str | None = None
    """The label to judge against. Default, for a classifier: the one that it was trained on."""
    classes: dict[str, Names] | None = None
    """Each of the model's classes, with the label's values that belong to it here."""
    horizons: tuple[Years, ...] | None = None
    """The years at which to judge. Default: the model's."""
    competing: Names | None = None
    """The outcomes that end the risk of the others. Default: death, if the model allows for it."""
    subgroups: Names | None = None
    """Columns within whose levels it is also judged. Default: sex, age bands and ethnicity."""
    accept_shift: Names = ()
    """Columns or modalities whose difference from training is real, and not one of units."""
    replicates: int = Field(default=1000, ge=20)
    """Bootstrap replicates behind each interval."""

    @property
    def score_name(self) -> str | None:
        return self.model if self.model in self.terms else self.score

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if (self.model is None) == (self.score is None):
            raise ValueError("give either `model`, a study or a file, or `score`, a column or term")
        if self.risk_years and not self.score_name:
            raise ValueError("`risk_years` goes with `score`. A model has its own horizons")
        if self.covariates:
            raise ValueError("a frozen model is not adjusted, so it takes no `covariates`")
        return self
