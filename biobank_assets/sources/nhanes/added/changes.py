"""Tells whether a variable means the same in two codebooks, whose spelling is seldom the same."""

import re

from biobank_assets.sources.nhanes.codebook import Entry

_SAME_QUESTION, _SAME_LABEL = 0.5, 0.7
"""The least share of the shorter text's words that the other must have."""
_STEM = 5
_FILLERS = re.compile(
    r"an?|and|are|as|at|be|been|by|did|do|does|for|had|has|have|he|her|him|his|in|is|it|of|on|or"
    r"|s|she|sp|that|the|their|they|this|to|was|were|with|you|your"
)
_PERIOD = re.compile(r"\b(?:past|last|previous) (\d+|one|two|three|six)? ?(day|week|month|year)")
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 360}
_COUNTS = {"": 1, "one": 1, "two": 2, "three": 3, "six": 6}
_SPELLINGS = {
    "µ": "u",
    "μ": "u",
    "mcg": "ug",
    "mole": "mol",
    "um/": "umol/",
    "mosm": "mmol",
    "iu/": "u/",
    " ": "",
}


def difference(old: Entry, new: Entry) -> str | None:
    """The first change of unit, codes or wording, to follow the variable's name in a sentence."""
    if old.unit and new.unit and _plain_unit(old.unit) != _plain_unit(new.unit):
        return f"its unit changes from {old.unit} to {new.unit}"
    if _is_flag(old) and _is_flag(new):
        return None if old.below_detection == new.below_detection else "its codes change"
    if change := _of_codes(old, new):
        return change
    has_texts = bool(_words(old.text) and _words(new.text))
    before, after = (old.text, new.text) if has_texts else (old.label, new.label)
    limits = {f"{code.value:g}" for entry in (old, new) if entry.ranges for code in entry.meanings}
    if _is_reworded(before, after, _SAME_QUESTION, limits):
        return f"its wording changes from “{before}” to “{after}”"
    return None


def _of_codes(old: Entry, new: Entry) -> str | None:
    """A range of amounts may widen, and so may its top code. Categories must stay as they are."""
    before, after = (
        {code.value: code for code in (entry.special if entry.is_amount else entry.meanings)}
        for entry in (old, new)
    )
    for value in sorted(before.keys() & after.keys()):
        was, now = before[value].label, after[value].label
        has_moved = _words(now) != _words(was) and _words(now) in (
            _words(code.label) for code in before.values()
        )
        if has_moved or _is_reworded(was, now, _SAME_LABEL) or _denies(was) != _denies(now):
            return f"its code {value:g} changes from “{was}” to “{now}”"
    for own, other, verb in (before, new, "loses"), (after, old, "gains"):
        if other.meanings and not other.is_amount:
            for value in sorted(own.keys() - {code.value for code in other.codes}):
                if own[value].count:
                    return f"it {verb} the code {value:g}, “{own[value].label}”"
    for categories, other in (old, new), (new, old):
        worded = [code for code in categories.meanings if not re.search(r"\d", code.label)]
        if other.ranges and not categories.is_amount and len(worded) > 1:
            return "it is an amount in one and a category in the other"
    return None


def _is_flag(entry: Entry) -> bool:
    return not entry.ranges and any("detect" in code.label.lower() for code in entry.codes)


def _is_reworded(old: str, new: str, least: float, ignored: set[str] | None = None) -> bool:
    """Few words in common, another period of recall, or other numbers."""
    periods = [_periods(text) for text in (old, new)]
    old, new = (_PERIOD.sub("past", text.lower()) for text in (old, new))
    numbers = [set(re.findall(r"\b\d+\b", text)) - (ignored or set()) for text in (old, new)]
    if any(first - second and second - first for first, second in (periods, numbers)):
        return True
    before, after = _words(old), _words(new)
    return len(before & after) < least * min(len(before), len(after))


def _periods(text: str) -> set[int]:
    """The recall periods in days, so that the past month is the past 30 days."""
    found = _PERIOD.findall(text.lower())
    return {(_COUNTS.get(count) or int(count)) * _DAYS[unit] for count, unit in found}


def _words(text: str) -> set[str]:
    """The word stems, without the interviewer's alternatives, such as {you/SP}."""
    words = re.findall(r"[a-z]+|\d+", re.sub(r"\{.*?\}", "", text.lower()))
    return {word[:_STEM] for word in words if not _FILLERS.fullmatch(word)}


def _denies(label: str) -> bool:
    return re.match(r"(?i)(no|not|never)\b", label) is not None


def _plain_unit(unit: str) -> str:
    unit = unit.lower()
    for spelling, plain in _SPELLINGS.items():
        unit = unit.replace(spelling, plain)
    return unit
