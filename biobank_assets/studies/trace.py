"""Lets a model recognise its training cohort, although it holds nobody's id or value."""

from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.storable import Storable

_RUN = 10
_MOST_RUNS, _MOST_COLUMNS = 200, 12


class Trace(Storable):
    """Checksums of runs of ten training samples, in order of id, each over their ids and values.

    Only someone who has all ten can match one. Runs do not overlap, so none singles a person out.
    """

    columns: tuple[str, ...] = ()
    taxa: tuple[str, ...] = ()
    """Of these columns only presence counts, which does not depend on depth."""
    checksums: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: pl.DataFrame, inputs: pl.DataFrame, taxa: Collection[str]) -> Self:
        def variety(column: pl.Series) -> float:
            if column.name in taxa:
                return 2 - abs(int((column > 0).sum()) / len(column) - 0.5)
            return column.n_unique()

        numbers = sorted((c for c in inputs if c.dtype.is_numeric()), key=variety, reverse=True)
        columns = tuple(column.name for column in numbers[:_MOST_COLUMNS])
        blank = cls(columns=columns, taxa=tuple(name for name in columns if name in taxa))
        stride = _RUN * max(samples.height // (_RUN * _MOST_RUNS), 1)
        runs = sorted(checksum for _, checksum in blank._runs(samples, inputs, stride))
        return blank.model_copy(update={"checksums": tuple(runs) if columns else ()})

    def found_in(self, samples: pl.DataFrame, inputs: pl.DataFrame) -> set[tuple[str, str]]:
        """The release and id of those of these samples that certainly trained the model."""
        known = set(self.checksums)
        if not (known and {*self.columns} <= {*inputs.columns}):
            return set()
        runs = self._runs(samples, inputs, 1)
        return {sample for run, checksum in runs if checksum in known for sample in run}

    def _runs(
        self, samples: pl.DataFrame, inputs: pl.DataFrame, stride: int
    ) -> Iterator[tuple[list[tuple[str, str]], str]]:
        values = np.zeros((samples.height, len(self.columns)), np.float32)
        for index, name in enumerate(self.columns):
            column = inputs[name].cast(pl.Float64, strict=False).fill_nan(None)
            values[:, index] = (column > 0 if name in self.taxa else column).fill_null(0)
        ordered = samples.select("release", "sample_id").with_row_index().sort("sample_id")
        for _, part in ordered.group_by("release", maintain_order=True):
            rows = [name.encode() + values[at].tobytes() for at, _, name in part.iter_rows()]
            keys = part.select("release", "sample_id").rows()
            for start in range(0, len(rows) - _RUN + 1, stride):
                run = b"".join(rows[start : start + _RUN])
                yield keys[start : start + _RUN], blake2b(run, digest_size=8).hexdigest()
