"""What a scan found, and how, in words."""

from collections.abc import Iterator

from biobank_assets.report.methods import recorded, spanning
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.wording import counted, in_full, named_model, out_of
from biobank_assets.survival.methods import account_methods


def arm(name: str) -> str:
    return f"“{named_model(name)}”"


def arms(results: PublishedResults, study: str) -> Iterator[str]:
    """A sentence for each pair of arms, the sterner baselines first; or else for each arm.

    A signature is not meant to beat its whole panel, so that comparison comes last.
    """
    pairs = results.rows(
        """
        SELECT arm, baseline, count(*) AS diseases, median(delta) AS median,
            count(*) FILTER (q_value < 0.05 AND delta > 0) AS better,
            count(*) FILTER (q_value < 0.05 AND delta < 0) AS worse
        FROM survival.comparisons
        WHERE study = $study AND metric = 'c_index' AND delta IS NOT NULL
        GROUP BY arm, baseline
        ORDER BY starts_with(arm, 'signature_') AND list_contains(list(arm) OVER (), baseline),
            baseline = 'covariates', better DESC, median DESC, arm, baseline
        """,
        study,
    )
    for row in pairs:
        yield (
            f"The arm {arm(row['arm'])} {_compared(row)}, at q < 0.05. "
            f"The {'median ' * (row['diseases'] > 1)}difference in C is {row['median']:+z.3f}."
        )
    alone = """
        SELECT arm, count(*) AS diseases, median(c_index) AS median FROM survival.metrics
        WHERE study = $study AND c_index IS NOT NULL GROUP BY arm ORDER BY arm
        """
    for row in [] if pairs else results.rows(alone, study):
        yield (
            f"The arm {arm(row['arm'])} has a median held-out C of {row['median']:.3f} over "
            f"{counted(row['diseases'], 'outcome')}."
        )


def _compared(pair: Row) -> str:
    baseline, better, worse = arm(pair["baseline"]), pair["better"], pair["worse"]
    if not (better or worse):
        tested = counted(pair["diseases"], "outcome")
        return f"is not shown to differ from {baseline} ({tested} tested)"
    outcomes = out_of(better or worse, pair["diseases"], "outcome")
    also = f", and worse for {worse:,}" * bool(better and worse)
    return f"predicts {'better' if better else 'worse'} than {baseline} for {outcomes}{also}"


_EVALUATIONS = {
    "cross_fit": "under five-fold cross-fitting",
    "holdout": "on a held-out fifth of the people",
}


def scan_methods(results: PublishedResults, name: str, noun: str = "analyte") -> Iterator[str]:
    """Says only what was run. `noun` is what has a hazard ratio."""
    for events in recorded(results, name, "min_events"):
        yield f"An outcome needed at least {events} events."
    if models := results.rows(
        """
        SELECT DISTINCT evaluation, n, events FROM survival.metrics
        WHERE study = $study AND status = 'ok' AND population = 'all' ORDER BY ALL
        """,
        name,
    ):
        how = " or ".join(dict.fromkeys(_EVALUATIONS[row["evaluation"]] for row in models))
        yield (
            f"Each arm was a Cox model, of {spanning(models, 'events')} events in "
            f"{spanning(models, 'n')} people, with a mixture of ridge and spike-and-slab shrinkage "
            "that was tuned by empirical Bayes on the training people. It was judged by Harrell's "
            f"C {how}."
        )
        yield from _interval_methods(results, name)
    yield from _signature_methods(results, name)
    yield from account_methods(results, name, noun)


def _interval_methods(results: PublishedResults, name: str) -> Iterator[str]:
    for replicates in recorded(results, name, "replicates"):
        yield f"Intervals of C came from {replicates:,} bootstrap replicates."
    compared = "FROM survival.comparisons WHERE study = $study AND delta IS NOT NULL LIMIT 1"
    if results.rows(compared, name):
        yield (
            "Arms were compared on the same people, and the intervals of their differences were "
            "widened for the variation between training samples. P-values were adjusted across "
            "outcomes by the Benjamini-Hochberg method."
        )


def _signature_methods(results: PublishedResults, name: str) -> Iterator[str]:
    sizes = "SELECT DISTINCT size FROM survival.signatures WHERE study = $study ORDER BY 1"
    if rows := results.rows(sizes, name):
        yield (
            f"Signatures of {in_full([str(row['size']) for row in rows])} analytes were chosen "
            "within each training fold, by forward selection against the linear predictor of the "
            "whole panel's model (projection predictive selection)."
        )
