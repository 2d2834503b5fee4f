"""Counts, lists and figures, as a reader would write them."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import polars as pl
from markupsafe import Markup, escape

OUTCOME, COLUMN, MODEL = "outcome", "column", "model"

_OPEN, _CLOSE = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"
_MARKS = {OUTCOME: "\N{WORD JOINER}", MODEL: "\N{INVISIBLE SEPARATOR}", COLUMN: ""}
_SORTS = {mark: sort for sort, mark in _MARKS.items()}
_UNMARKED = str.maketrans("", "", "".join(_SORTS))
_MOST_NAMES = 30
_HEADINGS = {
    **{"disease": "outcome", "ci_low": "lower 95% limit", "ci_high": "upper 95% limit"},
    **{"p_value": "p", "q_value": "q", "n": "n", "q": "q", "r": "r", "r2": "R²", "mz": "m/z"},
    **{"auroc": "AUROC", "auprc": "AUPRC", "c_index": "Harrell's C", "delta": "difference"},
    **{"brier": "Brier score", "null_brier": "Brier score of no model", "sha256": "SHA-256"},
    **{"reconstruction_r2": "reconstruction R²", "jaccard": "Jaccard index", "ccs": "CCS"},
    **{"spearman_r": "Spearman's r", "median_r": "median r", "column_name": "column"},
    **{"disease_set": "outcomes", "diseases": "number of outcomes", "class_name": "class"},
    **{"ppm_error": "mass error (ppm)", "ccs_error_percent": "CCS error (%)"},
    **{"median_delta": "median gain in C", "c_index_inputs": "C of the inputs"},
}


def named(name: str) -> str:
    """Sets a column's name apart in a sentence, to be labelled. It may be `other` or `rare`."""
    return f"{_OPEN}{name}{_CLOSE}"


def named_outcome(name: str) -> str:
    """As `named`. An outcome may share its name with a column or a level, and mean a death."""
    return named(_MARKS[OUTCOME] + name)


def named_model(name: str) -> str:
    """As `named`, for an arm, a method, an adjustment, a level, a modality or a cohort."""
    return named(_MARKS[MODEL] + name)


def renamed(sentence: str, label: Callable[[str, str], str], rest: Callable[[str], str]) -> str:
    """With a label for each name that is set apart, given its sort. `rest` rewords the rest."""
    first, *others = re.split(f"(?s){_OPEN}([{''.join(_SORTS)}]?)(.*?){_CLOSE}", sentence)
    return rest(first) + "".join(
        named(label(_SORTS[mark], name)) + rest(after)
        for mark, name, after in zip(others[::3], others[1::3], others[2::3], strict=True)
    )


def as_html(sentence: str) -> Markup:
    return escape(sentence).replace(_OPEN, Markup("<bdi>")).replace(_CLOSE, Markup("</bdi>"))


def as_text(sentence: str) -> str:
    """With its names in quotes."""
    return re.sub(f"{_CLOSE}”?", "”", re.sub(f"“?{_OPEN}", "“", sentence.translate(_UNMARKED)))


def as_plain(sentence: str) -> str:
    return sentence.translate(_UNMARKED).replace(_OPEN, "").replace(_CLOSE, "")


def capitalised(text: str) -> str:
    """Unless its first word has a case of its own, as `eGFR`, `p-value` and `n` have."""
    return re.sub(f"^{_OPEN}?[a-z](?=[a-z]+\\b)", lambda first: first[0].upper(), text)


def heading(column: str) -> str:
    """What a table or a tooltip calls a column of a figure's rows."""
    return capitalised(_HEADINGS.get(column) or column.replace("_", " "))


def mid_sentence(label: str) -> str:
    """`Death from cancer` loses its capital. A user's own name keeps any."""
    return re.sub(r"^Death from", "death from", label)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_years(*horizons: float) -> str:
    """`1 year`, or `1, 3 and 5 years`."""
    return f"{in_full(f'{years:g}' for years in horizons)} year{'s' * (horizons != (1,))}"


def out_of(count: int, total: int, noun: str) -> str:
    if count == 0:
        few = {1: f"no {noun} (1 tested)", 2: f"neither {noun}"}
        return few.get(total, f"none of the {counted(total, noun)}")
    if count == total:
        few = {1: f"the one {noun} tested", 2: f"both {noun}s"}
        return few.get(total, f"all {counted(total, noun)}")
    return f"{count:,} of {counted(total, noun)}"


def listed(names: Iterable[object], most: int = 5, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 20 more`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def estimate(row: Mapping[str, Any], column: str, style: str = ".2f") -> str:
    """A figure, with the interval in the row's `ci_low` and `ci_high` if it has one."""
    figure, low, high = row[column], row["ci_low"], row["ci_high"]
    if low is None or high is None:
        return f"{figure:{style}}"
    return f"{figure:{style}} (95% CI {low:{style}} to {high:{style}})"


def suppression(smallest: int) -> str:
    return (
        f"Figures of fewer than {smallest} people are suppressed, with those from which they could "
        "be worked out."
    )


def percent(share: float) -> str:
    """A rare risk keeps two digits."""
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def cells(column: pl.Series) -> list[str]:
    """A column of a table, with the same decimals all the way down."""
    if column.dtype.is_float():
        sizes = column.drop_nulls().abs().to_list() or [0]
        decimals = 4 if max(sizes) < 0.2 else 3 if max(sizes) < 10 else 2 if min(sizes) < 10 else 1
        is_test = re.match(r"[pq]([_ ]|$)", column.name) is not None
        return [_number(value, decimals, is_test) for value in column]
    if column.dtype == pl.Boolean:
        return [{True: "yes", False: "no", None: ""}[value] for value in column]
    style = "," if column.dtype.is_integer() else ""
    return ["" if value is None else format(value, style) for value in column]


def _number(value: float | None, decimals: int, is_test: bool) -> str:
    if value is None:
        return ""
    if is_test:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return f"{value:z,.{decimals}f}"


def in_full(names: Iterable[str]) -> str:
    return listed(names, _MOST_NAMES)
