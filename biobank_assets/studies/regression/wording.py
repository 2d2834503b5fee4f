"""How the sentences and the tables of a regression write its rows."""

import math
from collections.abc import Iterable

from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.report.results import Row
from biobank_assets.report.wording import named, named_model, named_outcome


def named_response(name: str, measure: str) -> str:
    return named_outcome(name) if measure == HAZARD_RATIO else named(name)


def response_of(row: Row) -> str:
    name, modelled = named_response(row["response"], row["measure"]), row["modelled"]
    if row["measure"] == ODDS_RATIO and modelled not in (None, "1", "true"):
        return f"{name} being {named_model(modelled)}"
    return f"the log of {name}" if row["measure"] == DIFFERENCE and modelled else name


def contrast(row: Row) -> str:
    if row["reference"] is not None:
        return f"for {named_model(row['contrast'])} against {named_model(row['reference'])}"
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
