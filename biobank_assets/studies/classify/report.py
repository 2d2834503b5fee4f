"""Whether the classes can be told apart."""

from collections.abc import Iterator

from biobank_assets.report.methods import definitions, model_method
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Finding, Score, Section
from biobank_assets.report.wording import counted, estimate, in_full, listed, named, named_model
from biobank_assets.studies.classify.figures import ACCURACY, FIGURES

_WORDS = {
    "ensemble": "ensemble (default)",
    "xgboost": "XGBoost",
    "hist_gradient_boosting": "histogram gradient boosting",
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
    verdict = "are told apart" if (default["ci_low"] or 0) > 0 else "are not told apart"
    details = [
        f"The default model gives {default['accuracy']:.0%} of held-out samples the right class."
    ]
    if others := [r for r in rows if r["model"] != "ensemble" and r["panel"] == "all"]:
        kappas = listed(f"{row['kappa']:.2f} ({named_model(row['model'])})" for row in others)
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


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    merged = {row["name"]: row["members"] for row in definitions(results, name, "merged")}
    for row in definitions(results, name, "label"):
        classes = (
            named_model(each) + (f" ({in_full(map(named_model, own))})" if own != [each] else "")
            for each in row["members"]
            for own in [merged.get(each, [each])]
        )
        yield f"The label was {named(row['name'])}, with the classes {in_full(classes)}."
    yield from model_method(results, name)
    for row in results.rows(
        """
        SELECT count(DISTINCT split) AS splits, any_value(weight) AS weight,
            list(DISTINCT model ORDER BY model) FILTER (model <> 'ensemble') AS others,
            bool_or(panel = 'reduced') AS has_panel
        FROM classify.metrics WHERE study = $study AND split <> 'mean' HAVING splits > 0
        """,
        name,
    ):
        if row["others"]:
            yield f"The model was compared with {listed(map(named_model, row['others']))}."
        yield (
            f"Accuracy was judged on {counted(row['splits'], 'random 80/20 split')} of the people, "
            "stratified by class, with bootstrap intervals."
        )
        if row["has_panel"]:
            yield "A reduced panel of taxa was chosen on the training people of each split."
        if weight := row["weight"]:
            yield f"The calibration and the held-out figures were weighted by {named(weight)}."
    if results.rows("FROM classify.left_out WHERE study = $study AND kappa NOT NULL", name):
        for row in definitions(results, name, "left_out"):
            yield f"Each value of {named(row['name'])} was also held out in turn."
    if results.rows("FROM classify.abundance WHERE study = $study LIMIT 1", name):
        yield (
            "A taxon was said to differ between classes if it changed over twofold, with q < 0.01 "
            "by both edgeR's likelihood ratio test and a rank test, in one sample of each person."
        )


SECTION = Section(
    FIGURES,
    finding,
    _methods,
    key_figures=(ACCURACY,),
    words=_WORDS,
    scores=(
        Score(r"probability_(.+)", lambda m: f"probability of {named_model(m[1])}", True),
        Score("predicted_class", lambda _: "predicted class"),
    ),
)
