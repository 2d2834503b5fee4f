"""A methods paragraph for each study, made from the project's settings."""

from collections.abc import Iterator

from biobank_assets.project.studies.base import Study
from biobank_assets.project.studies.classify import ClassifyStudy
from biobank_assets.project.studies.profile import ProfileStudy
from biobank_assets.project.studies.risk import RiskStudy
from biobank_assets.project.studies.survival import SurvivalStudy
from biobank_assets.project.studies.transfer import LIGHTGBM_METHODS, TransferStudy
from biobank_assets.report.results import Results
from biobank_assets.report.wording import counted, listed

_METHODS = {
    "lightgbm": "ridge regression followed by gradient-boosted trees",
    "lightgbm_by_sex": "gradient-boosted trees for each sex",
    "ridge": "ridge regression",
    "cca": "canonical correlation analysis",
    "mlp": "a multilayer perceptron",
    "transformer": "a transformer",
    "fedcoder": "aligned autoencoders",
    "clip": "contrastive alignment",
    "auto": "the best of several alignment methods on validation people",
}
_EVALUATIONS = {
    "cross_fit": "under five-fold cross-fitting",
    "holdout": "on a held-out fifth of the people",
}
_MOST_NAMES = 30


def methods(results: Results) -> dict[str, str]:
    return {
        name: " ".join(_sentences(results, name, study))
        for name, study in results.project.config.studies.items()
    }


def _sentences(results: Results, name: str, study: Study) -> Iterator[str]:
    yield from _people(results, name, study)
    match study:
        case TransferStudy():
            yield from _transfer(study)
        case SurvivalStudy():
            yield from _survival(results, name, study)
        case ClassifyStudy():
            yield from _classify(study)
        case RiskStudy():
            yield from _risk(study)
        case ProfileStudy():
            yield from _profile(study)
    if isinstance(study, TransferStudy | SurvivalStudy | ProfileStudy):
        yield from _scan(results, name, study)
    yield f"The random seed was {study.seed}."


def _all(names: tuple[str, ...] | list[str]) -> str:
    return listed(names, _MOST_NAMES)


def _people(results: Results, name: str, study: Study) -> Iterator[str]:
    releases = f", in the releases {_all(study.releases)}" if study.releases else ""
    where = f", among those for whom “{study.where}” holds" if study.where else ""
    yield f"The people studied were from {study.cohort_names[-1]}{releases}{where}."
    if results.is_simulated(name):
        yield "The data were simulated."
    if study.covariates is None:
        is_nhanes = results.project.config.cohorts[study.cohort_names[-1]].kind == "nhanes"
        yield f"The covariates were age, sex and BMI{'' if is_nhanes else ', where recorded'}."
    else:
        yield f"The covariates were {_all(study.covariates) or 'none'}."


def _endpoints(study: Study) -> Iterator[str]:
    rules = study.endpoint_rules
    early = f"people whose follow-up ended within {rules.exclude_days:g} days"
    cap = f", and follow-up was capped at {rules.cap_years:g} years" if rules.cap_years else ""
    yield f"Prevalent cases {f'and {early} ' if rules.exclude_days else ''}were excluded{cap}."


def _scan(
    results: Results, name: str, study: TransferStudy | SurvivalStudy | ProfileStudy
) -> Iterator[str]:
    """Says only what was run: a cohort without outcomes has no scan."""
    evaluations = results.rows(
        "SELECT DISTINCT evaluation FROM survival.metrics WHERE study = $study ORDER BY 1", name
    )
    ratios = results.rows("FROM survival.associations WHERE study = $study LIMIT 1", name)
    if evaluations or ratios or isinstance(study, SurvivalStudy):
        yield from _endpoints(study)
        yield f"An outcome needed {counted(study.endpoint_rules.min_events, 'event')}."
    if evaluations:
        how = " or ".join(_EVALUATIONS[row["evaluation"]] for row in evaluations)
        yield (
            "Each arm was a Cox model with ridge penalties tuned on its training rows, judged by "
            f"Harrell's C {how}, without survey weights. Intervals of C and of its paired "
            f"differences came from {study.replicates:,} bootstrap replicates, and p-values were "
            "adjusted across diseases by the Benjamini-Hochberg method."
        )
    if evaluations and isinstance(study, TransferStudy):
        yield (
            "A panel was said to improve prediction only if, at q < 0.05, it beat the inputs, "
            "splines of the inputs, and the same method trained on mismatched pairs."
        )
    if ratios:
        weighting = _weighting(results, name, "survival.associations")
        yield f"Hazard ratios per SD came from unpenalised Cox models with covariates{weighting}."


