"""How a features step stores its frames and factored panels: each one once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from biobank_assets.engine import StepContext
from biobank_assets.storable import Storable
from biobank_assets.survival.factored import Factored, Factors, Features

BLOCKS, ANALYTES, SHARED = "blocks", "analytes", "blocks of analytes"
"""Frames that only the arms read, that only the hazard ratios read, and that both do."""
BASES, FACTORS = "bases", "factors"

OF_BOTH = (SHARED, BASES, FACTORS)


class _Factors(Storable):
    by_key: dict[str, Factors]


def shelved(
    blocks: Mapping[str, Features], analytes: Mapping[str, Features]
) -> dict[str, pl.DataFrame | Storable]:
    """The outputs that hold them. Those that have the same key are the same."""
    both = {**blocks, **analytes}
    frames = {key: each for key, each in both.items() if isinstance(each, pl.DataFrame)}
    panels = {key: each for key, each in both.items() if isinstance(each, Factored)}
    return {
        BLOCKS: _joined((k, frame) for k, frame in frames.items() if k not in analytes),
        ANALYTES: _joined((k, frame) for k, frame in frames.items() if k not in blocks),
        SHARED: _joined((k, frames[k]) for k in frames if k in blocks and k in analytes),
        BASES: _joined((key, panel.basis.collect()) for key, panel in panels.items()),
        FACTORS: _Factors(by_key={key: panel.factors for key, panel in panels.items()}),
    }


def read_shelf(context: StepContext, step: str, own: str) -> Callable[[str], Features]:
    """From a key to its features. `own` is `BLOCKS` or `ANALYTES`."""
    bases = context.scan(step, BASES)
    if context.project.config.compute.dask:  # its workers need not see the store
        bases = bases.collect().lazy()
    frames = [context.frame(step, output) for output in (own, SHARED)]
    return _shelf(frames, bases, context.model(step, _Factors, FACTORS))


def shelf_of(outputs: Mapping[Any, Any], own: str) -> Callable[[str], Features]:
    """As `read_shelf`, before the outputs are stored."""
    return _shelf([outputs[own], outputs[SHARED]], outputs[BASES].lazy(), outputs[FACTORS])


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames whose column names may repeat, as one. `parted` undoes it."""
    return _joined((str(index), frame) for index, frame in enumerate(frames))


def parted(frame: pl.DataFrame, count: int) -> list[pl.DataFrame]:
    parts = _parted([frame])
    return [pl.DataFrame(parts.get(str(index))) for index in range(count)]


def _shelf(
    frames: Sequence[pl.DataFrame], bases: pl.LazyFrame, factors: _Factors
) -> Callable[[str], Features]:
    parts = _parted(frames)

    def features(key: str) -> Features:
        if key not in factors.by_key:
            return pl.DataFrame(parts.get(key))
        return Factored(factors.by_key[key], bases.select(pl.selectors.starts_with(f"{key}/")))

    return features


def _joined(frames: Iterable[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
    return pl.DataFrame([c.alias(f"{key}/{c.name}") for key, frame in frames for c in frame])


def _parted(frames: Sequence[pl.DataFrame]) -> dict[str, list[pl.Series]]:
    parts: dict[str, list[pl.Series]] = {}
    for column in (column for frame in frames for column in frame):
        key, _, name = column.name.partition("/")
        parts.setdefault(key, []).append(column.alias(name))
    return parts
