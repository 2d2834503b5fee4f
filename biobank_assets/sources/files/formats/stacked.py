"""Several files with the same columns, as one."""

from collections.abc import Collection, Mapping

import polars as pl

from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.cells import as_text
from biobank_assets.sources.files.formats.layout import LINE, Format, column_names, fold


class Stacked:
    """Columns are matched by name. With `absent`, a file may lack some, which then hold that."""

    def __init__(self, sources: Mapping[str, Format], absent: float | None) -> None:
        self.sources, self._absent = list(sources.values()), absent
        self._places = [
            {fold(name): at for at, name in enumerate(column_names(source.header))}
            for source in self.sources
        ]
        cells: dict[str, str] = {}
        for source, places in zip(self.sources, self._places, strict=True):
            cells |= {name: source.header[at] for name, at in places.items() if name not in cells}
        self._names, self.header = list(cells), list(cells.values())
        for file, places in zip(sources, self._places, strict=True):
            if absent is None and (lacking := [cells[n] for n in cells if n not in places]):
                raise BiobankError(
                    f"{file} lacks {some(lacking)}, so it cannot be stacked with the other files. "
                    "Give them the same columns, or make them modalities of their own."
                )
        marks = {source.decimal for source in self.sources}
        if len(marks - {None}) > 1:
            raise BiobankError(f"{some(sources)} differ in their decimal mark. Save them alike.")
        self.decimal = marks.pop() if len(marks) == 1 else None

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        pieces: dict[str, list[pl.Series]] = {
            name: [] for name in [LINE, *map(str, [*text, *numbers])]
        }
        for source, places in zip(self.sources, self._places, strict=True):
            own = {
                at: places[self._names[at]] for at in [*text, *numbers] if self._names[at] in places
            }
            frame = source.read(
                *([own[at] for at in kind if at in own] for kind in (text, numbers))
            )
            absent = pl.repeat(self._absent, frame.height, dtype=pl.Float64, eager=True)
            pieces[LINE].append(frame[LINE].cast(pl.UInt32))
            for at in [*text, *numbers]:
                pieces[str(at)].append(frame[str(own[at])] if at in own else absent)
        return pl.DataFrame({name: _joined(parts) for name, parts in pieces.items()})


def _joined(parts: list[pl.Series]) -> pl.Series:
    is_alike = len({part.dtype for part in parts}) == 1
    return pl.concat(parts if is_alike else [as_text(part) for part in parts])
