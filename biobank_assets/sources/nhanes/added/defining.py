"""From a variable's name to its definition in each release, by CDC's files and codebooks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.nhanes.added.changes import difference
from biobank_assets.sources.nhanes.added.source_files import SourceFiles
from biobank_assets.sources.nhanes.added.summaries import define_summary
from biobank_assets.sources.nhanes.codebook import Entry
from biobank_assets.sources.nhanes.mapping import Variable, bridges_of, declared
from biobank_assets.sources.nhanes.releases import Release, stem_of
from biobank_assets.sources.nhanes.settings import NhanesVariable

_MEASUREMENT = re.compile(r"(LB|UR)X\w+")


@dataclass(frozen=True)
class _Place:
    """Where a release has a variable."""

    release: Release
    file: str
    variable: str
    entry: Entry
    is_documented: bool
    """False if the entry is only the file's label, with the codes of another release."""
    is_text: bool


def define(name: str, settings: NhanesVariable, source: SourceFiles) -> dict[str, Variable]:
    """Its definition by release. Refuses an unknown or ambiguous name, or a change of meaning."""
    if settings.summary:
        return define_summary(name, settings, source)
    places, elsewhere = _places(name, settings, source)
    if len({place.is_text for place in places}) > 1:
        raise BiobankError(
            f"{name!r} is text in some releases and a number in others. {_narrow(name, places)}"
        )
    changes = dict(_changes(name, settings, places))
    values = {place.release: _values(name, settings, place, places) for place in places}
    is_text = places[0].is_text or any(
        isinstance(v, str) for v in values[places[0].release].values()
    )
    is_flag = isinstance(next(iter(values[places[0].release].values()), None), bool)
    shared = {
        "about": settings.description or places[-1].entry.label or declared(name, settings).about,
        "unit": settings.unit or places[-1].entry.unit,
        "holds": "flag" if is_flag else "text" if is_text else "number",
        "bridges": () if settings.as_published else bridges_of({p.variable for p in places}),
    }
    found = {}
    for place in _with_borrowed_codes(places):
        own = _reading(name, settings, place) | {"values": values[place.release]}
        own["below_detection"] = _below_detection(place, source)
        own["change"] = changes.get(place.release)
        found[place.release] = own
    absent = {
        release: _absent(settings, release, elsewhere.get(release)) for release in source.releases
    }
    return {
        release.name: declared(name, settings, **shared, **own)
        for release, own in (absent | found).items()
    }


def _places(
    name: str, settings: NhanesVariable, source: SourceFiles
) -> tuple[list[_Place], dict[Release, list[str]]]:
    """Where it is read from, and the other files that have its name where the `file` lacks it."""
    named, others = [], {}
    for release in source.releases:
        variable, file = release.pick(settings.variable), settings.named_file(release)
        if variable and file and variable in source.labels(release, file):
            named.append(_place(source, release, file, variable))
        elif variable and settings.may_be_elsewhere(release):
            files = [f for f in source.files(release) if variable in source.labels(release, f)]
            others[release] = [_place(source, release, file, variable) for file in sorted(files)]
    for release, held in others.items():
        if len(held) > 1 and not settings.file:
            raise BiobankError(
                f"{held[0].variable} is in several files of {release.name}, such as {held[0].file} "
                f"and {held[1].file}. Name one, as in `{name}: {{variable: {held[0].variable}, "
                f"file: {stem_of(held[0].file)}}}`."
            )
    taken = [
        held[0]
        for held in others.values()
        if len(held) == 1 and (not settings.file or _is_like(held[0], named))
    ]
    if not (places := sorted(named + taken, key=lambda place: place.release.name)):
        raise _unknown(
            name, settings, source, [place for held in others.values() for place in held]
        )
    return places, {release: [place.file for place in held] for release, held in others.items()}


def _place(source: SourceFiles, release: Release, file: str, variable: str) -> _Place:
    labelled = source.labels(release, file)[variable]
    entry = source.codebook(release, file).get(variable)
    is_documented = entry is not None and bool(entry.ranges or entry.codes or labelled.is_text)
    entry = entry or Entry(labelled.label)
    return _Place(release, file, variable, entry, is_documented, labelled.is_text)


