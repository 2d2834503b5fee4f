"""Which risks the data support, and how good they are."""

import re
from collections.abc import Iterator

from biobank_assets.report.methods import parts, recorded
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Score, Section
from biobank_assets.report.wording import (
    estimate,
    in_full,
    in_years,
    listed,
    named,
    named_outcome,
    out_of,
    percent,
)
from biobank_assets.studies.risk.figures import DISCRIMINATION, FIGURES
from biobank_assets.studies.risk.tables import BASELINE

_MOST_OUTCOMES = 5
_CANDIDATES = {
    "cox": "a Cox model",
    "lightgbm": "boosted trees",
    "temporal": "boosted trees that also read earlier visits",
}
_WORDS = {
    "selected": "the selected model",
    "cox": "Cox model",
    "lightgbm": "boosted trees",
    "temporal": "trees with earlier visits",
    "temporal_reversed": "trees with visits reversed",
    "baseline": "the baseline",
    "published": "the published risk",
    "treat_all": "treating everyone",
    "auroc": "AUROC",
    "brier": "Brier score",
    "net_benefit": "net benefit",
    "event_nri": "cases moved up, net",
    "non_event_nri": "others moved down, net",
    "nri": "net reclassification",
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
    details[1:1] = _against_what_is_in_use(results, study)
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
        f"For {named_outcome(row['disease'])} at {in_years(row['horizon_years'])}, the held-out "
        f"AUROC is {estimate(row, 'auroc')}; the predicted risk averages "
        f"{percent(row['expected'])}, against {percent(row['observed'])} observed"
        + ("." if slope is None else f", with a calibration slope of {slope:.2f}.")
    )


def _against_what_is_in_use(results: PublishedResults, study: str) -> Iterator[str]:
    """For the baseline and the published risk, each where it has the most events."""
    rivals = results.rows(
        """
        SELECT disease, horizon_years, model, score, auroc FROM survival.horizons
        WHERE study = $study AND model IN ('baseline', 'published') AND auroc IS NOT NULL
        QUALIFY 1 = row_number() OVER (
            PARTITION BY model ORDER BY events DESC, disease, horizon_years
        )
        ORDER BY model
        """,
        study,
    )
    gains = results.rows(
        """
        FROM risk.comparisons WHERE study = $study AND model = 'selected' AND delta IS NOT NULL
        ORDER BY threshold
        """,
        study,
    )
    for rival in rivals:
        key = rival["model"], rival["disease"], rival["horizon_years"]
        own = [
            row for row in gains if (row["baseline"], row["disease"], row["horizon_years"]) == key
        ]
        columns = listed(map(named, (rival["score"] or "").split(", ")))
        what = (
            f"a Cox model of {columns}" if rival["model"] == BASELINE else f"{columns} as published"
        )
        for row in (row for row in own if row["metric"] == "auroc"):
            yield (
                f"Against {what}, whose AUROC for {named_outcome(rival['disease'])} at "
                f"{in_years(rival['horizon_years'])} is {rival['auroc']:.3f}, the model's "
                f"AUROC differs by {estimate(row, 'delta', '+z.3f')}.{_benefits(own)}"
            )


def _benefits(gains: list[Row]) -> str:
    parts = [
        f"{estimate(_per_1000(row), 'delta', '+z.1f')} "
        f"at a threshold of {100 * row['threshold']:g}%"
        for row in gains
        if row["metric"] == "net_benefit" and row["threshold"]
    ]
    return f" Net benefit per 1,000 people differs by {listed(parts)}." if parts else ""


def _per_1000(row: Row) -> Row:
    return {name: row[name] and 1000 * row[name] for name in ("delta", "ci_low", "ci_high")}


def _decision_methods(results: PublishedResults, name: str) -> Iterator[str]:
    for row in results.rows(
        """
        SELECT DISTINCT model, score FROM survival.horizons
        WHERE study = $study AND score IS NOT NULL AND model IN ('baseline', 'published')
        ORDER BY ALL
        """,
        name,
    ):
        columns = in_full([named(column) for column in row["score"].split(", ")])
        if row["model"] == BASELINE:
            yield f"The baseline was a Cox model of {columns}, fitted on the same people and folds."
        else:
            yield f"The published risk {columns} was judged without recalibration."
    if stated := results.rows(
        """
        SELECT DISTINCT threshold FROM risk.comparisons
        WHERE study = $study AND metric = 'net_benefit' AND threshold IS NOT NULL ORDER BY 1
        """,
        name,
    ):
        thresholds = in_full([f"{100 * row['threshold']:g}%" for row in stated])
        yield (
            "Net benefit used the Aalen-Johansen risk of those at or above each threshold. Models "
            f"were compared by it at {thresholds}, and by net reclassification across those "
            "thresholds, with censoring weights."
        )


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    for part in parts(results, name).values():
        if not part["competing"] and len(part["deaths"] or ()) < len(part["outcomes"]):
            yield "No event competed, so risks are as if nobody died first."
    yield from (
        f"A horizon needed at least {events} events, and as many non-events."
        for events in recorded(results, name, "min_events")
    )
    rows = results.rows(
        """
        SELECT DISTINCT horizon_years, model, weight FROM survival.horizons
        WHERE study = $study AND auroc IS NOT NULL ORDER BY ALL
        """,
        name,
    )
    if not rows:
        return
    years = in_years(*dict.fromkeys(row["horizon_years"] for row in rows))
    fitted = [text for model, text in _CANDIDATES.items() if any(r["model"] == model for r in rows)]
    weight = rows[0]["weight"]
    weighted = f"weighted by {named(weight)}" if weight else "without weights"
    yield (
        f"Absolute risk within {years} was estimated from "
        f"cause-specific hazards{f', by {in_full(fitted)}' * bool(fitted)}. One model was selected "
        "on the training people, by calibration and then by the Brier score, and judged by "
        f"five-fold cross-fitting, {weighted}. Censoring weights were Kaplan-Meier estimates, "
        "within strata of predicted risk where censoring depended on it (p < 0.01)."
    )
    yield from _decision_methods(results, name)


def _within(match: re.Match[str]) -> str:
    return f"risk of {named_outcome(match[1])} within {in_years(float(match[2]))}"


SECTION = Section(
    FIGURES,
    finding,
    _methods,
    key_figures=(DISCRIMINATION,),
    words=_WORDS,
    scores=(Score(r"(.+)_risk_([\d.]+)y", _within, is_probability=True),),
)
