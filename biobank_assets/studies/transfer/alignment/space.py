"""The shared space that every method ends in, and the prepared pairs that it starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biobank_assets.stats.networks import Layer, in_chunks
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.alignment.architectures import Network, run
from biobank_assets.studies.transfer.alignment.retrieval import typical_rank, unit

_INPUT_AXES, _PANEL_AXES = 1024, 256
_VARIANCE_KEPT = 0.95


class Encoder(Storable):
    """Takes one assay's residuals into the shared space."""

    projection: np.ndarray | None = None
    network: Network | None = None
    is_spherical: bool = False
    """Only a point's direction was trained, so its length is set to 1."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return in_chunks(self._encode, values)

    def _encode(self, values: np.ndarray) -> np.ndarray:
        values = values if self.projection is None else values @ self.projection
        values = values if self.network is None else run(self.network, values)
        return unit(values) if self.is_spherical else values


@dataclass(frozen=True)
class Residuals:
    """Both assays of some samples, prepared."""

    inputs: np.ndarray
    panel: np.ndarray
    known_panel_axes: PrincipalAxes | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def with_inputs(self, inputs: np.ndarray) -> "Residuals":
        """Other inputs beside the same panel, whose axes are not sought twice."""
        return Residuals(inputs, self.panel, self.panel_axes)

    @cached_property
    def input_axes(self) -> PrincipalAxes:
        return PrincipalAxes.fit(self.inputs, _INPUT_AXES, is_centred=True)

    @cached_property
    def panel_axes(self) -> PrincipalAxes:
        return self.known_panel_axes or PrincipalAxes.fit(self.panel, _PANEL_AXES, is_centred=True)

    @cached_property
    def cross_covariance(self) -> np.ndarray:
        """Of each of the inputs' axes with each analyte."""
        return self.input_axes.directions.T @ (self.inputs.T @ self.panel) / len(self)


class Space(Storable):
    """Two encoders, which put a sample's inputs and its panel close together."""

    inputs: Encoder
    panel: Encoder

    def typical_rank(self, pairs: Residuals) -> float:
        return typical_rank(self.inputs(pairs.inputs), self.panel(pairs.panel))


def reduction(points: np.ndarray, most: int) -> Layer:
    """Onto the few principal axes that hold nearly all of the points' variance."""
    axes = PrincipalAxes.fit(points, most)
    explained = np.cumsum(axes.variances) / points.var(axis=0).sum()
    weight = axes.whitening()[:, : np.searchsorted(explained, _VARIANCE_KEPT) + 1]
    return {"weight": weight, "bias": -axes.centre @ weight}


class Tuned(NamedTuple):
    """A method's fit to the training pairs, with its choices made on the validation pairs."""

    space: Space
    refit: Callable[[Residuals], Space]
    """Fits other pairs, with the same choices."""