def _is_like(place: _Place, named: Sequence[_Place]) -> bool:
    """Whether a variable in another file than the one named is the same thing."""
    nearest = _nearest(place, named)
    return nearest is not None and not difference(nearest.entry, place.entry)


def _nearest(place: _Place, others: Sequence[_Place]) -> _Place | None:
    alike = (other for other in others if other.variable == place.variable)
    year = place.release.first_year
    return min(alike, key=lambda other: abs(other.release.first_year - year), default=None)


def _unknown(
    name: str, settings: NhanesVariable, source: SourceFiles, elsewhere: Sequence[_Place]
) -> BiobankError:
    variable = next(iter(settings.variable.values()))
    files = [(release, settings.named_file(release)) for release in source.releases]
    read = [(release, file) for release, file in files if source.path(release, file)]
    if not any(release.pick(settings.variable) for release in source.releases):
        cause = "its spans of years hold no release. Correct them"
    elif elsewhere:
        cause = f"its `file` lacks {variable}, which {elsewhere[-1].file} has. Leave out the `file`"
    elif read:
        advice = did_you_mean(variable, source.labels(*read[0])).rstrip(".")
        cause = f"{read[0][1]} has no {variable}. {advice}"
    else:
        cause = (
            f"no public XPT file of participants in the source has {variable}. Find its name with "
            "`biobank nhanes search`. A drug's class needs a `summary` of RXQ_RX, and a file of "
            "another format goes under `tables`"
        )
    end = "" if cause.endswith("?") else "."
    return BiobankError(f"No NHANES release has the variable {name!r}: {cause}{end}")


def _changes(
    name: str, settings: NhanesVariable, places: Sequence[_Place]
) -> Iterator[tuple[Release, str]]:
    """A variable that was asked for by name alone stops at a change. Any other has it flagged."""
    for index, new in enumerate(places[1:], 1):
        earlier = [place for place in places[:index] if place.variable == new.variable]
        old = next(reversed([place for place in earlier if place.is_documented] or earlier), None)
        if (before := places[index - 1].variable) != new.variable:
            yield new.release, f"read from {new.variable} in place of {before}"
        if old is None or not (change := difference(old.entry, new.entry)):
            continue
        if not (settings.file or settings.accept_changes):
            raise BiobankError(
                f"{new.variable} differs between {old.release.name} and {new.release.name}: "
                f"{change}. {_narrow(name, places[index:])} To read it across the change, add "
                "`accept_changes: true`, with a `recode` for any code that moved."
            )
        yield new.release, change


def _narrow(name: str, places: Sequence[_Place]) -> str:
    span = f"{places[0].release.first_year}-{places[-1].release.last_year}"
    return f"Keep to some years, as in `{name}: {{variable: {{{span}: {places[0].variable}}}}}`."


def _with_borrowed_codes(places: Sequence[_Place]) -> Iterator[_Place]:
    documented = [place for place in places if place.is_documented]
    for place in places:
        nearest = place if place.is_documented else _nearest(place, documented)
        yield replace(place, entry=nearest.entry) if nearest else place


