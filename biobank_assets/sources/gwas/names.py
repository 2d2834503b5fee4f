"""Reduces the names of analytes and traits to keys, so that two spellings of one name meet."""

from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

GREEK = {
    "α": "alpha ",
    "β": "beta ",
    "γ": "gamma ",
    "δ": "delta ",
    "ω": "omega ",
    "µ": "u",
    "μ": "u",
}

_UNIT = r"([pnum]?(mol|g|i?u) [udm]?l|mmhg|kg m2|fl|cm|kg|(1000|million) ul)"
_FLUID = r"(blood|plasma|serum)"
REWRITES = (
    (r"[^\p{L}\d]+", " "),
    (r"^ | $", ""),
    (rf" {_UNIT}$", ""),
    (rf"^((is|has|circulating|{_FLUID}|(amount|level|concentration) of) )+", ""),
    (rf"( (measurement|levels?|amount|quantity|concentrations?|in( {_FLUID})+))+$", ""),
    (r"^l ([a-z]+(ine|ate|phan|ic acid))$", "$1"),  # the L form is the one in the body
    (r"ic( n ?\d)? acid\b", "ate$1"),
    # A fatty acid's shorthand, "(EPA; 20:5n3)", only repeats its name, unless isomers share that.
    (r"^(docosapentaenoate|eicosatrienoate) (n\d dpa )?(c?2\d \d ?)?n ?(\d)$", "$1 n$4"),
    (r"ate( [a-z]{2,4})? c?(\d\d \d|\d 0)( ?n ?\d+)?$", "ate"),
    # Twice, because matches do not overlap: 1,3,7 must not become 13,7.
    (r"(\d) (\d)", "$1,$2"),
    (r"(\d) (\d)", "$1,$2"),
    (" ", ""),
)


def name_key(name: pl.Expr) -> pl.Expr:
    """`arachidonic_acid_umol_l` and "arachidonate (20:4n6) measurement" give `arachidonate`."""
    key = name.str.to_lowercase().str.replace_many(GREEK)
    for pattern, replacement in REWRITES:
        key = key.str.replace_all(pattern, replacement)
    return key


def name_keys(names: Iterable[str]) -> list[str]:
    """The key of each name."""
    return (
        pl.select(name_key(pl.lit(pl.Series(list(names), dtype=pl.String)))).to_series().to_list()
    )


def pair_names(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """For each name that has one, the column of that name, or else the only one with its key."""
    keys = name_keys(columns)
    counts = Counter(keys)
    by_key = {key: column for key, column in zip(keys, columns, strict=True) if counts[key] == 1}
    alike = zip(names, map(by_key.get, name_keys(names)), strict=True)
    same = {name: name for name in set(names) & set(columns)}
    return {name: column for name, column in alike if column is not None} | same
