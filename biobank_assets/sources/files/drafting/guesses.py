"""The outcomes and labels that a file's columns suggest."""

import re
from typing import Any

import polars as pl

from biobank_assets.sources.files.cells import comparable
from biobank_assets.sources.files.drafting.previews import Preview
from biobank_assets.sources.files.formats.layout import words
from biobank_assets.sources.files.outcomes.deaths import mentions_death
from biobank_assets.sources.files.outcomes.reading import EVENT_WORDS

_ENDPOINT = r"\b(os|pfs|dfs|rfs|dss|efs)\b"
_TIME = rf"follow ?up|\bfu\b|surv|\btime\b|futime|{_ENDPOINT}|\b(days|months|years)\b"
_AGE_AT = r"age at (?!base|recr|enrol|visit|sampl)"
_EVENT = rf"\b(event|died|dead|death|deceased|status|state|incident|mortality)\b|{_ENDPOINT}"
LATER = (
    rf"follow ?up|\bfu\b|surv|\btime\b|futime|{_ENDPOINT}|died|dead|death|deceased|incident"
    rf"|mortality|\bevent|outcome|censor|{_AGE_AT}"
)
"""The names of columns that may tell what happened after the sample."""
_LABEL = (
    r"\b(group|diagnosis|disease|class|label|case|status|state|phenotype|severity|condition|stage"
    r"|treatment|scale|diabetes|t2d|cancer)\b|^(type|y|target)$"
)
FEW_CLASSES = 20


def outcomes(preview: Preview) -> dict[str, tuple[dict[str, Any], str]]:
    """By name: the outcome's settings, and the question that checks them."""
    events = [c for c in preview.named(_EVENT) if _is_flag(preview, c) and "smok" not in words(c)]
    timings = [c for c in preview.named(f"{_TIME}|{_AGE_AT}") if c not in preview.roles.values()]
    times = [c for c in timings if preview.is_number(c) and preview.values(c).n_unique() > 2]
    times.sort(key=lambda column: not re.search(LATER, words(column)))
    found: dict[str, tuple[dict[str, Any], str]] = {}
    for event in events:
        stem = set(words(event).split()) - {"event", "status", "state", "incident"}
        own = [time for time in times if stem & set(words(time).split())]
        if own or (times and not found):
            time = (own or times)[0]
            settings = _clock(preview, time) | {"event": event}
            name = "death" if mentions_death(event) and "death" not in found else event
            unit = settings.get("unit", "years of age")
            found[name] = settings, f"Is {event!r} the event, and {time!r} its time in {unit}?"
    for time in [] if found else [time for time in times if "surv" in words(time)][:1]:
        numbers = _numbers(preview, time)
        if 10 * (numbers == (last := max(numbers))).sum() >= len(numbers):
            settings = _clock(preview, time) | {"censored_at": last}
            found["death"] = (
                settings,
                f"Is {time!r} the time to death in {settings['unit']}, censored at {last:g}?",
            )
    return found


def labels(preview: Preview) -> list[str]:
    """Columns of a few classes, those that most samples have first."""
    found = [
        column
        for column in preview.named(_LABEL)
        if 1 < preview.values(column).n_unique() <= FEW_CLASSES
        and not preview.values(column).str.contains(r"^\d*\.\d+(?:e-\d+)?$").any()
        and not re.search(rf"smok|\bage\b|origin|marital|{LATER}", words(column))
    ]
    return sorted(found, key=lambda c: 2 * len(preview.values(c)) < len(preview.cells[c].values))


def _is_flag(preview: Preview, column: str) -> bool:
    values = set(comparable(preview.values(column).unique().head(5)))
    return values <= EVENT_WORDS.keys() and len({EVENT_WORDS[value] for value in values}) == 2


def _numbers(preview: Preview, column: str) -> pl.Series:
    return preview.values(column).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()


def _clock(preview: Preview, time: str) -> dict[str, Any]:
    if re.search(_AGE_AT, words(time)):
        return {"age": time}
    stated = re.search(r"day|week|month|year", time.lower())
    numbers = _numbers(preview, time)
    unit = "days" if (numbers > 240).any() else "months" if (numbers > 35).any() else "years"
    return {"time": time, "unit": f"{stated[0]}s" if stated else unit}
