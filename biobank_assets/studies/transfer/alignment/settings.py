"""The settings of a transfer study's alignment methods, and of the analyses that compare them."""

from typing import Literal, get_args

from pydantic import Field, PositiveInt

from biobank_assets.settings.base import Names, Settings

Aligner = Literal["ridge", "cca", "mlp", "transformer", "fedcoder", "clip"]
ALIGNMENT_METHODS = (*get_args(Aligner), "auto")


class Alignment(Settings):
    """How the alignment methods are trained. What is left unset follows the preset."""

    preset: Literal["adaptive", "paper"] = "adaptive"
    """`adaptive` sizes networks to the data and stops early. `paper` is AugMent's recipe."""
    hidden: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)
    """The layers' widths in `mlp` and `clip`. The last is the width of `clip`'s representation."""
    epochs: PositiveInt | None = None
    """The most passes over the training pairs."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Adam's step size."""
    temperature: float | None = Field(default=None, ge=0.01)
    """The temperature that `clip` starts from. It is learnt, and never falls under 0.01."""
    features: PositiveInt = 32
    """The most columns that a representation is reduced to, for the survival models."""
    cross_fit: bool | None = None
    """Hold out each fifth of the pairs in turn, not just one. Default: under 5,000 pairs."""
    candidates: tuple[Aligner, ...] = Field(default=("ridge", "cca", "mlp", "clip"), min_length=1)
    """The methods that `auto` chooses among."""


class External(Settings):
    """A cross-sectional cohort in which to test the frozen encoders."""

    cohort: str
    """A cohort that has the study's inputs."""
    labels: Names
    """Its yes-or-no labels."""
    repeats: int = Field(default=50, ge=2)
    """How many times it is split into training and test people."""


class Analyses(Settings):
    """The analyses of alignment methods that are costly, or that need more data."""

    ablations: tuple[Literal["temperature", "covariates"], ...] = ()
    """`temperature` retrains `clip` from 0.01 to 100. `covariates` scans again without them."""
    gene_sets: str | None = None
    """A GMT file, in which to look for sets rich in recovered proteins."""
    external: External | None = None
    """A cohort without follow-up, to validate in."""
