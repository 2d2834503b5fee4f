"""A fitted alignment: frozen encoders that need only the inputs, and run in NumPy."""

from typing import Literal, Self

import numpy as np
import polars as pl

from biobank_assets.stats.networks import Layer, affine, chunks, in_chunks
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.alignment.preparation import Preparation
from biobank_assets.studies.transfer.alignment.space import Residuals, Space
from biobank_assets.studies.transfer.method import NO_FOLD, Carried, FittedMethod, Pairs


class Assays(Storable):
    """Standardises and imputes both assays, and regresses the covariates out of them."""

    covariates: Preprocessor
    regressed_out: Preprocessor
    """The covariates, or none of them if they are all the inputs there are."""
    columns: Preprocessor
    inputs: Preparation
    panel: Preparation

    def input_residuals(self, inputs: pl.DataFrame) -> np.ndarray:
        values = self.columns.transform(inputs, np.float32, keep_gaps=True)
        return self.inputs.residuals(values, self.regressed_out.transform(inputs))

    def blocks(self, inputs: pl.DataFrame) -> dict[str, np.ndarray]:
        """The covariates, and the inputs with those regressed out."""
        return {
            "covariates": self.covariates.transform(inputs),
            "inputs": self.input_residuals(inputs),
        }

    def residuals(self, pairs: Pairs) -> Residuals:
        panel = self.panel.residuals(pairs.panel, self.regressed_out.transform(pairs.inputs))
        return Residuals(self.input_residuals(pairs.inputs), panel)


class Member(Storable):
    """A method, fitted to one set of training pairs."""

    method: str
    assays: Assays
    space: Space
    readout: Layer | None
    """From the shared space to the panel's residuals. None if they are one and the same."""
    reduction: Layer
    """From the shared space to the few columns that survival models use."""

    def points(self, inputs: pl.DataFrame) -> np.ndarray:
        """Where the inputs lie in the shared space."""
        return self.space.inputs(self.assays.input_residuals(inputs))

    def columns(self, residuals: np.ndarray) -> np.ndarray:
        """The representation of the inputs' residuals."""
        return in_chunks(lambda rows: affine(self.reduction, self.space.inputs(rows)), residuals)

    def panel_residuals(self, points: np.ndarray) -> np.ndarray:
        return points if self.readout is None else affine(self.readout, points)

    def carry(self, inputs: pl.DataFrame) -> Carried:
        points = self.points(inputs)
        covariates = self.assays.regressed_out.transform(inputs)
        panel = self.assays.panel.restored(self.panel_residuals(points), covariates)
        return Carried(panel, affine(self.reduction, points))


class Aligned(FittedMethod):
    """The member for new people and, if it was cross-fitted, one for the people of each fold."""

    kind: Literal["aligned"] = "aligned"
    main: Member
    by_fold: tuple[Member, ...] = ()
    validation_ranks: dict[str, float]
    """For each candidate of `auto`, the typical rank of a validation sample's match."""

    @property
    def method(self) -> str:
        """The method that was asked for, or that `auto` chose."""
        return self.main.method

    @property
    def dimensions(self) -> int:
        """The columns of the representation."""
        return len(self.main.reduction["bias"])

    @property
    def notes(self) -> list[str]:
        if not self.validation_ranks:
            return []
        ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in self.validation_ranks.items())
        return [f"auto chose {self.method}. Typical rank of a validation sample's match: {ranks}."]

    def exported(self, smallest: int) -> Self:
        return self.model_copy(update={"by_fold": (), "held_out": ()})

    def member(self, fold: int | None) -> Member:
        return self.by_fold[fold] if self.by_fold and fold is not None else self.main

    def representation(self, inputs: pl.DataFrame, folds: np.ndarray | None = None) -> np.ndarray:
        """Each sample's columns, from the member that held out its fold if there is one."""
        folds = np.full(inputs.height, NO_FOLD) if folds is None else folds
        columns = np.empty((inputs.height, self.dimensions), np.float32)
        for fold in np.unique(folds):
            member = self.member(None if fold == NO_FOLD else fold)
            residuals = member.assays.input_residuals(inputs.filter(folds == fold))
            columns[folds == fold] = member.columns(residuals)
        return columns

    def apply(self, inputs: pl.DataFrame, fold: int | None = None) -> Carried:
        parts = [self.member(fold).carry(inputs[rows]) for rows in chunks(inputs.height)]
        return Carried(
            np.concatenate([part.panel for part in parts]),
            np.concatenate([np.asarray(part.representation) for part in parts]),
        )