def _weighting(results: Results, name: str, table: str) -> str:
    weighted = results.rows(
        f"FROM {table} WHERE study = $study AND weight IS NOT NULL LIMIT 1", name
    )
    return ", survey weights and design-based errors" if weighted else ""


def _transfer(study: TransferStudy) -> Iterator[str]:
    releases = f" ({_all(study.train_releases)})" if study.train_releases else ""
    where = f", among those for whom “{study.source_where}” holds," if study.source_where else ""
    how = _all([f"{_METHODS[method]} ({method})" for method in study.methods])
    yield (
        f"The panel ({_all(study.panel)}) was learnt from the inputs ({_all(study.inputs)}) in "
        f"{study.source}{releases}{where} by {how}, and imputed in {study.target}."
    )
    if study.test_releases:
        yield f"Accuracy was also tested in {_all(study.test_releases)}, which did not train it."
    scales = {"auto": "log scale if skewed", "log": "log scale", "linear": "linear scale"}
    tests = dict.fromkeys(
        "against models of shuffled labels" if m in LIGHTGBM_METHODS else "by rank correlation"
        for m in study.methods
    )
    yield (
        f"Analytes were modelled on the {scales[study.scale]}, and kept if their held-out R² was "
        f"above zero with q < 0.05, tested {' or '.join(tests)}."
    )


def _survival(results: Results, name: str, study: SurvivalStudy) -> Iterator[str]:
    if study.arms:
        arms = [f"{arm} ({_all(names) or 'nothing more'})" for arm, names in study.arms.items()]
        yield f"The arms, each with the covariates, were {_all(arms)}; the first was the baseline."
    if study.exposures:
        sets = [f"{s} ({_all(names) or 'none'})" for s, names in (study.adjustments or {}).items()]
        yield (
            f"Hazard ratios of {_all(study.exposures)} came from unpenalised Cox models with "
            f"Efron's ties{_weighting(results, name, 'survival.hazard_ratios')}, "
            + (
                f"under the adjustments {_all(sets)}."
                if sets
                else "without and with the covariates."
            )
        )
    yield from (f"{term} was defined as “{sql}”." for term, sql in study.terms.items())


def _classify(study: ClassifyStudy) -> Iterator[str]:
    classes = [f"{name} ({_all(values)})" for name, values in (study.classes or {}).items()]
    comparators = f", beside {_all(study.comparators)}" if study.comparators else ""
    yield (
        f"The label {study.label}{f', grouped as {_all(classes)},' if classes else ''} was "
        f"predicted from {_all(study.inputs)} by a calibrated ensemble{comparators}. Models were "
        f"judged on {counted(study.splits, 'random 80/20 split')} of the people, stratified by "
        "class, with bootstrap intervals."
    )
    if study.leave_out:
        yield f"Each value of {study.leave_out} was also held out in turn."


def _risk(study: RiskStudy) -> Iterator[str]:
    competing = "death from any cause, if the cohort records it"
    if study.competing is not None:
        competing = _all(study.competing) or "none"
    yield (
        f"Absolute risk within {_all([f'{years:g}' for years in study.horizons])} years was "
        f"estimated from {_all(study.inputs)} by cause-specific hazards. The competing events were "
        f"{competing}. The model was chosen on training rows, by calibration first, and judged by "
        "five-fold cross-fitting, without survey weights. Censoring weights were Kaplan-Meier "
        "estimates, within strata of predicted risk where censoring depended on it (p < 0.01)."
    )
    yield from _endpoints(study)
    yield f"A horizon needed {study.endpoint_rules.min_events} events, and as many non-events."


def _profile(study: ProfileStudy) -> Iterator[str]:
    controls = _all(["the release", "missing values", "age", "sex", *study.controls])
    yield (
        f"An autoencoder of {_all(study.inputs)}, with at most {study.latent} dimensions, was "
        "trained without labels. Probes were logistic regressions, fitted on the training people "
        "and scored on a hold-out. Clusters were reported only if they were separate, stable under "
        f"the bootstrap, stronger than in permuted data, and did not follow {controls}."
    )
