"""What a transfer method is: a `fit` from paired samples to a model that can be applied."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.storable import Storable
from biobank_assets.threads import cores, map_threads

FOLDS = 5
NO_FOLD = -1
"""The fold of someone who is not among the training pairs."""

Matrix = NDArray[np.floating]

_CELLS_AT_ONCE = 2**22


def row_blocks(rows: int, columns: int) -> list[slice]:
    """At least one, and each of a bounded number of cells."""
    size = max(_CELLS_AT_ONCE // max(columns, 1), 1)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def by_analyte(
    function: Callable[..., np.ndarray], *panels: Matrix, among: NDArray[np.bool_] | None = None
) -> np.ndarray:
    """Applies a function of each column apart to a few at a time, in double precision.

    It takes their slice and then those columns of each panel, in the rows that `among` marks. The
    last axis of what it gives is the columns.
    """

    def of_columns(columns: slice) -> np.ndarray:
        parts = (panel[:, columns] if among is None else panel[among, columns] for panel in panels)
        return function(columns, *(np.asfortranarray(part, np.float64) for part in parts))

    parts = row_blocks(*panels[0].shape[::-1])
    return np.concatenate(map_threads(cores(), of_columns, parts), axis=-1)


@dataclass(frozen=True)
class Pairs:
    """The samples on which both the inputs and some of the panel were measured."""

    inputs: pl.DataFrame
    """As the cohort has them: numbers, booleans and text, with gaps."""
    panel: Matrix
    """A column for each analyte, on its modelling scale with mean 0 and SD 1. NaN is a gap."""
    fold: NDArray[np.int64]
    """From 0 to `FOLDS` - 1. All of a person's samples are in one fold."""
    person: NDArray[np.int64]
    """Equal for the samples of one person."""
    covariates: tuple[str, ...] = ()
    """The columns of `inputs` that the study adjusts for."""
    sex: str | None = None
    """The column of `inputs` that holds sex."""
    taxa: tuple[str, ...] = ()
    """The columns of `inputs` that are counts per million."""

    def __len__(self) -> int:
        return self.inputs.height

    def take(self, keep: NDArray[np.bool_]) -> "Pairs":
        """The samples for which a mask holds."""
        return replace(
            self,
            inputs=self.inputs.filter(keep),
            panel=self.panel[keep],
            fold=self.fold[keep],
            person=self.person[keep],
        )

    def mismatched(self, seed: int) -> "Pairs":
        """The permutation control: each sample's inputs beside the panel of another."""
        return replace(self, panel=np.random.default_rng(seed).permutation(self.panel))


@dataclass(frozen=True)
class FitContext:
    """What a fit may use besides its data and settings."""

    seed: int = 0
    cross_fit: bool = True
    """False if the model will only be applied to new people."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of the fit that is done, from 0 to 1."""
    checkpoints: Path | None = None
    """A folder of this fit's own, which outlives an interruption."""
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    """Applies a function to each item, perhaps side by side, and gives the results in order."""


@dataclass(frozen=True)
class Carried:
    """A model's predictions for some samples."""

    panel: Matrix
    """Every analyte, on the scale of `Pairs.panel`."""
    representation: Matrix | None = None
    """If there is one, it enters the survival models in place of the panel."""


class FittedMethod(Storable):
    """A fitted method. It holds nothing about any one person."""

    held_out: tuple[int, ...] = tuple(range(FOLDS))
    """The folds whose people it can score with weights that were fitted without them."""

    @property
    def notes(self) -> list[str]:
        """What the user should be told about the fit."""
        return []

    def knows(self, inputs: pl.DataFrame, fold: int | None = None) -> NDArray[np.bool_]:
        """False for the samples to which `apply` gives NaN."""
        return np.ones(inputs.height, bool)

    def apply(self, inputs: pl.DataFrame, fold: int | None = None) -> Carried:
        """Scores a block of samples: new people, or else people of one fold of `held_out`."""
        raise NotImplementedError
