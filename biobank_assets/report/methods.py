"""A methods paragraph for each study. It is written from what the steps recorded, and never from
the settings, which may have changed since."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from biobank_assets.cohort.tables import ANALYSED, EXPOSED, TRAINED
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Section
from biobank_assets.report.wording import (
    counted,
    in_full,
    in_years,
    listed,
    named,
    named_model,
    named_outcome,
)

_MOST_LISTED, _MOST_RELEASES, _COUNTED_AT_A_GLANCE = 60, 3, 5
_OPENINGS = {
    TRAINED: "The model was trained on",
    ANALYSED: "The analysis included",
    EXPOSED: "The exposures were studied in",
}


def methods(results: PublishedResults, name: str, section: Section) -> str:
    recorded = parts(results, name)
    sentences = [
        *["The data were simulated."] * results.is_simulated(name),
        *(sentence for part in recorded.values() for sentence in _of_part(part)),
        *(f"The term {named(d['name'])} was defined as “{d['formula']}”."
          for d in definitions(results, name, "term")),
        *(sentence for of in section.source_methods for sentence in of(results, name)),
        *section.methods(results, name),
        *(f"The random seed was {p['seed']}." for p in recorded.values() if p["seed"] is not None),
    ]  # fmt: skip
    paragraph = " ".join(dict.fromkeys(sentences)) or "Nothing has been run yet."
    return section.labels(results.shared, name).in_sentence(paragraph)


def parts(results: PublishedResults, name: str) -> dict[str, Row]:
    """The study's rows of meta.analyses, by part."""
    rows = {r["part"]: r for r in results.rows("FROM meta.analyses WHERE study = $study", name)}
    return {part: rows[part] for part in _OPENINGS if part in rows}


def recorded(results: PublishedResults, name: str, column: str) -> Iterator[object]:
    """A column of meta.analyses, if any part of the study has a value in it."""
    values = (part[column] for part in parts(results, name).values())
    yield from dict.fromkeys(value for value in values if value is not None)


def definitions(results: PublishedResults, name: str, kind: str) -> list[Row]:
    """Each has a `name`, and `members` or a `formula`."""
    found = (row for part in parts(results, name).values() for row in _defined(part, kind))
    return list({row["name"]: row for row in found}.values())


def model_method(results: PublishedResults, name: str) -> Iterator[str]:
    """The stored model's method, as its card gives it."""
    for row in results.rows("SELECT method FROM meta.models WHERE study = $study", name):
        yield f"The model was {row['method'][0].lower()}{row['method'][1:]}."


def enumerated(names: Sequence[str], noun: str, mark: Callable[[str], str] = named) -> str:
    """`The inputs were a, b and c.` Of very many, a few stand as examples."""
    marked = list(map(mark, names))
    if len(marked) > _MOST_LISTED:
        return f"There were {counted(len(marked), noun)}, such as {listed(marked[:3])}."
    count = f"{len(marked)} " * (len(marked) > _COUNTED_AT_A_GLANCE)
    how_many = f"{noun} was" if len(marked) == 1 else f"{count}{noun}s were"
    return f"The {how_many} {listed(marked, _MOST_LISTED)}."


def releases(names: Sequence[str]) -> str:
    """Spans of years that follow one another are given by the first and the last."""
    spans = [re.fullmatch(r"(\d{4})-(\d{4})", name) for name in names]
    is_unbroken = all(a and b and int(a[2]) + 1 == int(b[1]) for a, b in pairwise(spans))
    if is_unbroken and len(names) > _MOST_RELEASES:
        return f"the {len(names)} releases from {names[0]} to {names[-1]}"
    return in_full(names)


def adjustments(name: str, rows: list[Row]) -> str:
    """What the models of one adjustment set held. None holds its own exposure, or a constant."""
    every = names_in(rows, "adjusted_for")
    each = [names_in([row], "adjusted_for") for row in rows]
    always = [column for column in every if all(column in own for own in each)]
    others = in_full([column for column in every if column not in always])
    held = [in_full(always), others and f"{others} where that applied"]
    if not every:
        return f"The model “{named_model(name)}” had no covariates."
    return f"The model “{named_model(name)}” adjusted for {', and for '.join(filter(None, held))}."


