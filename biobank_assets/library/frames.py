"""Hands users' data frames to the readers of files, so that both are read by the same rules."""

import sys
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
        self.folder = folder
        self._names: dict[int, str] = {}
        self._labels: dict[str, str] = {}

    def add(self, frame: Any, label: str) -> str:
        """The file's name. A frame that is given twice is one file, as a path would be."""
        if not is_frame(frame):
            kind = type(frame).__name__
            raise BiobankError(f"{label} must be a Polars or pandas data frame, not a {kind}.")
        if id(frame) not in self._names:
            name = self._names[id(frame)] = f"frame-{len(self._names) + 1}.parquet"
            self._labels[name] = label
            _as_polars(frame, label).write_parquet(self.folder / name)
        return self._names[id(frame)]

    def worded(self, message: str) -> str:
        """A reader's message, about frames rather than files."""
        for name, label in self._labels.items():
            message = message.replace(name, f"the frame of {label}")
        return message[:1].upper() + message[1:]


@contextmanager
def frame_files() -> Iterator[FrameFiles]:
    with TemporaryDirectory() as folder:
        files = FrameFiles(Path(folder))
        try:
            yield files
        except BiobankError as error:
            raise BiobankError(files.worded(str(error))) from None


def _as_polars(frame: Any, label: str) -> pl.DataFrame:
    """A pandas index with a name is a column. Numbers among text are left for the reader."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise BiobankError(f"The frame of {label} has several columns {repeated!r}. Rename them.")
    from pandas.api.types import infer_dtype

    kinds = {name: infer_dtype(frame[name]) for name in frame.columns[frame.dtypes == "object"]}
    mixed = {name: "string" for name, kind in kinds.items() if kind in ("mixed", "mixed-integer")}
    return pl.from_pandas(frame.astype(mixed))
