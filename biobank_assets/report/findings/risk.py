"""Which risks the data support, and how good they are."""

from biobank_assets.report.findings.finding import Finding
from biobank_assets.report.results import Results, Row
from biobank_assets.report.wording import estimate, named, out_of, percent

_MOST_OUTCOMES = 5


def finding(results: Results, study: str) -> Finding | None:
    rows = results.rows(
        """
        SELECT *, auroc_ci_low AS ci_low, auroc_ci_high AS ci_high FROM survival.horizons
        WHERE study = $study AND model = 'selected' ORDER BY horizon_years, disease
        """,
        study,
    )
    if not rows:
        return None
    supported = [row for row in rows if row["auroc"] is not None]
    if not supported:
        return Finding("The data support no estimate of risk.", [f"Why: {rows[0]['status']}."])
    longest = sorted({r["disease"]: r for r in supported}.values(), key=lambda r: -r["events"])
    ranked = sum((row["ci_low"] or 0) > 0.5 for row in longest)
    details = [_describe(row) for row in longest[:_MOST_OUTCOMES]]
    if withheld := len(rows) - len(supported):
        details.append(
            f"No risk is given for {withheld:,} of the {len(rows):,} pairs of an outcome and a "
            "horizon, which the data cannot support."
        )
    is_enriched = any(row["is_enriched"] for row in rows)
    outcomes = out_of(ranked, len({row["disease"] for row in rows}), "outcome")
    return Finding(
        f"Risk is predicted beyond chance for {outcomes}.",
        details,
        "Cases were oversampled, so these risks describe no population." if is_enriched else "",
    )


def _describe(row: Row) -> str:
    slope = row["calibration_slope"]
    return (
        f"For {named(row['disease'])} at {row['horizon_years']:g} years, the held-out AUROC is "
        f"{estimate(row, 'auroc')}; the predicted risk averages {percent(row['expected'])}, "
        f"against {percent(row['observed'])} observed"
        + ("." if slope is None else f", with a calibration slope of {slope:.2f}.")
    )
