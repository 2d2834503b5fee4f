"""Whether the classes can be told apart."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import counted, estimate, in_full, listed, named
from biobank_assets.studies.classify.figures import ACCURACY, FIGURES
from biobank_assets.studies.classify.settings import ClassifyStudy

_WORDS = {
    "ensemble": "Ensemble (default)",
    "xgboost": "XGBoost",
    "hist_gradient_boosting": "Histogram gradient boosting",
}


def finding(results: PublishedResults, study: str) -> Finding | None:
    rows = results.rows(
        """
        SELECT model, panel, taxa, kappa, kappa_ci_low AS ci_low, kappa_ci_high AS ci_high, accuracy
        FROM classify.metrics
        WHERE study = $study AND split = 'mean' AND kappa IS NOT NULL ORDER BY model
        """,
        study,
    )
    models = {(row["model"], row["panel"]): row for row in rows}
    if (default := models.get(("ensemble", "all"))) is None:
        return None
    verdict = "can be told apart" if (default["ci_low"] or 0) > 0 else "were not told apart"
    details = [
        f"The default model gives {default['accuracy']:.0%} of held-out samples the right class."
    ]
    if others := [r for r in rows if r["model"] != "ensemble" and r["panel"] == "all"]:
        kappas = listed(f"{row['kappa']:.2f} ({named(row['model'])})" for row in others)
        details.append(f"The published comparators reach a kappa of {kappas}.")
    if reduced := models.get(("ensemble", "reduced")):
        details.append(
            f"A reduced panel of about {reduced['taxa']:.0f} inputs reaches "
            f"{estimate(reduced, 'kappa')}."
        )
    details += [
        f"On {counted(row['groups'], 'group')} left out of training, the median kappa is "
        f"{row['kappa']:.2f}."
        for row in results.rows(
            """
            SELECT count(kappa) AS groups, median(kappa) AS kappa FROM classify.left_out
            WHERE study = $study AND model = 'ensemble' HAVING groups > 0
            """,
            study,
        )
    ]
    return Finding(
        f"The classes {verdict} beyond chance: kappa {estimate(default, 'kappa')}.",
        details,
        "A class is an association at the time of the sample, not a future risk.",
    )


def _methods(results: PublishedResults, name: str, study: ClassifyStudy) -> Iterator[str]:
    classes = [f"{name} ({in_full(values)})" for name, values in (study.classes or {}).items()]
    comparators = f", beside {listed(map(named, study.comparators))}" if study.comparators else ""
    grouped = f", grouped as {in_full(classes)}," if classes else ""
    yield (
        f"The label {named(study.label)}{grouped} was predicted by a calibrated "
        f"ensemble{comparators}. Models "
        f"were judged on {counted(study.splits, 'random 80/20 split')} of the people, stratified "
        "by class, with bootstrap intervals."
    )
    for row in results.rows("FROM classify.metrics WHERE study = $study LIMIT 1", name):
        if weight := row.get("weight"):
            yield f"The calibration and the held-out figures used the sampling weight {weight}."
    if study.leave_out:
        yield f"Each value of {study.leave_out} was also held out in turn."


SECTION = Section(FIGURES, finding, _methods, key_figures=(ACCURACY,), words=_WORDS)
