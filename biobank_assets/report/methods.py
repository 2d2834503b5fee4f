"""A methods paragraph for each study, from what its steps and its cohort recorded."""

from collections.abc import Iterator

from biobank_assets.cohort.tables import TRAINED
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Section
from biobank_assets.report.wording import counted, in_full, listed, named, named_outcome
from biobank_assets.settings.study import Study
from biobank_assets.tables.sentences import without_ids

_MOST_LISTED = 40
_ASSAY_SCALE = "FROM nhanes.study_scales WHERE study = $study AND columns IS NOT NULL"


def methods(results: PublishedResults, name: str, section: Section) -> str:
    study = results.project.config.studies[name]
    parts = results.rows("FROM meta.analyses WHERE study = $study ORDER BY part DESC", name)
    sentences = [
        *([sentence for part in parts for sentence in _people(part)] or [_chosen(study)]),
        *map(_assay_scale, results.rows(_ASSAY_SCALE, name)),
        *["The data were simulated."] * results.is_simulated(name),
        *section.methods(results, name, study),
        f"The random seed was {study.seed}.",
    ]
    return section.labels(results, name).in_sentence(" ".join(sentences))


def _chosen(study: Study) -> str:
    """For a study whose every result counts its own people."""
    where = f", among those for whom “{without_ids(study.where)}” holds" if study.where else ""
    return f"The people studied were from {study.cohort_names[-1]}{where}."


def _assay_scale(row: Row) -> str:
    return (
        f"Values of {listed(map(named, row['columns'].split(', ')))} were on the assay scale of "
        f"{row['release']}; any from another method were converted by CDC's equations."
    )


def _people(part: Row) -> Iterator[str]:
    """From a row of meta.analyses."""
    people = "people" if part["n"] is None else counted(part["n"], "person", "people")
    if part["samples"] != part["n"]:
        people = f"{part['samples']:,} samples of {people}"
    facts = [] if part["women"] is None else [f"{part['women'] / part['n']:.0%} women"]
    if (low := part["age_lower_quartile"]) is not None:
        ages = f"interquartile range {low:.0f} to {part['age_upper_quartile']:.0f}"
        facts.append(f"median age {part['age_median']:.0f}, {ages}")
    yield "".join(
        [
            "The model was trained on " if part["part"] == TRAINED else "The analysis was of ",
            f"{people} from {part['cohort']}",
            f" ({'; '.join(facts)})" if facts else "",
            f", in {in_full(part['releases'])}" if part["releases"] else "",
            f", among those for whom “{part['condition']}” holds." if part["condition"] else ".",
        ]
    )
    for noun in ("covariate", "input", "outcome"):
        names = list(map(named_outcome if noun == "outcome" else named, part[f"{noun}s"]))
        if len(names) == 1:
            yield f"The {noun} was {names[0]}."
        elif names:
            yield f"The {counted(len(names), noun)} were {listed(names, _MOST_LISTED)}."
    if competing := [name for name in part["competing"] if [name] != part["outcomes"]]:
        yield f"The competing events were {in_full(list(map(named_outcome, competing)))}."


def endpoint_methods(study: Study, results: PublishedResults) -> Iterator[str]:
    """What the outcomes are, and who was not at risk."""
    rules, outcomes = study.endpoint_rules, _outcomes(results, study)
    history = rules.exclude_history
    if not isinstance(history, dict):
        history = {r["disease"]: r["history"] for r in outcomes if history and r["history"]}
    if deaths := [row for row in outcomes if row["is_death"]]:
        which = "Every outcome was a death" if deaths == outcomes else "These outcomes were deaths"
        yield f"{which}: {_labels(deaths)}."
    if prevalent := [row for row in outcomes if row["prevalent"] != 0]:
        which = "" if prevalent == outcomes else f" for {_labels(prevalent)}"
        yield f"Prevalent cases were excluded{which}."
    by_history = [row for row in outcomes if row["disease"] in history]
    for row in by_history:
        yield (
            f"For {_labels([row])}, people with a history of the disease were excluded "
            f"({history[row['disease']]})."
        )
    if outcomes and not (prevalent or by_history or study.where):
        yield "Nobody was excluded for having a disease at baseline."
    for who in dict.fromkeys(row["at_risk"] for row in outcomes if row["at_risk"]):
        yield f"Only {who} were at risk of {_labels([r for r in outcomes if r['at_risk'] == who])}."
    if rules.exclude_days:
        yield f"People whose follow-up ended within {rules.exclude_days:g} days were excluded."
    if rules.cap_years:
        yield f"Follow-up was capped at {rules.cap_years:g} years."


def _outcomes(results: PublishedResults, study: Study) -> list[Row]:
    return [
        row
        for row in results.rows("FROM reliability.outcomes ORDER BY disease")
        if row["cohort"] == study.cohort_names[-1]
        and (study.outcomes is None or row["disease"] in study.outcomes)
    ]


def _labels(outcomes: list[Row]) -> str:
    return in_full([named_outcome(row["disease"]) for row in outcomes])
