"""Counts, lists and figures, as a reader would write them."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import polars as pl
from markupsafe import Markup, escape

_OPEN, _CLOSE = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"
_OUTCOME = "\N{WORD JOINER}"


def named(name: str) -> str:
    """Sets a user's name apart in a sentence, since a disease may be called `other` or `rare`."""
    return f"{_OPEN}{name}{_CLOSE}"


def named_outcome(name: str) -> str:
    """As `named`. An outcome may share its name with a column or a level, and mean a death."""
    return named(_OUTCOME + name)


def renamed(sentence: str, label: Callable[[str, bool], str]) -> str:
    """A sentence with a label for each name that is set apart, given whether it is an outcome."""
    marked = f"{_OPEN}({_OUTCOME}?)(.*?){_CLOSE}"
    return re.sub(marked, lambda name: named(label(name[2], bool(name[1]))), sentence)


def as_html(sentence: str) -> Markup:
    return escape(sentence).replace(_OPEN, Markup("<bdi>")).replace(_CLOSE, Markup("</bdi>"))


def as_text(sentence: str) -> str:
    return sentence.replace(_OUTCOME, "").replace(_OPEN, "“").replace(_CLOSE, "”")


def as_plain(sentence: str) -> str:
    return sentence.replace(_OUTCOME, "").replace(_OPEN, "").replace(_CLOSE, "")


def mid_sentence(label: str) -> str:
    """`Death from cancer` loses its capital. A user's own name keeps any."""
    return re.sub(r"^Death from", "death from", label)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def out_of(count: int, total: int, noun: str) -> str:
    if count == 0:
        return f"no {noun} ({total:,} tested)"
    if count == total:
        return f"the one {noun} tested" if total == 1 else f"all {counted(total, noun)}"
    return f"{count:,} of {counted(total, noun)}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 20 more`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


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


_MOST_NAMES = 30


def in_full(names: tuple[str, ...] | list[str]) -> str:
    return listed(names, _MOST_NAMES)
