"""Whether an imputed panel helps, and how well it is imputed."""

from collections.abc import Iterator
from typing import cast

from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import (
    counted,
    estimate,
    in_full,
    listed,
    named,
    named_outcome,
    out_of,
)
from biobank_assets.studies.transfer import ratio_report as ratios
from biobank_assets.studies.transfer.alignment import figures as alignment
from biobank_assets.studies.transfer.explaining import figures as explaining
from biobank_assets.studies.transfer.figures import ACCURACY, FIGURES
from biobank_assets.studies.transfer.settings import LIGHTGBM_METHODS, TransferStudy
from biobank_assets.studies.transfer.steps.from_file import with_its_methods
from biobank_assets.studies.transfer.tables import SCORES
from biobank_assets.studies.transfer.target_accuracy import TargetAccuracy
from biobank_assets.studies.transfer.verdict_figures import GAINS, OF_TRANSFERS
from biobank_assets.survival.figures import C_BY_ARM
from biobank_assets.survival.report import scan_methods
from biobank_assets.tables.sentences import without_ids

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
    study = cast(TransferStudy, results.project.config.studies[name])
    study = with_its_methods(results.project, study)
    rows = results.rows("FROM imputation.scores WHERE study = $study AND sex = 'all'", name)
    return TargetAccuracy.of(SCORES.from_rows(rows), study.methods[0], study.target)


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
        diseases = out_of(len(improved), len(_diseases(tested)), "disease")
        return f"The imputed panel improves the prediction of {diseases}."
    total = counted(len(_diseases(tested)), "disease")
    if unsure := _diseases(tested, "inconclusive"):
        return f"No gain was shown: {total} tested, {len(unsure):,} of them inconclusive."
    return f"No gain from the imputed panel itself: {total} tested."


def _largest_gain(tested: list[Row]) -> Iterator[str]:
    if best := next((row for row in tested if row["verdict"] == "improves"), None):
        share, style = best["share_recovered"], ".3f" if best["gain"] >= 0.01 else ".4f"
        yield (
            f"The largest gain is for {named_outcome(best['disease'])}, with "
            f"{named(best['method'])}: C rises from {best['c_index_inputs']:{style}} to "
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
            yield f"With {named(method)}, the verdict is {listed(tally)}."
            continue
        for verdict, rows in groups.items():
            yield _MEANINGS[verdict].format(diseases=_some(_diseases(rows)), gain=rows[0]["gain"])


def _some(diseases: list[str], most: int = 5) -> str:
    if len(diseases) > most:
        return counted(len(diseases), "disease")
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
        f"; with {named(row['method'])}, {row['kept']:,}"
        + (f" ({row['median']:.2f})" if row["kept"] else "")
        for row in others
    )
    return [f"With {named(first['method'])}, {analytes} can be imputed{median}{rest}."]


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
    "ridge": "Ridge",
    "cca": "CCA",
    "mlp": "MLP",
    "transformer": "Transformer",
    "fedcoder": "FedCoder",
    "clip": "CLIP",
    "auto": "Best method",
    "covariates": "Covariates",
    "inputs": "Inputs",
    "imputed": "Imputed panel",
    "inputs_imputed": "Inputs and imputed panel",
    "inputs_measured": "Inputs and measured panel",
    "inputs_splines": "Splines of the inputs",
    "inputs_interactions": "Interactions of the inputs",
    "inputs_shuffled": "Inputs and shuffled panel",
    "panel_advantaged": "panel-advantaged",
}


def _of_file(results: PublishedResults, name: str, study: TransferStudy) -> Iterator[str]:
    methods = with_its_methods(results.project, study).methods
    for row in results.rows("FROM meta.models WHERE study = $study", name):
        yield (
            f"The panel was learnt elsewhere, from {row['training_rows']:,} samples of "
            f"{row['cohort']}, by {in_full([f'{_METHODS[m]} ({m})' for m in methods])}. That model "
            f"({study.model}) was applied unchanged in {study.target}."
        )


def _of_training(study: TransferStudy) -> Iterator[str]:
    releases = f" ({in_full(study.train_releases)})" if study.train_releases else ""
    condition = without_ids(study.training_where or "")
    where = f", among those for whom “{condition}” holds," if condition else ""
    how = in_full([f"{_METHODS[method]} ({named(method)})" for method in study.methods])
    yield (
        f"The panel ({in_full(study.panel)}) was learnt from the inputs ({in_full(study.inputs)}) "
        f"in {study.source}{releases}{where} by {how}, and imputed in {study.target}."
    )
    if study.test_releases:
        tested = in_full(study.test_releases)
        yield f"Accuracy was also tested in {tested}, which did not train it."
    scales = {"auto": "log scale if skewed", "log": "log scale", "linear": "linear scale"}
    tests = dict.fromkeys(
        "against models of shuffled labels" if m in LIGHTGBM_METHODS else "by rank correlation"
        for m in study.methods
    )
    yield (
        f"Analytes were modelled on the {scales[study.scale]}, and kept if their held-out R² was "
        f"above zero with q < 0.05, tested {' or '.join(tests)}."
    )


def _methods(results: PublishedResults, name: str, study: TransferStudy) -> Iterator[str]:
    yield from _of_file(results, name, study) if study.model else _of_training(study)
    yield from scan_methods(results, name, study)
    yield from ratios.methods(results, name)
    if results.rows("FROM survival.metrics WHERE study = $study LIMIT 1", name):
        yield (
            "A panel was said to improve prediction only if, at q < 0.05, it beat the inputs "
            "and three controls: splines of the inputs; those with products of the inputs and "
            "boosted trees, fitted where the panel beat the inputs; and the same method trained on "
            "mismatched pairs."
        )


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
)
