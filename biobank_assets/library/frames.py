"""Hands users' data frames to the readers of files, so that both are read by the same rules."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return isinstance(value, (pl.DataFrame, pl.LazyFrame, *([pandas.DataFrame] if pandas else [])))


class FrameFiles:
    """A folder with a Parquet file for each frame."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[int, str] = {}
        self._labels: dict[str, str] = {}

    def add(self, frame: Any, label: str) -> str:
        """The file's path. A frame that is given twice is one file, as a path would be."""
        if not is_frame(frame):
            kind = type(frame).__name__
            raise BiobankError(f"{label} must be a Polars or pandas data frame, not a {kind}.")
        if id(frame) not in self._names:
            name = self._names[id(frame)] = str(self._folder / f"{len(self._names)}.frame.parquet")
            self._labels[name] = label
            _as_polars(frame, label).write_parquet(name)
        return self._names[id(frame)]

    def worded(self, message: str) -> str:
        """A reader's message, about frames and arguments rather than files and flags."""
        for name, label in self._labels.items():
            for spelling in (name, Path(name).name):
                message = message.replace(spelling, f"the frame of {label}")
        return re.sub(r"\(--(\w+)-(\w+)\)", r"(\1_\2=True)", re.sub("^the ", "The ", message))


@contextmanager
def frame_files() -> Iterator[FrameFiles]:
    with TemporaryDirectory() as folder:
        files = FrameFiles(Path(folder))
        try:
            yield files
        except BiobankError as error:
            raise BiobankError(files.worded(str(error))) from None


def _as_polars(frame: Any, label: str) -> pl.DataFrame:
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    rows = frame.lazy().collect() if is_polars else _from_pandas(frame, label)
    if not rows.width:
        raise BiobankError(f"The frame of {label} has no columns.")
    for name in (name for name, dtype in rows.schema.items() if dtype == pl.Object):
        raise BiobankError(f"Column {name!r} of {label} holds Python objects. Convert or drop it.")
    return rows


def _from_pandas(frame: Any, label: str) -> pl.DataFrame:
    """An unnamed index of text is taken for row names, as in a file. One of numbers is not data."""
    import pandas as pd

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if frame.index.names == [None] and pd.api.types.is_string_dtype(frame.index) and len(frame):
        frame, named = frame.rename_axis(" "), [" "]
    frame = frame.reset_index(named) if named else frame
    names = list(map(str, frame.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BiobankError(
            f"The frame of {label} has several columns {repeated[0]!r}. Rename them."
        )
    columns = (_plain(column) for _, column in frame.items())
    return pl.DataFrame(
        [pl.Series(n, pl.from_pandas(c)) for n, c in zip(names, columns, strict=True)]
    )


def _plain(column: Any) -> Any:
    """In a type that a file could have. Numbers among text are left for the reader to judge."""
    import pandas as pd

    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(str)
    kind = pd.api.types.infer_dtype(column)
    is_text = kind in ("mixed", "mixed-integer", "interval", "period", "unknown-array", "complex")
    return column.astype("string") if is_text else column
