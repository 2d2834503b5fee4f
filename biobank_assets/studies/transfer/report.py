"""Whether an imputed panel helps, and how well it is imputed."""

from collections.abc import Iterator
from dataclasses import replace

from biobank_assets.cohort.tables import TRAINED
from biobank_assets.report.methods import enumerated, parts, releases
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Score, Section
from biobank_assets.report.wording import (
    counted,
    estimate,
    in_full,
    listed,
    named_model,
    named_outcome,
    out_of,
)
from biobank_assets.studies.transfer import ratio_report as ratios
from biobank_assets.studies.transfer.alignment import figures as alignment
from biobank_assets.studies.transfer.explaining import figures as explaining
from biobank_assets.studies.transfer.figures import ACCURACY, FIGURES
from biobank_assets.studies.transfer.genetics import methods as genetics
from biobank_assets.studies.transfer.settings import LIGHTGBM_METHODS
from biobank_assets.studies.transfer.tables import SCORES
from biobank_assets.studies.transfer.target_accuracy import TargetAccuracy
from biobank_assets.studies.transfer.verdict_figures import GAINS, OF_TRANSFERS
from biobank_assets.survival.figures import C_BY_ARM
from biobank_assets.survival.report import scan_methods

_KEEPS_ORDER = 0.3
_MEANINGS = {
    "improves": "The panel beats the inputs and all three controls for {diseases}.",
    "explained by non-linearity": "The panel beats the inputs for {diseases}, by up to {gain:.2g} "
    "in C, but a control gains at least half as much, so the gain cannot be credited to the assay.",
    "worse": "The panel does worse for {diseases}.",
    "no gain": "The panel brings no gain for {diseases}: a gain of 0.005 in C is ruled out.",
    "inconclusive": "The panel is inconclusive for {diseases}.",
}


def finding(results: PublishedResults, study: str) -> Finding | None:
    """A failure in the target comes before all else, since the rest is about wrong values."""
    found, in_target = _finding(results, study), _in_target(results, study)
    if found is None or in_target is None:
        return found
    if in_target.has_failed:
        details = [f"In the source: {line}" for line in _accuracy(results, study)]
        if (in_target.correlation or 0) >= _KEEPS_ORDER:
            details.insert(
                0,
                f"The values keep their order (median correlation {in_target.correlation:.2f}), "
                "so the two assays may differ in their calibration.",
            )
        rest = (s for s in (found.headline, *found.details) if s not in _accuracy(results, study))
        return Finding(in_target.sentence, [*details, *rest], found.caveat)
    at = 0 if in_target.failed_releases else min(1, len(found.details))
    details = [*found.details[:at], in_target.sentence, *found.details[at:]]
    return Finding(found.headline, details, found.caveat)


def _in_target(results: PublishedResults, name: str) -> TargetAccuracy | None:
    """By the method that gives the imputed table."""
    target = results.project.config.studies[name].cohort_names[-1]
    rows = results.rows("FROM imputation.scores WHERE study = $study AND sex = 'all'", name)
    for model in results.rows("FROM meta.models WHERE study = $study", name):
        found = TargetAccuracy.of(SCORES.from_rows(rows), model["method"], target)
        return found and replace(found, cohort=named_model(target))
    return None


def _finding(results: PublishedResults, study: str) -> Finding | None:
    accuracy = _accuracy(results, study)
    verdicts = results.rows(
        "FROM marts.verdicts WHERE study = $study ORDER BY gain DESC, disease, method", study
    )
    if not verdicts:
        untested = "No survival scan has been run, so whether the panel helps is untested."
        return Finding(accuracy[0], caveat=untested) if accuracy else None
    tested = [row for row in verdicts if row["gain"] is not None]
    details = [*_largest_gain(tested), *accuracy, *_by_method(tested), *_untested(verdicts, tested)]
    headline, caveat = _headline(tested), _hazard_ratios(results, study)
    lead, of_ratios = ratios.summary(results, study)
    if lead is None:
        return Finding(headline, [*details, *of_ratios], caveat)
    return Finding(f"{lead} {headline}", [*of_ratios[:1], *details, *of_ratios[1:]], caveat)


def _diseases(rows: list[Row], verdict: str | None = None) -> list[str]:
    return list(dict.fromkeys(r["disease"] for r in rows if verdict in (None, r["verdict"])))


