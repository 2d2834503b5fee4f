"""Which arms predict better, and which measurements go with a disease."""

from collections.abc import Iterator

from biobank_assets.report.findings.finding import Finding
from biobank_assets.report.results import Results
from biobank_assets.report.wording import counted, estimate

_MOST_EXPOSURES = 5


def finding(results: Results, study: str) -> Finding | None:
    sentences = [*arms(results, study), *_exposures(results, study), *_analytes(results, study)]
    for row in results.rows(
        """
        SELECT count(DISTINCT disease) AS diseases FROM survival.metrics
        WHERE study = $study AND status <> 'ok' HAVING diseases > 0
        """,
        study,
    ):
        diseases = counted(row["diseases"], "disease")
        sentences.append(f"A model had too few events, or could not be fitted, for {diseases}.")
    return Finding(sentences[0], sentences[1:]) if sentences else None


def arms(results: Results, study: str) -> Iterator[str]:
    """A sentence for each pair of arms, or else for each arm."""
    pairs = results.rows(
        """
        SELECT arm, baseline, count(*) AS diseases, median(delta) AS median,
            count(*) FILTER (q_value < 0.05 AND delta > 0) AS better,
            count(*) FILTER (q_value < 0.05 AND delta < 0) AS worse
        FROM survival.comparisons
        WHERE study = $study AND metric = 'c_index' AND delta IS NOT NULL
        GROUP BY ALL ORDER BY better DESC, median DESC, arm, baseline
        """,
        study,
    )
    for row in pairs:
        worse = f", and worse for {row['worse']:,}" if row["worse"] else ""
        yield (
            f"The arm {row['arm']} predicts better than {row['baseline']} for "
            f"{row['better'] or 'none'} of {counted(row['diseases'], 'disease')}{worse} "
            f"(q < 0.05; median difference in C {row['median']:+.3f})."
        )
    alone = """
        SELECT arm, count(*) AS diseases, median(c_index) AS median FROM survival.metrics
        WHERE study = $study AND c_index IS NOT NULL GROUP BY arm ORDER BY arm
        """
    for row in [] if pairs else results.rows(alone, study):
        yield (
            f"The arm {row['arm']} has a median held-out C of {row['median']:.3f} over "
            f"{counted(row['diseases'], 'disease')}."
        )


def _exposures(results: Results, study: str) -> Iterator[str]:
    """The best-powered outcomes, not the smallest p-values, which would flatter the study."""
    rows = results.rows(
        """
        FROM survival.hazard_ratios
        WHERE study = $study AND hazard_ratio IS NOT NULL AND contrast <> 'per unit'
        QUALIFY row_number() OVER (
            PARTITION BY disease, exposure
            ORDER BY length(adjusted_for) DESC, contrast <> 'per SD', level_n DESC, contrast
        ) = 1
        ORDER BY events DESC, disease, exposure
        """,
        study,
    )
    for row in rows[:_MOST_EXPOSURES]:
        against = f" against {row['reference']}" if row["reference"] else ""
        yield (
            f"For {row['disease']}, the hazard ratio of {row['exposure']} ({row['contrast']}"
            f"{against}) is {estimate(row, 'hazard_ratio')}, under the adjustment "
            f"“{row['adjustment']}”."
        )
    if rows:
        yield (
            f"In all, there are hazard ratios for {counted(len(rows), 'pair')} of an exposure and "
            "an outcome. They are associations, not causes, and are not corrected for their number."
        )


def _analytes(results: Results, study: str) -> Iterator[str]:
    for row in results.rows(
        """
        SELECT count(*) OVER () AS pairs, count(*) FILTER (q_value < 0.05) OVER () AS significant, *
        FROM survival.associations
        WHERE study = $study AND status = 'ok'
        ORDER BY p_value, abs(ln(hazard_ratio)) DESC, disease, analyte LIMIT 1
        """,
        study,
    ):
        yield (
            f"Of {counted(row['pairs'], 'pair')} of a measurement and a disease, "
            f"{row['significant'] or 'none'} showed an association (q < 0.05)."
        )
        if row["significant"]:
            yield (
                f"The strongest evidence is for {row['analyte']} and {row['disease']}: a hazard "
                f"ratio per SD of {estimate(row, 'hazard_ratio')}."
            )
