"""How the sentences and the tables of a regression write its rows."""

import math
from collections.abc import Iterable

from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.report.results import Row
from biobank_assets.report.wording import in_full, named, named_outcome


def named_response(name: str, measure: str) -> str:
    return named_outcome(name) if measure == HAZARD_RATIO else named(name)


def response_of(row: Row) -> str:
    name, modelled = named_response(row["response"], row["measure"]), row["modelled"]
    if row["measure"] == ODDS_RATIO and modelled not in (None, "1", "true"):
        return f"{name} being {modelled}"
    return f"the log of {name}" if row["measure"] == DIFFERENCE and modelled else name


def contrast(row: Row) -> str:
    if row["reference"] is not None:
        return f"for {row['contrast']} against {row['reference']}"
    return row["contrast"] + " of its log" * (row["scale"] == "log")


def style_of(rows: Iterable[Row]) -> str:
    """Two decimals, or as many more as tell the narrowest interval's limits from its estimate."""
    margins = (
        (row["estimate"] - row["ci_low"]) / (10 if row["measure"] == DIFFERENCE else 1)
        for row in rows
        if None not in (row["estimate"], row["ci_low"])
    )
    narrowest = min(filter(None, margins), default=1)
    return f"z.{min(max(2, -math.floor(math.log10(abs(narrowest)))), 9)}f"


def p_value(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_equals(value: float) -> str:
    return f"p = {p_value(value)}".replace("= <", "< ")


def adjustments(name: str, rows: list[Row]) -> str:
    """What the models of one adjustment set held. None holds its own exposure, or a constant."""
    every = names_in(rows, "adjusted_for")
    each = [names_in([row], "adjusted_for") for row in rows]
    always = [column for column in every if all(column in own for own in each)]
    others = in_full([column for column in every if column not in always])
    held = [in_full(always), others and f"{others} where that applied"]
    if not every:
        return f"The model “{name}” had no covariates."
    return f"The model “{name}” adjusted for {', and for '.join(filter(None, held))}."


def names_in(rows: Iterable[Row], column: str) -> list[str]:
    """Those that a column lists, in any of the rows."""
    names = (name for row in rows if row[column] for name in row[column].split(", "))
    return list(map(named, dict.fromkeys(names)))
