"""A wide panel that is held as a narrow basis times loadings.

A panel that is imputed from fewer inputs has few dimensions. Nothing is cut: every value is
compared with its product, and a row that does not agree, such as a clipped one, is held as it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import Feature, Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.survival.product import Product
from biobank_assets.threads import cores, map_threads

TOLERANCE = 1e-4
"""The most by which a value may differ from its product, in SDs of its column."""

_ROUNDING = 1e-11
"""The share of the variance that is rounding in single precision."""

_SAMPLED_ROWS = 3072
_CELLS_AT_ONCE, _COLUMNS_AT_ONCE = 2**22, 32

Values = Callable[[np.ndarray], np.ndarray]
"""From the positions of some rows to their values."""


class Factors(Storable):
    """All of a factored panel but its basis. The values are `centre` plus a `Product`."""

    names: tuple[str, ...]
    height: int
    centre: np.ndarray
    loadings: np.ndarray
    own_rows: np.ndarray
    own: np.ndarray


@dataclass(frozen=True)
class Factored:
    """It stands in for a frame of numbers without gaps. The basis is read when it is needed."""

    factors: Factors
    basis: pl.LazyFrame

    @property
    def columns(self) -> list[str]:
        return list(self.factors.names)

    @property
    def height(self) -> int:
        return self.factors.height

    @property
    def width(self) -> int:
        return len(self.factors.names)

    @property
    def rank(self) -> int:
        return len(self.factors.loadings)

    def centred(self, rows: np.ndarray) -> Product:
        """Some rows, less `factors.centre`."""
        factors, basis = self.factors, np.empty((len(rows), self.rank), np.float32)
        for start in range(0, self.rank, _COLUMNS_AT_ONCE):
            part = range(start, min(start + _COLUMNS_AT_ONCE, self.rank))
            columns = self.basis.select(pl.nth(*part)).collect().to_numpy().T
            basis[:, part.start : part.stop] = columns.take(rows, axis=1).T
        is_own = np.isin(rows, factors.own_rows)
        own = factors.own[factors.own_rows.searchsorted(rows[is_own])]
        return Product(basis, factors.loadings, np.flatnonzero(is_own), own)

    def preprocessor(self, rows: np.ndarray) -> Preprocessor:
        """It gives each column that varies in these rows mean 0 and SD 1 there."""
        shifts, sds = self.centred(rows).moments()
        means = (self.factors.centre + shifts).tolist()
        features = (
            Feature(source=name, kind="value", mean=mean, sd=sd, median=mean)
            for name, mean, sd in zip(self.columns, means, sds.tolist(), strict=True)
            if sd > 0
        )
        return Preprocessor(inputs=self.factors.names, features=tuple(features))

    def transformed(self, fitted: Preprocessor, rows: np.ndarray) -> Product:
        """As `fitted.transform` would give them."""
        places = {name: at for at, name in enumerate(self.factors.names)}
        kept = np.array([places[name] for name in fitted.sources], int)
        means, sds = np.array([(f.mean, f.sd) for f in fitted.features]).reshape(-1, 2).T
        return self.centred(rows).of_columns(kept).scaled(means - self.factors.centre[kept], sds)


Features = pl.DataFrame | Factored


def factored(
    names: Sequence[str], values: Values, height: int, typical: np.ndarray
) -> Factored | None:
    """None if the rows that are `typical` have too many dimensions for it to pay."""
    count = min(len(typical), _SAMPLED_ROWS)
    sample = values(typical[np.arange(count) * len(typical) // count]).astype(np.float64)
    centre, sd = sample.mean(axis=0).astype(np.float32), sample.std(axis=0).astype(np.float32)
    unit = np.where(sd > 0, sd, 1)
    axes = _axes((sample - sample.mean(axis=0)) / unit) * (sd > 0)
    if 2 * len(axes) > min(sample.shape):
        return None
    basis = np.ones((height, 1 + len(axes)), np.float32, order="F")

    def project(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fills in their basis, and gives those that it misses."""
        centred = values(rows) - centre
        scaled = centred / unit
        basis[rows[0] : rows[-1] + 1, 1:] = scores = scaled @ axes.T
        scaled -= scores @ axes
        is_missed = np.abs(scaled, out=scaled).max(axis=1) > TOLERANCE
        basis[rows[is_missed]] = 0
        return rows[is_missed], centred[is_missed]

    parts = np.array_split(np.arange(height), -(-height * len(names) // _CELLS_AT_ONCE))
    own_rows, own = map(np.concatenate, zip(*map_threads(cores(), project, parts), strict=True))
    loadings = np.vstack([0 * unit, axes * unit])
    factors = Factors(
        names=tuple(names),
        height=height,
        centre=centre,
        loadings=loadings,
        own_rows=own_rows,
        own=own,
    )
    return Factored(factors, pl.DataFrame(basis, orient="row").lazy())


def _axes(centred: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span those given, but for rounding."""
    is_tall = len(centred) >= centred.shape[1]
    squares, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    kept = np.cumsum(squares.clip(min=0)) > _ROUNDING * squares.sum()
    squares, vectors = squares[kept], vectors[:, kept].T
    return (vectors if is_tall else vectors @ centred / np.sqrt(squares)[:, None]).astype("f4")
