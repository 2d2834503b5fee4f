"""A methods paragraph for each study, from its settings and from what its cohort records."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Section
from biobank_assets.report.wording import in_full, mid_sentence
from biobank_assets.settings.study import Study


def methods(results: PublishedResults, name: str, section: Section) -> str:
    study = results.project.config.studies[name]
    sentences = *_people(results, name, study), *section.methods(results, name, study)
    return " ".join([*sentences, f"The random seed was {study.seed}."])


def _people(results: PublishedResults, name: str, study: Study) -> Iterator[str]:
    releases = f", in the releases {in_full(study.releases)}" if study.releases else ""
    where = f", among those for whom “{study.where}” holds" if study.where else ""
    yield f"The people studied were from {study.cohort_names[-1]}{releases}{where}."
    if results.is_simulated(name):
        yield "The data were simulated."
    if study.covariates is None:
        yield "The covariates were age, sex and BMI, where recorded."
    else:
        yield f"The covariates were {in_full(study.covariates) or 'none'}."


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
    if outcomes and not prevalent and not by_history:
        yield "Nobody was excluded for having a disease at baseline."
    for who in dict.fromkeys(row["at_risk"] for row in outcomes if row["at_risk"]):
        yield f"Only {who} were at risk of {_labels([r for r in outcomes if r['at_risk'] == who])}."
    if rules.exclude_days:
        yield f"People whose follow-up ended within {rules.exclude_days:g} days were excluded."
    if rules.cap_years:
        yield f"Follow-up was capped at {rules.cap_years:g} years."


def outcome_labels(results: PublishedResults, study: str) -> dict[str, str]:
    """What sentences call each outcome, such as `Death from cancer` for `cancer`."""
    outcomes = _outcomes(results, results.project.config.studies[study])
    return _Labels({row["disease"]: mid_sentence(row["label"]) for row in outcomes})


class _Labels(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return name


def _outcomes(results: PublishedResults, study: Study) -> list[Row]:
    return [
        row
        for row in results.rows("FROM reliability.outcomes ORDER BY disease")
        if row["cohort"] == study.cohort_names[-1]
        and (study.outcomes is None or row["disease"] in study.outcomes)
    ]


def _labels(outcomes: list[Row]) -> str:
    return in_full([mid_sentence(row["label"]) for row in outcomes])
