"""Which arms predict better, and which measurements go with a disease."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from biobank_assets.report.findings.finding import Finding
from biobank_assets.report.results import Results, Row
from biobank_assets.report.wording import counted, estimate, listed, named, out_of

_MOST_EXPOSURES = 5


def finding(results: Results, study: str) -> Finding | None:
    ratios = [*_exposures(results, study), *_analytes(results, study)]
    sentences = [*arms(results, study), *ratios]
    for row in results.rows(
        """
        SELECT count(DISTINCT disease) AS diseases FROM survival.metrics
        WHERE study = $study AND status <> 'ok' HAVING diseases > 0
        """,
        study,
    ):
        diseases = counted(row["diseases"], "disease")
        sentences.append(f"A model had too few events, or could not be fitted, for {diseases}.")
    caveat = "Hazard ratios are associations, not causes." if ratios else ""
    return Finding(sentences[0], sentences[1:], caveat) if sentences else None


def arms(results: Results, study: str) -> Iterator[str]:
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


def _exposures(results: Results, study: str) -> Iterator[str]:
    """The most adjusted ratios of the commonest outcomes. Choosing by p would flatter the study."""
    rows = results.rows(
        """
        FROM survival.hazard_ratios
        WHERE study = $study AND hazard_ratio IS NOT NULL AND contrast <> 'per unit'
        QUALIFY dense_rank() OVER (
            PARTITION BY disease, exposure ORDER BY length(adjusted_for) DESC, adjustment
        ) = 1
        ORDER BY events DESC, disease, exposure, contrast
        """,
        study,
    )
    pairs = [list(own) for _, own in groupby(rows, itemgetter("disease", "exposure"))]
    for own in pairs[:_MOST_EXPOSURES]:
        first = own[0]
        shown = [row for row in own if row["contrast"] == "per SD"] or own
        yield (
            f"For {named(first['disease'])}, the hazard ratio of {named(first['exposure'])} is "
            f"{listed(map(_ratio, shown), 3)}, in the model “{first['adjustment']}”."
        )
    if len(pairs) > 1:
        yield (
            f"In all, {len(pairs):,} pairs of an exposure and an outcome have hazard ratios. "
            "They are not corrected for their number."
        )


def _ratio(row: Row) -> str:
    contrast = row["contrast"]
    if row["reference"] is not None:
        contrast = f"for {contrast} against {row['reference']}"
    return f"{estimate(row, 'hazard_ratio')} {contrast}"


def _analytes(results: Results, study: str) -> Iterator[str]:
    for row in results.rows(
        """
        SELECT count(*) OVER () AS pairs, count(*) FILTER (q_value < 0.05) OVER () AS significant, *
        FROM survival.associations
        WHERE study = $study AND status = 'ok'
        ORDER BY p_value, abs(hazard_ratio - 1) / (hazard_ratio + 1) DESC, disease, analyte LIMIT 1
        """,
        study,
    ):
        yield (
            f"Of {counted(row['pairs'], 'pair')} of a measurement and a disease, "
            f"{row['significant'] or 'none'} showed an association (q < 0.05)."
        )
        if row["significant"]:
            yield (
                f"The strongest evidence is for {named(row['analyte'])} and "
                f"{named(row['disease'])}: a hazard ratio per SD of "
                f"{estimate(row, 'hazard_ratio')}."
            )