def _headline(tested: list[Row]) -> str:
    if not tested:
        return "The data cannot say whether the imputed panel helps."
    if improved := _diseases(tested, "improves"):
        diseases = out_of(len(improved), len(_diseases(tested)), "outcome")
        return f"The imputed panel improves the prediction of {diseases}."
    total = counted(len(_diseases(tested)), "outcome")
    if unsure := _diseases(tested, "inconclusive"):
        return f"No gain was shown: {total} tested, {len(unsure):,} of them inconclusive."
    return f"No gain from the imputed panel itself: {total} tested."


def _largest_gain(tested: list[Row]) -> Iterator[str]:
    if best := next((row for row in tested if row["verdict"] == "improves"), None):
        share, style = best["share_recovered"], ".3f" if best["gain"] >= 0.01 else ".4f"
        yield (
            f"The largest gain is for {named_outcome(best['disease'])}, with "
            f"{named_model(best['method'])}: C rises from {best['c_index_inputs']:{style}} to "
            f"{best['c_index_imputed']:{style}}, by {estimate(best, 'gain', style)}."
            + ("" if share is None else f" It recovers {share:.0%} of the real assay's gain.")
        )


def _by_method(tested: list[Row]) -> Iterator[str]:
    """A sentence for each verdict, or with several methods, for each method."""
    methods = sorted({row["method"] for row in tested})
    for method in methods:
        own = [row for row in tested if row["method"] == method]
        groups = {v: rows for v in _MEANINGS if (rows := [r for r in own if r["verdict"] == v])}
        if len(methods) > 1:
            tally = (f"“{v}” for {_some(_diseases(rows), 1)}" for v, rows in groups.items())
            yield f"With {named_model(method)}, the verdict is {listed(tally)}."
            continue
        for verdict, rows in groups.items():
            yield _MEANINGS[verdict].format(diseases=_some(_diseases(rows)), gain=rows[0]["gain"])


def _some(diseases: list[str], most: int = 5) -> str:
    if len(diseases) > most:
        return counted(len(diseases), "outcome")
    return listed(map(named_outcome, diseases))


def _untested(verdicts: list[Row], tested: list[Row]) -> Iterator[str]:
    left = set(_diseases(verdicts)) - set(_diseases(tested))
    rare = left & set(_diseases(verdicts, "too few events"))
    if rare:
        yield f"There were too few events to test {_some(sorted(rare))}."
    if left - rare:
        yield f"The models could not be fitted for {_some(sorted(left - rare))}."


def _accuracy(results: PublishedResults, study: str) -> list[str]:
    """One sentence, unless nothing has been scored."""
    methods = results.rows(
        """
        SELECT method, count(*) AS analytes, count(*) FILTER (is_kept) AS kept,
            median(r2) FILTER (is_kept) AS median
        FROM imputation.scores
        WHERE study = $study AND split = 'validation' AND sex = 'all'
        GROUP BY method ORDER BY method
        """,
        study,
    )
    if not methods:
        return []
    first, *others = methods
    analytes = out_of(first["kept"], first["analytes"], "analyte")
    median = f" (median held-out R² {first['median']:.2f})" if first["kept"] else ""
    rest = "".join(
        f"; with {named_model(row['method'])}, {row['kept']:,}"
        + (f" ({row['median']:.2f})" if row["kept"] else "")
        for row in others
    )
    return [f"With {named_model(first['method'])}, {analytes} can be imputed{median}{rest}."]


def _hazard_ratios(results: PublishedResults, study: str) -> str:
    for row in results.rows(
        """
        SELECT count(*) AS ratios, count(*) FILTER (imputed_q_value < 0.05) AS imputed,
            count(*) FILTER (is_shuffled_significant) AS shuffled
        FROM marts.hazard_ratios WHERE study = $study AND imputed_ratio IS NOT NULL
        HAVING ratios > 0
        """,
        study,
    ):
        return (
            f"Imputed hazard ratios never support a finding alone: {row['imputed']:,} of "
            f"{row['ratios']:,} have q < 0.05, against {row['shuffled']:,} when the panel is "
            "learnt from mismatched pairs."
        )
    return ""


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