def _reading(name: str, settings: NhanesVariable, place: _Place) -> dict[str, Any]:
    """The fields of a `Variable` that say how a release's values are read."""
    entry, variable, span = place.entry, place.variable, place.release.name
    recoded = place.release.pick(settings.recode) or {}
    kept = {*recoded, *(settings.values if isinstance(settings.values, dict) else ())}
    given = place.release.pick(settings.missing or {})
    missing = {*(given or ()), *(() if given == () else entry.missing)} - kept
    for code in entry.special if given != () and not variable.startswith("WT") else ():
        if code.value not in missing | kept and code.count:
            raise BiobankError(
                f"In {place.file}, {variable} is an amount, but its code {code.value:g} means "
                f"“{code.label}”. Give {name!r} `missing: [{code.value:g}]`, or the amount that it "
                f"stands for, as in `recode: {{{code.value:g}: 0}}`."
            )
        missing |= {code.value} - kept
    if variable.startswith("WT"):
        missing -= {0}
    cases = "".join(f' WHEN "{variable}" = {old!r} THEN {new!r}' for old, new in recoded.items())
    listed = [*(code.value for code in entry.codes), *recoded.values()]
    documented = [*entry.ranges, *((value, value) for value in listed)]
    is_coded = not (entry.is_amount or place.is_text or settings.file or settings.values or recoded)
    is_checked = place.is_documented and not place.is_text and given != ()
    return {
        "files": {span: place.file},
        "from": f'CASE{cases} ELSE "{variable}" END' if cases else f'"{variable}"',
        "codes": {variable: sorted(missing)},
        "documented": documented if is_checked else None,
        "is_category": not entry.is_amount,
        "may_hide_codes": not place.is_documented and given != (),
        "labels": "; ".join(f"{c.value:g} = {c.label}" for c in entry.meanings) or None,
        "levels": {f"{c.value:g}": c.label for c in entry.meanings if is_coded},
        "wording": entry.text or None,
    }


def _values(
    name: str, settings: NhanesVariable, place: _Place, places: Sequence[_Place]
) -> Mapping[float, bool | str]:
    """With `labels`, each code takes its newest spelling, so that it is one category throughout."""
    if settings.values != "labels":
        return settings.values
    documented = [other for other in places if other.is_documented]
    if not documented or documented[-1].entry.is_amount or place.is_text:
        raise BiobankError(
            f"No codebook lists {place.variable} as categories, so {name!r} has no labels to take. "
            "Write them out under `values`, or leave that setting out."
        )
    own = place if place.is_documented else _nearest(place, documented) or documented[-1]
    spelled = [other for other in documented if not difference(own.entry, other.entry)]
    if settings.recode:  # it aligns the codes with those of the releases that it leaves alone
        spelled = [o for o in documented if not o.release.pick(settings.recode)] or spelled
    return {code.value: code.label for other in spelled for code in other.entry.meanings}


def _below_detection(place: _Place, source: SourceFiles) -> dict[str, str]:
    """SQL for being below the LOD: from its comment code, or else the codebook's fill values."""
    names = list(source.labels(place.release, place.file))
    variable, codebook = place.variable, source.codebook(place.release, place.file)
    core = variable[3:].removesuffix("SI") if len(variable) > 6 else variable[3:]
    flags = [n for n in (f"{variable[:2]}D{core}LC", f"{variable}LC") if n in names]
    if _MEASUREMENT.fullmatch(variable) or variable.startswith("SS"):
        for later in names[names.index(variable) + 1 :][:2]:
            if _MEASUREMENT.fullmatch(later):
                break
            if later in codebook and not codebook[later].ranges and codebook[later].below_detection:
                flags.append(later)
            elif later.startswith("SS"):
                break
    for flag in flags:
        codes = codebook[flag].below_detection if flag in codebook else ()
        if flag != variable and not source.labels(place.release, place.file)[flag].is_text:
            return {place.release.name: _is_in(flag, codes or (1,))}
    fills = place.entry.below_detection if place.is_documented and place.entry.ranges else ()
    return {place.release.name: _is_in(f"ROUND({variable}, 9)", fills)} if fills else {}


def _is_in(value: str, codes: Sequence[float]) -> str:
    return " OR ".join(f"{value} = {code:g}" for code in codes)


def _absent(settings: NhanesVariable, release: Release, others: list[str] | None) -> dict[str, Any]:
    """The fields for a release in which it is not read. The dictionary shows what was sought."""
    variable, file = release.pick(settings.variable), settings.named_file(release)
    if not (variable and file):
        is_sought = variable and not settings.file
        return (
            {"why": f"No file of this release in the source has {variable}."} if is_sought else {}
        )
    sought: dict[str, Any] = {"files": {release.name: file}, "from": f'"{variable}"'}
    if others:
        sought["other_files"] = others
        sought["why"] = (
            f"{variable} is in {' and '.join(others)}, which may not be the same thing. To read it "
            "there, give the `file` by span of years."
        )
    return sought
