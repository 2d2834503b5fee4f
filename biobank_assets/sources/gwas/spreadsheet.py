"""What a spreadsheet does to the Catalog: quotes are undone, and lost values are refused."""

from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.variants import UNDERFLOW, neg_log10

SHEET_ROWS = (65_536, 1_048_576)
"""Where spreadsheets stop reading. The Catalog is longer than either."""

MAX_DOUBTFUL_SHARE = 0.01
"""Rounding shows on most lines, whereas a release's own slips must not stop everyone's runs."""

_QUOTED = r'^"((?:[^"]|"")*)"$'
_MONTH = r"(?:fe[bv]|m[aä]r|mr[tz]|a[bpv]r|a[gu][go]|se[pt]|o[cktu]t|nov|d[eéi][cz])\p{L}{0,6}\.?"
_DATE = (
    rf"(?i)^(?:\d\d?[-./ ]+{_MONTH}(?:[-./ ]+\d+)?|{_MONTH}[-./ ]\d\d(?:\d\d)?"
    r"|\d{5}|\d+[-./]\d\d?[-./]\d\d+(?:[ T][\d:]+)?|\d+月\d+日)$"
)
_NUMBER_AS_SHOWN = r"(?i)^(?:\d[\d.,'’\s]*(?:E[-+]?\d+)?%?|#+)$"
_WHOLE = r"^\d+(?:\.0{1,2})?$"
_EXPONENT_FORM = r"(?i)^(?:[1-9](?:\.\d+)?E[-+]?|0E-?)\d+$"
_MAX_NEG_LOG10 = 1e6


def unquoted(cells: pl.Series) -> pl.Series:
    """Spreadsheets quote each cell that has a comma. Other quotation marks are ordinary text."""
    if not cells.str.starts_with('"').any():
        return cells
    inner = cells.str.extract(_QUOTED).str.replace_all('""', '"', literal=True)
    return inner.fill_null(cells).replace("", None)


@dataclass
class Inspection:
    """Looks through a file's rows, a block at a time, for values that cannot be restored."""

    file: str
    rows: int = 0
    doubtful: int = 0
    """Rows whose p-value and its logarithm do not bear each other out."""

    def add(self, rows: pl.DataFrame) -> None:
        self.rows += rows.height
        genes = rows["genes"].unique().cast(pl.String)
        self._refuse_any(genes.filter(genes.str.contains(_DATE)), "a date for a gene")
        for column, what in {"position": "position", "pubmed_id": "PubMed id"}.items():
            cells = rows[column].cast(pl.String)
            odd = cells.filter(cells.cast(pl.Int64, strict=False).is_null()).str.strip_chars()
            is_reshaped = odd.str.contains(_NUMBER_AS_SHOWN) & ~odd.str.contains(_WHOLE)
            self._refuse_any(odd.filter(is_reshaped), f"a reformatted {what}")
        self._add_p_values(rows.group_by("p_value", "neg_log10_p").len())

    def finish(self, broken_lines: int) -> None:
        if (lines := 1 + self.rows + broken_lines) in SHEET_ROWS:
            self._refuse(f"ends after {lines:,} lines, where a sheet is full")
        if self.doubtful > MAX_DOUBTFUL_SHARE * self.rows:
            self._refuse(f"has {self.doubtful:,} p-values that PVALUE_MLOG does not bear out")

    def _add_p_values(self, pairs: pl.DataFrame) -> None:
        """One too small for a float may have become 0, as long as its logarithm is left."""
        p_value, log = pl.col("p_value").str.strip_chars(), pl.col("neg_log10_p").str.strip_chars()
        stated = log.cast(pl.Float64, strict=False).replace(float("inf"), None)
        is_bare_zero = (p_value == "0") & log.is_null()
        is_reshaped = p_value.str.contains(_NUMBER_AS_SHOWN) & ~p_value.str.contains(_EXPONENT_FORM)
        lost = pairs.filter(is_reshaped, stated.is_null(), ~is_bare_zero)
        self._refuse_any(lost["p_value"], "a rounded or reformatted p-value")
        implied = neg_log10(p_value)
        is_tiny = (implied > UNDERFLOW) & stated.is_between(UNDERFLOW, _MAX_NEG_LOG10)
        differs = ((implied - stated).abs() > 1e-6) & ~is_tiny
        self.doubtful += int(pairs.filter(differs | is_bare_zero)["len"].sum())

    def _refuse_any(self, cells: pl.Series, what: str) -> None:
        if len(cells):
            self._refuse(f"has {what}, {cells.sort()[0]!r}")

    def _refuse(self, problem: str) -> NoReturn:
        raise BiobankError(
            f"{self.file} {problem}, as if a spreadsheet had saved it. "
            "Replace it with the GWAS Catalog's file as it was downloaded."
        )
