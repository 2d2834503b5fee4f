"""A look at each file of a folder: its id, and what its columns seem to be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import MISSING_NUMBER, Cells
from biobank_assets.sources.files.layout import words
from biobank_assets.sources.files.opening import FORMATS
from biobank_assets.sources.files.parts import respelled
from biobank_assets.sources.files.roles import role_of
from biobank_assets.sources.files.table import DataFile, Folder
from biobank_assets.sources.tcga_cdr import workbook as tcga_cdr
from biobank_assets.sources.ukb.fields import ID_COLUMNS

_ID = re.compile(
    r"(?i)(^|[\W_]|sample|study|subject|patient)(id|eid|seqn|barcode)$|^sample.?(name)?$"
)
_ENDS = 30
"""Of a wide file, only this many columns at each end are looked into."""
_OWN_FOLDERS = ("data/store", "data/downloads", "data/demo", "data/dagster")


@dataclass
class Look:
    """What was seen of a file."""

    path: str
    file: DataFile
    cells: dict[str, Cells]
    """The columns that were looked into."""
    id: str = ""
    is_transposed: bool = False
    ids: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))

    def named(self, pattern: str) -> list[str]:
        """The columns whose names, as words in lower case, hold a regular expression."""
        return [c for c in self.cells if c != self.id and re.search(pattern, words(c))]

    def values(self, column: str) -> pl.Series:
        return self.cells[column].text(MISSING_NUMBER).drop_nulls()

    def is_number(self, column: str) -> bool:
        is_number = self.values(column).str.contains(r"^[-+<>]?[\d.,]+(?:[eE][-+]?\d+)?$")
        return 2 * is_number.sum() >= len(is_number)

    def id_candidates(self) -> Iterator[tuple[str, bool, pl.Series]]:
        """Each column that may name the samples, best first, and then the header."""
        named = [column for column in self.cells if _ID.search(column)]
        named.sort(key=lambda column: -self.values(column).n_unique())
        for column in dict.fromkeys([*named, self.file.columns[0]]):
            yield column, False, self.values(column).unique()
        yield self.file.columns[0], True, pl.Series(self.file.columns[1:], dtype=pl.String)


def look_at(root: Path) -> tuple[list[Look], dict[str, str]]:
    """The tables in a folder at any depth, and why each of the others could not be read."""
    looks, unread = [], {}
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root).as_posix()
        is_hidden = any(part.startswith((".", "~$")) for part in name.split("/"))
        if path.suffix.lower() in FORMATS and not is_hidden and not name.startswith(_OWN_FOLDERS):
            try:
                looks.append(_look(Folder(root), name))
            except BiobankError as error:
                unread[name] = str(error)
    return looks, unread


def group_by_ids(looks: list[Look]) -> list[list[Look]]:
    """Files that share ids form a cohort. Settles each file's id as the one that is shared."""
    left = sorted(looks, key=lambda look: not any(map(role_of, look.file.columns)))
    groups = []
    while left:
        first, *left = left
        options = [(c, _sharing(c[2], left)) for c in first.id_candidates()]
        chosen, others = max(options, key=lambda option: len(option[1]))
        for look, (column, is_transposed, ids) in [(first, chosen), *others]:
            look.id, look.is_transposed, look.ids = column, is_transposed, ids
        groups.append([first, *(look for look, _ in others)])
        left = [look for look in left if all(look is not other for other, _ in others)]
    return groups


def _sharing(ids: pl.Series, looks: list[Look]) -> list[tuple[Look, tuple[str, bool, pl.Series]]]:
    """The files of which a candidate id shares at least half of the smaller set."""
    found = []
    for look in looks:
        for candidate in look.id_candidates():
            shared = respelled(candidate[2], ids).is_in(ids.implode()).sum()
            is_named = not (candidate[1] and any(ids.is_in(look.file.columns[:1])))
            if is_named and shared > 1 and 2 * shared >= min(len(ids), len(candidate[2])):
                found.append((look, candidate))
                break
    return found


def _look(folder: Folder, name: str) -> Look:
    is_tcga = "tcga-cdr" in name.lower() and name.lower().endswith(".xlsx")
    settings = File(path=name, sheet=tcga_cdr.SHEET if is_tcga else None)
    file = folder.open(settings, ID_COLUMNS)
    ends = dict.fromkeys([*file.columns[:_ENDS], *file.columns[-_ENDS:]])
    rows = folder.rows(file, settings, ends)
    return Look(name, file, {column: rows[column] for column in ends})