def spanning(rows: Iterable[Row], column: str) -> str:
    """The least and the greatest of a count, as in `194 to 762`."""
    counts = [row[column] for row in rows]
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def names_in(rows: Iterable[Row], column: str) -> list[str]:
    """Those that a column lists, in any of the rows."""
    names = (name for row in rows if row[column] for name in row[column].split(", "))
    return list(map(named, dict.fromkeys(names)))


def _of_part(part: Row) -> Iterator[str]:
    yield _people(part)
    for noun in ("covariate", "input"):
        if names := part[f"{noun}s"]:
            yield enumerated(names, noun)
    if part["outcomes"]:
        yield enumerated(part["outcomes"], "outcome", named_outcome)
        yield from _competing(part)
        yield from _not_at_risk(part)
        yield from _follow_up(part)


def _people(part: Row) -> str:
    people = "people" if part["n"] is None else counted(part["n"], "person", "people")
    if part["samples"] != part["n"]:
        people = f"{part['samples']:,} samples of {people}"
    facts = [] if part["women"] is None else [f"{part['women'] / part['n']:.0%} women"]
    if (low := part["age_lower_quartile"]) is not None:
        ages = f"interquartile range {low:.0f} to {part['age_upper_quartile']:.0f}"
        facts.append(f"median age {part['age_median']:.0f}, {ages}")
    return "".join(
        [
            f"{_OPENINGS[part['part']]} {people} from {named_model(part['cohort'])}",
            f" ({'; '.join(facts)})" if facts else "",
            f", in {releases(part['releases'])}" if part["releases"] else "",
            f", among those for whom “{part['condition']}” held." if part["condition"] else ".",
        ]
    )


def _competing(part: Row) -> Iterator[str]:
    outcomes = part["outcomes"]
    if competing := [name for name in part["competing"] if [name] != outcomes]:
        other = " for the other outcomes" * any(name in outcomes for name in competing)
        which = "event was" if len(competing) == 1 else "events were"
        yield f"The competing {which} {_outcomes(competing)}{other}."


def _not_at_risk(part: Row) -> Iterator[str]:
    outcomes, deaths, prevalent = part["outcomes"], part["deaths"], part["prevalent"]
    if deaths is None:  # recorded by an earlier version
        return
    if deaths == outcomes and len(outcomes) > 1:
        yield "Every outcome was a death."
    if prevalent:
        which = "" if set(prevalent) == set(outcomes) else f" for {_outcomes(prevalent)}"
        yield f"Prevalent cases were excluded{which}."
    for row in (histories := _defined(part, "history")):
        how = f"“{row['formula']}”" if row["formula"] else "; ".join(map(named, row["members"]))
        yield (
            f"For {named_outcome(row['name'])}, people with a history of the disease were excluded "
            f"({how})."
        )
    if not (prevalent or histories or part["condition"]):
        yield "Nobody was excluded for having a disease at baseline."
    restricted = _defined(part, "at_risk")
    for who in dict.fromkeys(row["formula"] for row in restricted):
        which = _outcomes(row["name"] for row in restricted if row["formula"] == who)
        yield f"Only {who} were at risk of {which}."


def _follow_up(part: Row) -> Iterator[str]:
    if (median := part["follow_up_median"]) is not None:
        cap = f"was capped at {in_years(part['cap_years'])}, and " if part["cap_years"] else ""
        yield f"Follow-up {cap}had a median of {median:.1f} years."
    elif part["cap_years"]:
        yield f"Follow-up was capped at {in_years(part['cap_years'])}."
    if days := part["exclude_days"]:
        yield (
            f"Of these people, those whose follow-up for an outcome ended within {days:g} days "
            "were excluded from its models, and time at risk started then."
        )


def _defined(part: Row, kind: str) -> list[Row]:
    return [row for row in part["definitions"] or () if row["kind"] == kind]


def _outcomes(names: Iterable[str]) -> str:
    return in_full(map(named_outcome, names))
