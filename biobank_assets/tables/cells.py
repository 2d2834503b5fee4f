"""How a table's rows rest on people, which decides what may be shared of them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    """A group of people that each row describes. A small one is suppressed in what is shared."""

    size: str
    """A column, or SQL over the table's columns. Null or zero is no cell."""
    hides: tuple[str, ...] | None = None
    """What is suppressed with it. None means every number of the row."""
    across: tuple[str, ...] = ()
    """Rows that differ only in one of these key columns add up to a known total, so a suppressed
    one takes the next smallest with it."""
    along: str | None = None
    """The size is a running total along this key column, and each of its steps is a cell."""


@dataclass(frozen=True)
class Disclosure:
    """All that suppression needs of a declaration. Each warehouse keeps those of its tables."""

    key: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()
    levels: dict[str, str] = field(default_factory=dict)
    """Columns that name a level of the data, each with the size of its cell."""
    tails: dict[str, float] = field(default_factory=dict)
    """Quantiles, each with the share of people beyond it."""
    private: tuple[str, ...] = ()
    rests_on: str | None = None
    sql: str | None = None
    """For a SQL file's table, which is shared as its query of what is shared of `reads`."""
    reads: tuple[str, ...] = ()
    is_person_level: bool = False


def over(*key: str) -> str:
    """For `Cell.size`: the SQL window of the rows that share these columns."""
    return f"OVER (PARTITION BY {', '.join(key)})"
