"""The cohorts that a folder's files suggest."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from biobank_assets.errors import some
from biobank_assets.sources.files.cells import YES_NO, comparable
from biobank_assets.sources.files.layout import words
from biobank_assets.sources.files.looks import Look, group_by_ids
from biobank_assets.sources.files.roles import role_of
from biobank_assets.sources.files.vendors.nightingale import biomarker_names

_TIME = r"follow ?up|\bfu\b|surv|\btime\b|futime"
_EVENT = r"\b(event|died|dead|death|deceased|status|incident|mortality)\b"
_LATER = (
    rf"{_TIME}|died|dead|death|deceased|incident|mortality|\bevent|outcome|age at (?!base|recr)"
)
_LABEL = r"\b(group|diagnosis|disease|class|label|case|status|state|phenotype|severity)\b"
_PERSON = r"^(person|subject|patient|participant|donor)( id)?$"
_VISIT = r"^(visit|time ?point|wave)( n\w*)?$"
_FEW_CLASSES, _FEW_COLUMNS, _MANY_BIOMARKERS = 20, 30, 20


@dataclass
class Draft:
    """A cohort's settings, and the guesses among them that the user should check."""

    settings: dict[str, Any]
    checks: list[str] = field(default_factory=list)
    implied: dict[str, Any] = field(default_factory=dict)
    """The `modalities` and `outcomes` that its kind brings without their being listed."""

    @property
    def contents(self) -> dict[str, Any]:
        return self.settings | self.implied


def draft(looks: list[Look], cohorts: dict[str, Draft]) -> list[Look]:
    """Adds a cohort for each group of files that share ids. Returns the files that fit none."""
    unused = []
    groups = group_by_ids(looks)
    most = max((len(group[0].ids) for group in groups), default=0)
    has_joins = bool(cohorts) or any(len(group) > 1 for group in groups)
    for group in groups:
        is_minor = has_joins or 2 * len(group[0].ids) < most
        is_aside = len(group) == 1 and is_minor and not any(map(role_of, group[0].file.columns))
        if is_aside or not (found := _files(group)).settings["modalities"]:
            unused += group
        else:
            cohorts[unique_name("cohort", cohorts)] = found
    return unused


def _files(group: list[Look]) -> Draft:
    ids = Counter(look.id for look in group if not look.is_transposed)
    draft = Draft({"id": next(iter(ids), group[0].id)})
    sections: dict[str, dict[str, Any]] = {"modalities": {}, "outcomes": {}, "labels": {}}
    roles: set[str] = set()
    for look in group:
        file: dict[str, Any] = {"path": look.path}
        counts = {"values": "counts"} if _holds_counts(look) else {}
        if look.is_transposed:
            sections["modalities"][unique_name(_stem(look), sections["modalities"])] = (
                file | counts | {"samples": "columns"}
            )
            continue
        if look.id != draft.settings["id"]:
            file["id"] = look.id
        taken = [look.id, *_repeats(look, draft)]
        taken += _outcome(look, file, sections["outcomes"], draft)
        taken += _labels(look, file, sections["labels"])
        taken += [column for column in look.file.columns if role_of(column) in roles]
        roles |= set(filter(None, map(role_of, look.file.columns)))
        for name, modality in _modalities(look, taken, draft).items():
            values = counts if name != "clinical" else {}
            sections["modalities"][unique_name(name, sections["modalities"])] = (
                file | modality | values
            )
    draft.settings |= {
        name: found for name, found in sections.items() if found or name == "modalities"
    }
    return draft


def _repeats(look: Look, draft: Draft) -> list[str]:
    """The columns that tell a person's samples apart."""
    repeating = [c for c in look.named(_PERSON) if look.values(c).is_duplicated().any()]
    visits = [c for c in look.named(_VISIT) if look.values(c).n_unique() > 1]
    if repeating:
        draft.settings.setdefault("person", repeating[0])
    if visits and (repeating or look.values(look.id).is_duplicated().any()):
        draft.settings.setdefault("visit", visits[0])
    return look.named(_PERSON) + look.named(_VISIT)


