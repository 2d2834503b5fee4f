"""What the first rows of a file say about the rest: its header, and its decimal mark."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Literal, Protocol

import polars as pl

from biobank_assets.errors import BiobankError

LINE = "line"
TITLE_ROWS = 100
"""How far down a header is looked for."""

SUMMARY_ROWS = tuple(
    word + colon
    for word in ("total", "totals", "grand total", "subtotal", "sum", "mean", "average")
    for colon in ("", ":")
)
"""What stands in place of a name in a row that sums up the others."""

_VOTES = 2000
_COUNTER = re.compile(
    r"X(?:\.\d)?|V1|Unnamed: [.\d]+|\.\.\.\d+|column \d+|#"
    r"|(?i:index|idx|level_0|obs|_n_?|s?r?\.? ?no\."
    r"|row[ ._]?(?:names?|n|nr|no|num|number|id|index)?)"
)

Decimal = Literal["point", "comma"]

SPACES_IN_NUMBERS = "'’ \u00a0\u202f"
"""What parts groups of thousands, besides the other decimal mark."""

_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_SPACING = re.compile(rf"(?<=\d)[{SPACES_IN_NUMBERS}](?=\d{{3}})|^−")
_EITHER = re.compile(r"[-+<>]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK: dict[Decimal, re.Pattern[str]] = {
    "point": re.compile(rf"[-+<>]?(?:\d*\.\d+(?:[eE][-+]?\d+)?|{_GROUPED % ','}(?:\.\d+)?)"),
    "comma": re.compile(rf"[-+<>]?(?:\d*,\d+(?:[eE][-+]?\d+)?|{_GROUPED % '[.]'}(?:,\d+)?)"),
}


class Format(Protocol):
    """An open file, whose columns have not been read yet."""

    decimal: Decimal | None
    """None if the file does not show whether 1,234 is near one or above a thousand."""

    @property
    def header(self) -> list[str]: ...

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        """`LINE`, and these columns named by position. Any of them may come back as text."""


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return _tidy(name).casefold()


def letters(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_name(names: Iterable[str], *wanted: str) -> str | None:
    """The first wanted column or sheet that a file has, whatever its case and punctuation."""
    spelled = {letters(name): name for name in names}
    return next((spelled[letters(name)] for name in wanted if letters(name) in spelled), None)


def words(name: str) -> str:
    """`followUp_days` as `follow up days`."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()


def is_summary(names: pl.Series) -> pl.Series:
    return names.str.strip_chars().str.to_lowercase().is_in(SUMMARY_ROWS).fill_null(False)


def is_saved_index(name: str) -> bool:
    """Whether a name is what pandas, Arrow or R gives to a column that had none."""
    return bool(re.fullmatch(r"Unnamed: 0[.\d]*|__index_level_\d+__|\.\.\.1|", name.strip()))


def is_row_number(name: str, values: pl.Series) -> bool:
    """Whether a column only counts the rows, by its name and its distinct whole numbers."""
    if not (is_saved_index(name) or _COUNTER.fullmatch(name.strip())):
        return False
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    is_whole = not numbers.has_nulls() and (numbers == numbers.round()).all()
    is_dense = len(numbers) > 2 and bool((numbers < 20 * len(numbers)).all())
    is_counted = not re.fullmatch(r"[XV][.\d]*", name) or (numbers.diff().drop_nulls() >= 0).all()
    return is_whole and is_dense and is_counted and numbers.n_unique() > 0.9 * len(numbers)


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def find_header(file: str, rows: Sequence[Sequence[str]], ids: Iterable[str]) -> int:
    """The first row that names an id, or else the first that is as full as those below it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:TITLE_ROWS]]
    if not any(filled):
        raise BiobankError(f"{file} is empty.")
    wanted = set(map(fold, ids))
    if max(filled) == 2 and len(rows[0]) == 2 and not rows[0][0].strip():
        return 0  # row names, and one column
    full = [index for index, count in enumerate(filled) if count > max(filled) / 2]
    wide = [index for index, count in enumerate(filled) if count > 1]
    named = (index for index in full + wide if wanted and wanted & set(map(fold, rows[index])))
    return next(named, full[0])


def find_decimal(cells: Iterable[str], default: Decimal | None) -> Decimal | None:
    """The mark of most numbers that can be read in only one way."""
    marked = (_SPACING.sub("", cell.strip()) for cell in cells if "." in cell or "," in cell)
    telling = islice((cell for cell in marked if not _EITHER.fullmatch(cell)), _VOTES)
    votes = Counter(
        mark for cell in telling for mark, form in _WITH_MARK.items() if form.fullmatch(cell)
    )
    return votes.most_common(1)[0][0] if votes else default


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names: a blank one becomes `column 3`, and repeats become `x (1)`, `x (2)`."""
    names = [_tidy(cell) or f"column {at}" for at, cell in enumerate(header, 1)]
    counts, taken = Counter(names), set(names)
    for at, name in enumerate(names):
        if counts[name] > 1:
            numbered = (f"{name} ({number})" for number in range(1, 2 * len(names)))
            names[at] = next(candidate for candidate in numbered if candidate not in taken)
            taken.add(names[at])
    return names
