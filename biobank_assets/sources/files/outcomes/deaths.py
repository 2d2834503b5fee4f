"""Which of a cohort's outcomes are deaths."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files.file_settings import Outcome
from biobank_assets.sources.files.formats.layout import words
from biobank_assets.sources.files.settings import FilesCohort

_USUAL = ("death", "all_cause")
_DEATH = r"deaths?|died|dead|deceased|mortality|deathdate|dod|dth|os|acm|vital|all ?cause"
_PLAIN = (
    r"any|all|causes?|overall|total|of|at|to|from|is|has|date|dt|age|time|event|status|flag"
    r"|survival|days?|months?|years?|y|\d+[dmy]?"
)
_EXPECTED_LATER = 8
"""If so many events were due after an outcome and none came, that is no chance."""
_ASK = "Set `death` to the outcome that is death from any cause, or to false if none is."


def says_death(name: str) -> bool:
    """Whether a name means death from any cause: `mortality`, `date_of_death`, `OS`."""
    text = words(name)
    is_plain = re.fullmatch(rf"(?:(?:{_DEATH}|{_PLAIN})(?: |$))+", text[:100])
    return bool(is_plain and mentions_death(name)) or text in ("overall survival", "survival")


def mentions_death(name: str) -> bool:
    return bool(re.search(rf"\b(?:{_DEATH}|fatal)\b", words(name)))


def find_death(settings: FilesCohort, given: Mapping[str, Outcome]) -> str | None:
    """The disease that is death from any cause, of those that the outcomes give."""
    if settings.death is False:
        return None
    if settings.death:
        if settings.death not in given:
            advice = did_you_mean(settings.death, given)
            raise BiobankError(
                f"`death` names {settings.death!r}, which no outcome gives. {advice}"
            )
        return settings.death
    open_to = {name: o for name, o in given.items() if o.is_death is not False}
    by_column = [
        name
        for name, o in open_to.items()
        if not (o.disease or o.code or o.is_death or mentions_death(name))
        and says_death(o.event or o.when)
    ]
    found = (
        [n for n in _USUAL if n in open_to][:1] or list(filter(says_death, open_to)) or by_column
    )
    if len(found) == 1:
        return found[0]
    unclear = found or [n for n, o in open_to.items() if o.is_death is None and mentions_death(n)]
    if unclear and any(
        o.needs_an_end(settings.has_end) for n, o in given.items() if n not in unclear
    ):
        raise BiobankError(
            f"Follow-up ends at death, and it is unclear whether {some(unclear)} is that. {_ASK} "
            "Mark a death from one cause with `is_death: true`."
        )
    return None


def check_no_unnamed_death(
    events: pl.DataFrame, ends: pl.Series, candidates: Sequence[str]
) -> None:
    """Stops at an outcome after which nothing ever happens, as after death."""
    events = events.filter("is_event").with_columns(end=pl.lit(ends).gather(pl.col(ROW)))
    events = events.filter(pl.col("time_years") <= pl.col("end"))
    for name in candidates:
        own = events.filter(disease=name).select(ROW, "end", own="time_years")
        others = events.filter(pl.col("disease") != name)
        years_after = (own["end"] - own["own"]).sum()
        expected = others.height * years_after / max(float(ends.sum() - years_after), 1e-9)  # type: ignore[operator]
        later = others.join(own, ROW).filter(pl.col("time_years") > pl.col("own")).height
        if expected >= _EXPECTED_LATER and later <= expected / 50:
            raise BiobankError(
                f"Hardly any event ever follows {name!r}, so it may be death, at which follow-up "
                f"ends. {_ASK}"
            )