def _outcome(look: Look, file: dict[str, Any], outcomes: dict[str, Any], draft: Draft) -> list[str]:
    events = [c for c in look.named(_EVENT) if look.values(c).n_unique() == 2]
    events.sort(key=lambda column: not set(comparable(look.values(column))) <= set(YES_NO))
    timings = look.named(_TIME) + look.named(r"age at (?!base|recr)")
    times = [c for c in timings if look.is_number(c) and look.values(c).n_unique() > 2]
    if not (events and times) or outcomes:
        return []
    time, event = times[0], events[0]
    name = "death" if re.search("died|dead|death|deceased|mortality", words(event)) else event
    outcomes[name] = file | {"age": time, "event": event}
    if not words(time).startswith("age at"):
        stated = re.search(r"(day|week|month|year)s?", time.lower())
        is_long = (look.values(time).str.extract(r"^(\d+)").cast(float).max() or 0) > 150  # type: ignore[operator]
        unit = f"{stated[1]}s" if stated else "days" if is_long else "years"
        outcomes[name] = file | {"time": time, "event": event, "unit": unit}
    unit = outcomes[name].get("unit", "years of age")
    draft.checks.append(f"Is {event!r} the event, and {time!r} its time in {unit}?")
    return [time, event]


def _labels(look: Look, file: dict[str, Any], labels: dict[str, Any]) -> list[str]:
    found = [
        column
        for column in look.named(_LABEL)
        if 1 < look.values(column).n_unique() <= _FEW_CLASSES
        and not re.search(rf"smok|\bage\b|{_LATER}", words(column))
    ]
    for column in found:
        labels.setdefault(words(column).replace(" ", "_"), file | {"column": column})
    return found


def _modalities(look: Look, taken: list[str], draft: Draft) -> dict[str, dict[str, Any]]:
    """A file's measurements, with age, sex and BMI apart if there are many."""
    if "OlinkID" in look.file and "NPX" in look.file:
        return {"proteins": {"vendor": "olink"}}
    later = [column for column in look.named(_LATER) if column not in taken]
    if later:
        draft.checks.append(f"{look.path}: left out, as they may tell the outcome: {some(later)}.")
    texts = [column for column in look.cells if not look.is_number(column) and not role_of(column)]
    is_narrow = len(look.file.columns) <= _FEW_COLUMNS
    unfit = [c for c in texts if not (is_narrow and 1 < look.values(c).n_unique() <= _FEW_CLASSES)]
    left_out = dict.fromkeys([*later, *unfit, *taken])
    columns = [column for column in look.file.columns if column not in left_out]
    roles = [column for column in columns if role_of(column)]
    if is_narrow:
        return {"clinical" if roles else _stem(look): {"columns": columns}} if columns else {}
    modalities: dict[str, dict[str, Any]] = {"clinical": {"columns": roles}} if roles else {}
    if len(biomarker_names(columns)) >= max(_MANY_BIOMARKERS, len(columns) / 2):
        return modalities | {"nmr": {"vendor": "nightingale"}}
    exclude = [column for column in [*left_out, *roles] if column != look.id]
    return modalities | {_stem(look): {"exclude": exclude} if exclude else {}}


def _holds_counts(look: Look) -> bool:
    first = look.file.columns[0]
    names = look.values(first).head(5) if look.is_transposed else look.file.columns[-5:]
    is_named = re.search(
        r"\b(counts?|abundances?|species|genera|otus?|asvs?|taxa)\b", words(look.path)
    )
    is_wide = look.is_transposed or len(look.file.columns) > _FEW_COLUMNS
    return is_wide and bool(
        is_named or any(re.search(r"[kdgs]__|^Bacteria", name) for name in names)
    )


def _stem(look: Look) -> str:
    stem = look.path.rpartition("/")[2].partition(".")[0]
    return (
        re.sub(r"[^a-z0-9]+", "_", stem.lower()).lstrip("_0123456789")[:50].rstrip("_") or "assay"
    )


def unique_name(name: str, taken: dict[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)
