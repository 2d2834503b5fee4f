"""What every study's stored model offers: a card that describes it, and a way to score people."""

from typing import Literal

import polars as pl

from biobank_assets.fitted import Fitted


class Input(Fitted):
    """A column that a model reads."""

    name: str
    unit: str | None = None
    categories: tuple[str, ...] | None = None
    """The values seen in training, for a text column; None for a number or a boolean."""
    is_boolean: bool = False


class ModelCard(Fitted):
    """What a reader must know about a model. It holds nothing about any one person."""

    kind: str
    """The kind of study."""
    method: str
    summary: str
    """What the model's output means, in a sentence or two."""
    claim: Literal["association", "future risk"]
    cohort: str
    inputs: tuple[Input, ...]
    training_rows: int
    seed: int
    data_fingerprint: str
    """`Job.data_fingerprint` of the step that fitted it."""
    metrics: dict[str, float] = {}
    """Held-out figures, by a readable name."""
    limits: tuple[str, ...] = ()
    is_simulated: bool = False
    is_smoke: bool = False
    """Training was cut short on purpose, so the model must not be served."""


class StudyModel(Fitted):
    """The output `model` of the step `studies/NAME/model`."""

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


def describe_inputs(training: pl.DataFrame, units: dict[str, str]) -> tuple[Input, ...]:
    """The card's inputs, from the training rows and the cohort's units."""
    return tuple(
        Input(
            name=column.name,
            unit=units.get(column.name),
            is_boolean=column.dtype == pl.Boolean,
            categories=tuple(column.cast(pl.String).drop_nulls().unique().sort())
            if column.dtype in (pl.String, pl.Categorical, pl.Enum)
            else None,
        )
        for column in training
    )
