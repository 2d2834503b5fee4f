"""What every study's stored model offers: a card that describes it, and a way to score people."""

from importlib.metadata import version
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import polars as pl
from pydantic import Field

from biobank_assets.cohort.counts import Libraries
from biobank_assets.storable import Storable

if TYPE_CHECKING:
    from biobank_assets.studies.predictions import Prediction

_LIBRARIES = ("biobank-assets", "jax", "lightgbm", "numpy", "polars", "scikit-learn")


class Input(Storable):
    """A column that a model reads."""

    name: str
    unit: str | None = None
    categories: tuple[str, ...] | None = None
    """The values seen in training, for a text column; None for a number or a boolean."""
    has_rare_categories: bool = False
    """It had others too, in so few people that they are not named."""
    is_boolean: bool = False
    usual: tuple[float, float, float] | None = None
    """A number's 1st percentile, median and 99th percentile in training."""


class ModelCard(Storable):
    """What a reader must know about a model. It holds nothing about any one person."""

    kind: str
    """The kind of study."""
    method: str
    summary: str
    """What the model's output means, in a sentence or two."""
    claim: Literal["association", "future risk"]
    cohort: str
    inputs: tuple[Input, ...]
    libraries: Libraries = ()
    """New people's counts become counts per million of these, before the model reads them."""
    weight: str | None = None
    """The sampling weight under which its output describes the population, if any."""
    training_rows: int
    seed: int
    data_fingerprint: str
    """`Job.data_fingerprint` of the step that fitted it."""
    metrics: dict[str, float] = {}
    """Held-out figures, by a readable name."""
    limits: tuple[str, ...] = ()
    versions: dict[str, str] = Field(default_factory=lambda: {n: version(n) for n in _LIBRARIES})
    """Of the libraries at the time of training."""
    is_smoke: bool = False
    """Training was cut short on purpose, so the model must not be served."""


class Validation(Storable):
    """How a model has done since training. It goes first on the card, and changes no model."""

    metrics: dict[str, float] = {}
    failure: str = ""
    """A sentence, if it has failed somewhere."""


class StudyModel(Storable):
    """The output `model` of the step `studies/NAME/model`."""

    driver_unit: ClassVar[str] = "effect"
    """What `drivers` measures."""

    card: ModelCard

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        """A row of results for each row of the card's inputs; nulls for those who lack too many."""
        raise NotImplementedError

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        """For each person, a column for each input: how much it moves their result."""
        raise NotImplementedError

    def abstentions(self) -> dict[str, str]:
        """The results that the training data could not support, each with the gate's reason."""
        return {}

    def refusals(self, disease: str | None, horizon_years: float | None) -> dict[str, str]:
        """Why the model cannot give the future risk that is asked for. Empty if it can answer."""
        if disease is None and horizon_years is None:
            return {}
        return {"future risk": "the model was fitted without follow-up, and gives associations"}

    def visit_columns(self) -> tuple[str, ...]:
        """The columns that name a person and time their visits, if `score` reads histories."""
        return ()

    def count_libraries(self) -> Libraries:
        """All the inputs that are counts, whether the card or the model scales them."""
        return self.card.libraries

    def predictions(self, people: pl.DataFrame) -> list["Prediction"]:
        """What a `validate` study can check."""
        return []

    def weights(self) -> pl.DataFrame | None:
        """If the model is linear, its rows of `studies.weights`."""
        return None

    def exported(self) -> Self:
        """The model, without what only its own project may hold."""
        return self


def describe_inputs(training: pl.DataFrame, units: dict[str, str]) -> tuple[Input, ...]:
    """The card's inputs, from the training rows and the cohort's units."""
    return tuple(
        Input(
            name=column.name,
            unit=units.get(column.name),
            is_boolean=column.dtype == pl.Boolean,
            usual=_usual(column),
            categories=tuple(column.cast(pl.String).drop_nulls().unique().sort())
            if column.dtype in (pl.String, pl.Categorical, pl.Enum)
            else None,
        )
        for column in training
    )


def _usual(column: pl.Series) -> tuple[float, float, float] | None:
    values = column.cast(pl.Float64).drop_nans() if column.dtype.is_numeric() else pl.Series()
    if not values.count():
        return None
    low, median, high = (float(f"{values.quantile(q, 'linear'):.3g}") for q in (0.01, 0.5, 0.99))
    return low, median, high
