"""A column of a file, read as text, numbers, or yes and no. What is unclear stops the reading."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from biobank_assets.cohort.values import as_levels
from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.formats.layout import SPACES_IN_NUMBERS, Decimal, find_decimal

MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "<na>",
        "nan",
        "null",
        "\\n",
        ".",
        "-",
        "--",
        "–",
        "—",
        "?",
        "missing",
    }
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"}
)
MISSING_NUMBER = MISSING | {"none", "nd", "n.d.", "unknown", "nat", "not available", "tag", "ndef"}
"""Among words these may be answers; among numbers and dates they are not."""

YES_NO = {
    **dict.fromkeys(["1", "yes", "y", "true", "t"], True),
    **dict.fromkeys(["0", "no", "n", "false", "f"], False),
}

_ANSWERS = set(YES_NO) - {"t", "f"}, set(YES_NO) - {"y", "n", "yes", "no"}
"""N beside F may be never and former, so such a column is not taken for yes and no."""

SEXES = {
    **dict.fromkeys(["m", "male", "man", "men"], "male"),
    **dict.fromkeys(["f", "female", "woman", "women"], "female"),
}

_BELOW_LIMIT = (
    r"(?i)^(?:(?:<=?|≤|below|under|less than)[\s_]*(?:the )?)?"
    r"(?:l?lo[dq]|[bm]?dl|bl[dq]|bql|bl?lo[dq]|(?:detection|quantification) limit"
    r"|limit of (?:detection|quantification)|(?:not |non-?|un)detect(?:ed|able)?|oor ?<)$"
    r"|^(?:<|below)\s*(?:limit|range|min|detection)$"
)
_ABOVE_LIMIT = r"(?i)^(?:(?:>=?|≥|above)\s*)?(?:ulo[dq]|alq|aql|oor ?>)$|^>\s*(?:lo[dq]|max)$"
_UNCLEAR = ("nd", "n.d.")
"""Not detected, or not done."""
_FEW_LEVELS, _MANY_CELLS = 6, 20
_BOUND = r"^(?:[<>]=?|[≤≥])\s*"
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_MARKS = {"point": (".", ","), "comma": (",", r"\.")}


@dataclass(frozen=True)
class CellOrigin:
    """The file that cells come from."""

    name: str
    settings: File
    decimal: Decimal | None
    tally: Callable[[str, str, int], None]
    """Counts, for a column, the cells that something was done to."""
    fewest_for_limit: int = 0
    """The values that a column needs before its smallest may stand for the limit of detection."""


@dataclass(frozen=True)
class Cells:
    """A column's values as the file has them, each with its row."""

    name: str
    values: pl.Series
    lines: pl.Series
    origin: CellOrigin
    order: tuple[str, ...] = ()
    """The levels, if the file declares them in an order."""

    def refuse(self, is_wrong: pl.Series, problem: str) -> None:
        """Stops at the first cell for which the mask holds."""
        if (count := is_wrong.sum()) == 0:
            return
        at = is_wrong.arg_true()[0]
        across, down = "column", "row"
        if self.origin.settings.samples == "columns":
            across, down = down, across
        value = as_text(self.values[at : at + 1])[0] or ""
        others = f" (and {count - 1:,} more)" if count > 1 else ""
        raise BiobankError(
            f"{self.origin.name}, {across} {self.name!r}, {down} {self.lines[at]}: "
            f"{value[:60]!r}{others} {problem}"
        )

    def text(self, missing: frozenset[str] = MISSING) -> pl.Series:
        """The values without stray spaces, and null for any spelling of missing."""
        text = as_text(self.values)
        settings = self.origin.settings
        spellings = missing | {spelling.lower() for spelling in settings.missing}
        spellings -= {spelling.lower() for spelling in settings.undetected}
        distinct = text.unique()
        gaps = distinct.filter(comparable(distinct).is_in(list(spellings)))
        return text.set(text.is_in(gaps.implode()).fill_null(False), None) if len(gaps) else text

    def extracted(self, pattern: str | None) -> "Cells":
        """Of each value, the first group of a regular expression, or else all that it matches."""
        if pattern is None:
            return self
        expression, text = re.compile(pattern), self.text()
        matches = {value: expression.search(value) for value in text.drop_nulls().unique()}
        parts = {v: match[min(1, expression.groups)] for v, match in matches.items() if match}
        found = text.replace_strict(parts, default=None, return_dtype=pl.String)
        self.refuse(text.is_not_null() & found.is_null(), f"does not match `pattern` {pattern!r}.")
        return replace(self, values=found)

    def recoded(self, replacements: Mapping[str, bool | str | None]) -> "Cells":
        """With some values replaced, whatever their letter case. `NA` covers empty cells too."""
        if not replacements:
            return self
        text, old = as_text(self.values), comparable(pl.Series(list(replacements)))
        spelled = (str(int(v)) if isinstance(v, bool) else v for v in replacements.values())
        new = dict(zip(old, spelled, strict=True))
        text = text.fill_null("NA" if "na" in new else "")
        replaced = comparable(text).replace_strict(new, default=text, return_dtype=pl.String)
        return replace(self, values=replaced)

    def flags(self, remedy: str, words: Mapping[str, bool] = YES_NO) -> pl.Series:
        """Yes and no, as booleans."""
        text = comparable(self.text(MISSING_NUMBER))
        flags = text.replace_strict(words, default=None, return_dtype=pl.Boolean)
        self.refuse(text.is_not_null() & flags.is_null(), f"is neither yes nor no. {remedy}")
        return flags

    def numbers(self) -> pl.Series:
        """Numbers, with a bound such as `>90` read as its limit."""
        numbers, is_text = self._parse()
        self.refuse(is_text, "is not a number. List it under `missing`, or correct it.")
        return numbers

    def inferred(self) -> pl.Series:
        """Numbers if most values are, 1 and 0 for yes and no, and otherwise text."""
        if self.values.dtype.is_numeric():
            return self.numbers()
        text = self.text(MISSING_NUMBER)
        words = set(comparable(text.drop_nulls().unique().head(50)))
        if words and any(words <= answers for answers in _ANSWERS) and words != {"f"}:
            return self.flags("").cast(pl.Float64)
        if text.count() and not text.str.contains(r"^[-+−<>≤≥=.,\s]*\d|^<|(?i:^b?lo[dq]$)").any():
            return self._categories()
        if _are_bands(text):
            return self._categories()
        numbers, is_text = self._parse()
        kinds = text.filter(is_text).n_unique(), numbers.drop_nulls().n_unique()
        if is_text.sum() > numbers.count() and kinds[0] > kinds[1]:
            return self._categories()
        self.refuse(
            is_text,
            "is text in a column of numbers. List it under `missing`, replace it by `recode`, "
            "or list the column under `categories`.",
        )
        self._refuse_unclear_gaps(numbers)
        return numbers

    def _refuse_unclear_gaps(self, numbers: pl.Series) -> None:
        """Refuses frequent `ND` among concentrations: it may mean low, or else missing."""
        if numbers.null_count() < max(5, len(numbers) / 20) or (numbers == numbers.round()).all():
            return
        if re.match(r"(?i)(age|bmi|weight|height)(?![a-z])", self.name):
            return
        is_unclear = self.text().str.to_lowercase().is_in(_UNCLEAR) & numbers.is_null()
        if is_unclear.sum() >= max(5, len(numbers) / 20):
            self.refuse(
                is_unclear,
                "may be not detected or not done. List it under `undetected` or `missing`.",
            )

    def _categories(self) -> pl.Series:
        text = self.text()
        spellings = text.drop_nulls().unique(maintain_order=True)
        plain = plain_words(spellings)
        is_respelled = ~plain.is_first_distinct() & ~plain.is_in(list(SEXES))
        self.refuse(
            text.is_in(spellings.filter(is_respelled).implode()),
            "is another spelling of an earlier value. Merge them by `recode`, or keep them apart "
            "by `categories`.",
        )
        return text

    def _parse(self) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which cells hold something else."""
        if self.values.dtype.is_numeric():
            numbers = self.values if self.values.dtype == pl.Float32 else self.values.cast(float)
            is_text = pl.repeat(False, len(numbers), eager=True)
        else:
            numbers, is_text = self._parse_text(self.text(MISSING_NUMBER))
        self.refuse(numbers.is_infinite(), "is not finite. List it under `missing`, or correct it.")
        return self._without_codes(numbers), is_text

    def _without_codes(self, numbers: pl.Series) -> pl.Series:
        codes = pl.Series(self.origin.settings.missing, dtype=pl.String).cast(float, strict=False)
        is_gap = numbers.is_nan() | numbers.is_in(codes.cast(numbers.dtype).implode())
        return numbers.set(is_gap.fill_null(False), None)

    def _parse_text(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        if self.origin.decimal == "point":
            numbers = text.cast(pl.Float64, strict=False)
            if numbers.count() == text.count():
                return numbers, pl.repeat(False, len(numbers), eager=True)
        numbers = self._spelled_numbers(text.str.replace(_BOUND, "").str.replace("−", "-"))
        declared = [spelling.lower() for spelling in self.origin.settings.undetected]
        is_undetected = text.str.contains(_BELOW_LIMIT) | text.str.to_lowercase().is_in(declared)
        is_undetected, is_beyond = (
            mask.fill_null(False) for mask in (is_undetected, text.str.contains(_ABOVE_LIMIT))
        )
        numbers = numbers.set(is_undetected, None)
        is_text = text.is_not_null() & numbers.is_null() & ~is_undetected & ~is_beyond
        is_below = (text.str.contains("^[<≤]") & numbers.is_not_null()).fill_null(False)
        is_above = (text.str.contains("^[>≥]") & numbers.is_not_null()) | is_beyond
        if not is_text.any():
            self.origin.tally(
                "such as >90 were read as their limit", self.name, int(is_above.sum())
            )
            if numbers.count() < self.origin.fewest_for_limit:
                is_needed = self.origin.settings.below_limit in ("limit", "half")
                self.refuse(
                    (is_undetected & is_needed) | is_beyond,
                    "does not say its limit. Write it as `<0.5` or `>90`.",
                )
            numbers = self._without_codes(numbers)
            numbers = numbers.zip_with(~is_beyond, pl.Series([numbers.max()], dtype=pl.Float64))
            numbers = self._fill_below_limit(numbers, is_below, is_undetected)
        return numbers, is_text

    def _spelled_numbers(self, text: pl.Series) -> pl.Series:
        """Reads either decimal mark, and groups of thousands."""
        remedy = "Set `decimal` to point or comma."
        if (decimal := self.origin.decimal or find_decimal(text.drop_nulls(), None)) is None:
            self.refuse(text.str.contains(_AMBIGUOUS), f"may be in thousands or not. {remedy}")
        mark, other = _MARKS[decimal or "point"]
        group = f"[{other}{SPACES_IN_NUMBERS}]"
        is_grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:[{mark}]\d*)?$")
        text = text.str.replace_all(group, "").zip_with(is_grouped.fill_null(False), text)
        is_other = text.str.contains(rf"^[-+]?\d*{other}\d+(?:[eE][-+]?\d+)?$")
        self.refuse(is_other, f"has another decimal mark than the rest of the file. {remedy}")
        return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    def _fill_below_limit(
        self, numbers: pl.Series, is_below: pl.Series, is_undetected: pl.Series
    ) -> pl.Series:
        rule = self.origin.settings.below_limit
        count = int((is_below | is_undetected).sum())
        self.origin.tally(f"below a limit follow `below_limit: {rule}`", self.name, count)
        limits = numbers.zip_with(~is_undetected, pl.Series([numbers.min()], dtype=pl.Float64))
        is_logged = (numbers < 0).any()  # half of -1.6, and zero, are above it
        if rule == "missing":
            limits = limits.clear(len(limits))
        elif rule != "limit" and not is_logged:
            limits = limits * 0.5 if rule == "half" else pl.zeros(len(limits), eager=True)
        return numbers.zip_with(~(is_below | is_undetected), limits)


def _are_bands(text: pl.Series) -> bool:
    """Whether bounds name categories, as `<65` and `>=65` do, and are no limits of an assay."""
    is_bound = text.str.contains(_BOUND + r"[-−]?[\d.,]")
    if not is_bound.any():
        return False
    levels = text.drop_nulls().unique()
    bounds = text.filter(is_bound).unique()
    plain = levels.cast(pl.Float64, strict=False).drop_nulls()
    if not levels.str.contains(r"^[-+−]?[\d.,]+(?:[eE][-+]?\d+)?$").any():
        is_low = levels.str.contains("^[<≤]") | levels.str.contains(_BELOW_LIMIT)
        return len(levels) > 1 and not is_low.all()
    strict = bounds.str.extract(r"^[<>]\s*([0-9]+)$").cast(pl.Float64)
    is_few = len(levels) <= _FEW_LEVELS and text.count() >= _MANY_CELLS
    return is_few and bool(strict.is_in(plain.implode()).any())


def as_text(values: pl.Series) -> pl.Series:
    """Values as a person would type them: no stray spaces, and 7 for 7.0."""
    if values.dtype.is_float() or values.dtype.is_integer():
        return as_levels(values)
    if values.dtype.is_nested():
        return values.cast(pl.List(pl.String)).list.join("|")
    return values.cast(pl.String).str.strip_chars().str.normalize("NFC")


def comparable(text: pl.Series) -> pl.Series:
    """Text for comparing with a setting, so that `Dead` is `dead` and `2.0` is `2`."""
    return _folded(text).str.replace(r"^(-?\d+)[.,]0+$", "${1}")


def plain_words(text: pl.Series) -> pl.Series:
    """Text without what two spellings of one category may differ in."""
    return _folded(text).str.replace_all(r"\s+", " ").str.strip_chars_end(".")


def _folded(text: pl.Series) -> pl.Series:
    """In lower case, and with full-width letters as ordinary ones."""
    return text.str.normalize("NFKC").str.to_lowercase()
