"""Which risks the data support, and how good they are."""

from collections.abc import Iterator

from biobank_assets.report.methods import endpoint_methods
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import estimate, in_full, named, out_of, percent
from biobank_assets.studies.risk.figures import DISCRIMINATION, FIGURES
from biobank_assets.studies.risk.settings import RiskStudy

_MOST_OUTCOMES = 5
_PEOPLE = "FROM meta.analyses WHERE study = $study"
_WORDS = {
    "selected": "The selected model",
    "cox": "Cox model",
    "lightgbm": "Boosted trees",
    "temporal": "With earlier visits",
    "temporal_reversed": "With visits reversed",
}


def finding(results: PublishedResults, study: str) -> Finding | None:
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
    outcomes = out_of(ranked, len({row["disease"] for row in rows}), "outcome")
    return Finding(f"Risk is predicted beyond chance for {outcomes}.", details)


def _describe(row: Row) -> str:
    slope = row["calibration_slope"]
    return (
        f"For {named(row['disease'])} at {row['horizon_years']:g} years, the held-out AUROC is "
        f"{estimate(row, 'auroc')}; the predicted risk averages {percent(row['expected'])}, "
        f"against {percent(row['observed'])} observed"
        + ("." if slope is None else f", with a calibration slope of {slope:.2f}.")
    )


def _methods(results: PublishedResults, name: str, study: RiskStudy) -> Iterator[str]:
    if any(not part["competing"] for part in results.rows(_PEOPLE, name)):
        yield "No event competed, so risks are as if nobody died first."
    used = results.rows("FROM survival.horizons WHERE study = $study LIMIT 1", name)
    weight = used[0].get("weight") if used else None
    weighted = f"with the sampling weight {weight}" if weight else "without survey weights"
    yield (
        f"Absolute risk within {in_full([f'{years:g}' for years in study.horizons])} years was "
        "estimated by cause-specific hazards. The model was chosen on training rows, by "
        "calibration first, and "
        f"judged by five-fold cross-fitting, {weighted}. Censoring weights were Kaplan-Meier "
        "estimates, within strata of predicted risk where censoring depended on it (p < 0.01)."
    )
    yield from endpoint_methods(study, results)
    yield f"A horizon needed {study.endpoint_rules.min_events} events, and as many non-events."


SECTION = Section(FIGURES, finding, _methods, key_figures=(DISCRIMINATION,), words=_WORDS)
