"""Counts, lists and figures, as a reader would write them."""

from collections.abc import Iterable, Mapping
from typing import Any


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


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


def cell(value: object) -> str:
    """A value in a table."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}" if abs(value) >= 0.01 or not value else f"{value:.2g}"
    return str(value)