_WORDS = {
    "lightgbm": "LightGBM",
    "lightgbm_by_sex": "LightGBM by sex",
    "ridge": "ridge",
    "cca": "CCA",
    "mlp": "MLP",
    "transformer": "transformer",
    "fedcoder": "FedCoder",
    "clip": "CLIP",
    "auto": "the best method",
    "covariates": "covariates",
    "inputs": "inputs",
    "imputed": "imputed panel",
    "inputs_imputed": "inputs and imputed panel",
    "inputs_measured": "inputs and measured panel",
    "inputs_splines": "splines of the inputs",
    "inputs_interactions": "interactions of the inputs",
    "inputs_shuffled": "inputs and shuffled panel",
    "panel_advantaged": "outcomes that the assay predicts better",
    "remaining": "other outcomes",
    "validation": "validation",
    "target": "target",
    "paired": "paired",
}


def _of_learning(results: PublishedResults, name: str) -> Iterator[str]:
    scores = results.rows(
        """
        SELECT DISTINCT method, analyte, scale FROM imputation.scores
        WHERE study = $study AND sex = 'all' ORDER BY ALL
        """,
        name,
    )
    models = results.rows("FROM meta.models WHERE study = $study", name)
    methods = list(dict.fromkeys(row["method"] for row in [*models, *scores]))
    if not methods:
        return
    how = in_full(
        _METHODS[each] + f" ({named_model(each)})" * (each not in _METHODS[each].split())
        for each in methods
    )
    analytes = {row["analyte"]: row["scale"] for row in scores}
    if analytes:
        yield enumerated(list(analytes), "analyte")
    is_from_file = results.project.config.studies[name].model_file
    if models and is_from_file and TRAINED not in parts(results, name):
        yield (
            f"The panel was learnt elsewhere, from {models[0]['training_rows']:,} samples of "
            f"{named_model(models[0]['cohort'])}, by {how}. That model was applied unchanged."
        )
        return
    yield f"The panel was learnt from the inputs by {how}."
    if analytes:
        logged = sum(scale == "log" for scale in analytes.values())
        scale = f"the log scale ({logged:,} that were skewed) or else the linear scale"
        scale = {0: "the linear scale", len(analytes): "the log scale"}.get(logged, scale)
        nulls = " against models of shuffled labels" * bool({*methods} & {*LIGHTGBM_METHODS})
        some = " for LightGBM" * bool(nulls and {*methods} - {*LIGHTGBM_METHODS})
        yield (
            f"Analytes were modelled on {scale}. One was kept if its held-out R² was above zero, "
            f"with q < 0.05 for its rank correlation{nulls}{some}."
        )


def _of_testing(results: PublishedResults, name: str) -> Iterator[str]:
    for row in results.rows(
        """
        SELECT cohort, list(DISTINCT split ORDER BY split) FILTER (split <> 'target') AS releases
        FROM imputation.scores WHERE study = $study AND split <> 'validation' AND r2 IS NOT NULL
        GROUP BY cohort ORDER BY cohort
        """,
        name,
    ):
        which = f" ({releases(row['releases'])})" if row["releases"] else ""
        yield (
            f"Accuracy was also tested in people of {named_model(row['cohort'])}{which} who did "
            "not train the model."
        )


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    yield from _of_learning(results, name)
    yield from _of_testing(results, name)
    yield from scan_methods(results, name)
    yield from ratios.methods(results, name)
    if results.rows("FROM marts.verdicts WHERE study = $study AND gain NOT NULL LIMIT 1", name):
        yield (
            "A panel was said to improve prediction only if, at q < 0.05, it beat the inputs "
            "and three controls: splines of the inputs; those with products of the inputs and "
            "boosted trees, fitted where the panel beat the inputs; and the same method trained on "
            "mismatched pairs."
        )
    yield from genetics.methods(results, name)


def _tally(results: PublishedResults) -> str:
    rows = results.rows(
        "SELECT verdict, count(*) AS n FROM marts.verdicts GROUP BY 1 ORDER BY n DESC, 1"
    )
    counts = ", ".join(f"{row['n']} {row['verdict']}" for row in rows)
    return counts and f"Does the imputed panel help? By study, disease and method: {counts}."


SECTION = Section(
    ratios.LEADING
    + OF_TRANSFERS
    + ratios.FIGURES
    + FIGURES
    + alignment.FIGURES
    + explaining.FIGURES,
    finding,
    _methods,
    key_figures=(
        GAINS,
        C_BY_ARM,
        ACCURACY,
    ),
    aside="“No gain” is a good result: it says that the inputs already hold what the imputed panel "
    "knows. It does not say that the real assay is of no use.",
    tally=_tally,
    words=_WORDS,
    scores=(Score("is_unlike_training", lambda _: "inputs unlike those in training"),),
)
