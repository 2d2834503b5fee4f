"""What every study's stored model offers: a card that describes it, and a way to score people."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from biobank_assets.cohort.counts import Libraries
from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable, parts_of
from biobank_assets.tables.sentences import without_small_cells

if TYPE_CHECKING:
    from biobank_assets.studies.predictions import Prediction

_LIBRARIES = ("biobank-assets", "jax", "lightgbm", "numpy", "polars", "scikit-learn")
_USUAL_CELLS = (5, 10, 20, 50)
"""The smallest cells that a card keeps a range for."""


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
    ranges: tuple[tuple[int, float, float], ...] = ()
    """Narrower limits, each after the number of samples that lie beyond them at either end."""
    sizes: tuple[int, ...] = ()
    """The samples in each category."""
    quartiles: tuple[float, float] | None = None
    samples: int = 0
    """Those that have a number."""
    tail: float = 0.01
    """The share of them beyond each end of `usual`. It is greater on a shared card."""

    def exported(self, smallest: int) -> Self:
        return self.model_copy(update=dict(self.shared(smallest)))

    def shared(self, smallest: int) -> "Input":
        """Without rare categories, and with a usual range that ends near nobody's extreme."""
        if smallest == 1:
            return self
        beyond, *limits = next((each for each in self.ranges if each[0] >= smallest), (0,))
        sized = zip(self.categories or (), self.sizes, strict=False)  # older cards have no sizes
        common = tuple(name for name, n in sized if n >= smallest)
        return Input(
            name=self.name,
            unit=self.unit,
            categories=None if self.categories is None else common,
            has_rare_categories=self.has_rare_categories or common != (self.categories or ()),
            is_boolean=self.is_boolean,
            usual=(limits[0], self.usual[1], limits[1]) if limits and self.usual else None,
            quartiles=self.quartiles if self.samples > 4 * smallest else None,
            tail=float(f"{beyond / self.samples:.2g}") if beyond and self.samples else self.tail,
        )


class ModelCard(Storable):
    """What a reader must know about a model. Only `shared` may leave the project."""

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
    """`StepContext.data_fingerprint` of the step that fitted it."""
    metrics: dict[str, float] = {}
    """Held-out figures, by a readable name."""
    limits: tuple[str, ...] = ()
    versions: dict[str, str] = Field(default_factory=lambda: {n: version(n) for n in _LIBRARIES})
    """Of the libraries at the time of training."""
    is_smoke: bool = False
    """Training was cut short on purpose, so the model must not be served."""

    def exported(self, smallest: int) -> Self:
        return self.model_copy(update=dict(self.shared(smallest)))

    def shared(self, smallest: int) -> "ModelCard":
        """With nothing that describes fewer people than this."""
        inputs = tuple(item.shared(smallest) for item in self.inputs)
        limits = tuple(without_small_cells(limit, smallest) for limit in self.limits)
        return self.model_copy(update={"inputs": inputs, "limits": limits})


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

    def narrowed(self, outcomes: Sequence[str], size: int | None) -> Self:
        """With only some of its signatures, and their inputs."""
        raise BiobankError("Only a model of signatures can be narrowed to an outcome or a size.")

    def texts(self) -> set[str]:
        """All that it holds. The names of its inputs and of what it predicts are among them."""
        return set(parts_of(self, str))


def describe_inputs(training: pl.DataFrame, units: dict[str, str]) -> tuple[Input, ...]:
    """The card's inputs, from the training rows and the cohort's units."""
    return tuple(_described(column, units.get(column.name)) for column in training)


def _described(column: pl.Series, unit: str | None) -> Input:
    item = Input(name=column.name, unit=unit, is_boolean=column.dtype == pl.Boolean)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        counts = column.cast(pl.String).drop_nulls().alias("name").value_counts().sort("name")
        names, sizes = map(tuple, counts.to_dict(as_series=False).values())
        return item.model_copy(update={"categories": names, "sizes": sizes})
    values = column.cast(pl.Float64).drop_nans() if column.dtype.is_numeric() else pl.Series()
    if not (n := values.count()):
        return item
    ordered = np.sort(values.drop_nulls().to_numpy())

    def at(*places: float) -> tuple[float, ...]:
        return tuple(float(f"{v:.3g}") for v in np.interp(places, np.arange(n), ordered))

    beyond = dict.fromkeys(max(cell, n // 100) for cell in _USUAL_CELLS if 2 * cell < n)
    usual = at(*(share * (n - 1) for share in (0.01, 0.5, 0.99)))
    ranges = tuple((count, *at(count - 0.5, n - count - 0.5)) for count in beyond)
    return item.model_copy(
        update={
            "usual": usual,
            "ranges": ranges,
            "samples": n,
            "quartiles": at(0.25 * (n - 1), 0.75 * (n - 1)),
        }
    )
