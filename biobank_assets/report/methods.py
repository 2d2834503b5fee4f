"""A methods paragraph for each study, made from the project's settings."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Section
from biobank_assets.report.wording import in_full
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


def endpoint_methods(study: Study) -> Iterator[str]:
    rules = study.endpoint_rules
    early = f"people whose follow-up ended within {rules.exclude_days:g} days"
    cap = f", and follow-up was capped at {rules.cap_years:g} years" if rules.cap_years else ""
    yield f"Prevalent cases {f'and {early} ' if rules.exclude_days else ''}were excluded{cap}."
