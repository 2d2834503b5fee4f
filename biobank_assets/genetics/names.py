"""Reduces the names of analytes and traits to keys, so that two spellings of one name meet."""

from collections.abc import Iterable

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
    (rf"( (measurement|levels?|amount|concentrations?|in( {_FLUID})+))+$", ""),
    (r"ic acid\b", "ate"),
    # A fatty acid's shorthand, "(EPA; 20:5n3)", only repeats its name, unless isomers share that.
    (r"^(docosapentaenoate|eicosatrienoate) .*n ?(\d).*$", "$1 n$2"),
    (r"ate( [a-z]{2,4})? c?\d+ \d+( ?n ?\d+)?$", "ate"),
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
