"""What a scan found, and how, in words."""

from collections.abc import Iterator

from biobank_assets.report.methods import endpoint_methods
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import counted, in_full, named, out_of
from biobank_assets.settings.study import Study
from biobank_assets.survival.methods import account_methods
from biobank_assets.survival.settings import ScanSettings


def arms(results: PublishedResults, study: str) -> Iterator[str]:
    """A sentence for each pair of arms, the sterner baselines first; or else for each arm."""
    pairs = results.rows(
        """
        SELECT arm, baseline, count(*) AS diseases, median(delta) AS median,
            count(*) FILTER (q_value < 0.05 AND delta > 0) AS better,
            count(*) FILTER (q_value < 0.05 AND delta < 0) AS worse
        FROM survival.comparisons
        WHERE study = $study AND metric = 'c_index' AND delta IS NOT NULL
        GROUP BY arm, baseline
        ORDER BY baseline = 'covariates', better DESC, median DESC, arm, baseline
        """,
        study,
    )
    for row in pairs:
        worse = f", and worse for {row['worse']:,}" if row["worse"] else ""
        yield (
            f"The arm {named(row['arm'])} predicts better than {named(row['baseline'])} for "
            f"{out_of(row['better'], row['diseases'], 'disease')}{worse}, at q < 0.05. "
            f"The median difference in C is {row['median']:+z.3f}."
        )
    alone = """
        SELECT arm, count(*) AS diseases, median(c_index) AS median FROM survival.metrics
        WHERE study = $study AND c_index IS NOT NULL GROUP BY arm ORDER BY arm
        """
    for row in [] if pairs else results.rows(alone, study):
        yield (
            f"The arm {named(row['arm'])} has a median held-out C of {row['median']:.3f} over "
            f"{counted(row['diseases'], 'disease')}."
        )


_EVALUATIONS = {
    "cross_fit": "under five-fold cross-fitting",
    "holdout": "on a held-out fifth of the people",
}


def scan_methods(
    results: PublishedResults, name: str, study: Study, *, always_has_endpoints: bool = False
) -> Iterator[str]:
    """Says only what was run: a cohort without outcomes has no scan."""
    evaluations = results.rows(
        "SELECT DISTINCT evaluation FROM survival.metrics WHERE study = $study ORDER BY 1", name
    )
    ratios = results.rows("FROM survival.associations WHERE study = $study LIMIT 1", name)
    if evaluations or ratios or always_has_endpoints:
        yield from endpoint_methods(study, results)
        yield f"An outcome needed {counted(study.endpoint_rules.min_events, 'event')}."
    if evaluations:
        assert isinstance(study, ScanSettings)
        how = " or ".join(_EVALUATIONS[row["evaluation"]] for row in evaluations)
        yield (
            "Each arm was a Cox model with a mixture of ridge and spike-and-slab shrinkage, tuned "
            "by empirical Bayes on its training rows. It was judged by "
            f"Harrell's C {how}. Intervals of C and of its paired "
            f"differences came from {study.replicates:,} bootstrap replicates, widened for the "
            "variation between training samples, and p-values were adjusted across diseases by "
            "the Benjamini-Hochberg method."
        )
    yield from _signature_methods(results, name)
    yield from account_methods(results, name)


def _signature_methods(results: PublishedResults, name: str) -> Iterator[str]:
    sizes = "SELECT DISTINCT size FROM survival.signatures WHERE study = $study ORDER BY 1"
    if rows := results.rows(sizes, name):
        yield (
            f"Signatures of {in_full([str(row['size']) for row in rows])} analytes were chosen "
            "within each training fold, by forward selection against the linear predictor of the "
            "whole panel's model (projection predictive selection)."
        )
