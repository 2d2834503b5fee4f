"""How a frozen model did in another cohort."""

from collections.abc import Iterator
from pathlib import PurePath
from statistics import median

from biobank_assets.report.charts import bars, calibration, dots, lines, titled_by
from biobank_assets.report.figure import Figure
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import (
    counted,
    estimate,
    in_years,
    listed,
    named,
    named_model,
    named_outcome,
)

_MOST_TARGETS = 5
_NOTABLE_SDS = 0.5
_WHAT = """concat_ws(', ', target, arm, printf('%g-year', horizon_years))"""
_RANKING = "CASE metric WHEN 'c_index' THEN 'Harrell''s C' ELSE 'AUROC' END"

_DISCRIMINATION = Figure(
    "Discrimination in this cohort",
    "The frozen model's AUROC or C, with its 95% interval: 0.5 is chance.",
    f"""
    SELECT {_WHAT} AS target, {_RANKING} AS measure, value, ci_low, ci_high, n, events
    FROM validation.metrics
    WHERE study = $study AND metric IN ('auroc', 'c_index') AND value IS NOT NULL
    ORDER BY max(value) OVER (PARTITION BY target) DESC, metrics.target, arm, horizon_years, 2
    """,
    lambda: dots("target", "value", "Discrimination (AUROC or C)", color="measure", reference=0.5),
    along="target",
)
_ACCURACY = Figure(
    "Accuracy by analyte",
    "R² against the measured values, with its 95% interval, as frozen and with a new intercept and "
    "slope. A gap between the two is a difference in calibration, and not in information.",
    """
    WITH own AS (FROM validation.metrics WHERE study = $study AND metric = 'r2' AND value NOT NULL)
    SELECT * EXCLUDE (place) FROM (
        SELECT target AS analyte, 'frozen' AS model, value AS r2, ci_low, ci_high, n, value AS place
        FROM own
        UNION ALL
        SELECT target, 'recalibrated', recalibrated, recalibrated_ci_low, recalibrated_ci_high, n,
            value
        FROM own
    )
    ORDER BY place DESC, analyte, model
    """,
    lambda: dots(
        "analyte", "r2", "R² against measured values", color="model", reference=0, floor=-0.5
    ),
    along="analyte",
    most=20,
)
_CALIBRATION = Figure(
    "Calibration in this cohort",
    "Observed risk, with its 95% interval, in groups by the frozen model's predicted risk. A "
    "calibrated model follows the diagonal.",
    f"""
    SELECT {_WHAT} AS target, predicted, observed, observed_ci_low AS ci_low,
        observed_ci_high AS ci_high, n
    FROM validation.calibration WHERE study = $study AND n NOT NULL
    ORDER BY horizon_years DESC, 1, bin
    """,
    lambda: calibration(has_interval=True),
    choose=("target",),
)
_DECISIONS = Figure(
    "Decision curves in this cohort",
    "Of 1,000 people, the cases who would be treated at a threshold of risk, less those treated in "
    "vain times the threshold's odds. Treating nobody has 0. Negative values are not drawn.",
    f"""
    SELECT {_WHAT} AS target, model, 100 * threshold AS percent, 1000 * net_benefit AS per_1000
    FROM validation.net_benefit WHERE study = $study AND net_benefit >= 0
    ORDER BY horizon_years DESC, 1, model, threshold
    """,
    lambda: lines(
        ("percent", "Risk from which people are treated (%)"),
        ("per_1000", "Net benefit per 1,000 people"),
        color="model",
        reference=0,
    ),
    choose=("target",),
)
_FIGURES = Figure(
    "Frozen and recalibrated",
    "Recalibration fits an intercept and a slope here, without the fold that it is judged on.",
    f"""
    SELECT {_WHAT} AS target, metric, nullif(status, 'ok') AS status, value AS frozen, ci_low,
        ci_high, recalibrated, n
    FROM validation.metrics WHERE study = $study ORDER BY horizon_years, 1, metric
    """,
    most=60,
)
_SUBGROUPS = Figure(
    "By subgroup",
    "The frozen model's R², AUROC or C within each subgroup that is large enough, with its 95% "
    "interval.",
    f"""
    SELECT {_WHAT} AS target, if(metric = 'r2', 'R²', {_RANKING}) AS measure, subgroup AS "group",
        value, ci_low, ci_high, measure AS quantity
    FROM validation.subgroups WHERE study = $study AND metric IN ('r2', 'auroc', 'c_index')
    ORDER BY 1, 2, split_part(subgroup, '=', 1), subgroup <> 'age=under 40', subgroup
    """,
    lambda: titled_by("quantity", dots("group", "value", None)),
    choose=("target", "measure"),
)
_SHIFT = Figure(
    "How the inputs differ from training",
    "The move of each input's median, on the log scale if it is positive.",
    """
    SELECT input, shift_sd, training_median, median FROM validation.inputs
    WHERE study = $study AND shift_sd IS NOT NULL ORDER BY abs(shift_sd) DESC, input
    """,
    lambda: bars("input", "shift_sd", "Shift of the median, in training SDs"),
    along="input",
    most=15,
)


def finding(results: PublishedResults, study: str) -> Finding | None:
    records = results.rows("FROM validation.models WHERE study = $study", study)
    rows = results.rows(
        "FROM validation.metrics WHERE study = $study ORDER BY target, arm, horizon_years", study
    )
    if not (records and rows):
        return None
    record, known = records[0], [row for row in rows if row["value"] is not None]
    if not known:
        return Finding("The data cannot judge the model.", [f"Why: {rows[0]['status']}."])
    if known[0]["metric"] in ("r2", "correlation", "bias", "coverage_90"):
        found = list(_of_analytes(known))
    else:
        found = list(_of_targets(known))
    caveat = "The model was trained on simulated data." * record["is_trained_on_simulated"]
    headline = f"In {named_model(record['cohort'])}, {found[0]}"
    details = [sentence[0].upper() + sentence[1:] for sentence in found[1:]]
    return Finding(headline, [*details, *_of_inputs(results, study)], caveat)


def _of_analytes(known: list[Row]) -> Iterator[str]:
    r2 = [row for row in known if row["metric"] == "r2"]
    if not r2:
        yield "no analyte varies enough to judge the model."
        return
    yield (
        f"the frozen model's median R² is {median(row['value'] for row in r2):.2f}, over "
        f"{counted(len(r2), 'analyte')}."
    )
    clear = sum((row["ci_low"] or 0) > 0 for row in r2)
    yield f"the 95% interval of R² is above zero for {clear:,} of them."
    if again := [row["recalibrated"] for row in r2 if row["recalibrated"] is not None]:
        yield f"with a new intercept and slope, the median is {median(again):.2f}."


def _of_targets(known: list[Row]) -> Iterator[str]:
    """Each target at its longest horizon, those with most events first."""
    figures: dict[tuple[str, str | None, float | None], dict[str, Row]] = {}
    for row in known:
        figures.setdefault((row["target"], row["arm"], row["horizon_years"]), {})[row["metric"]] = (
            row
        )
    longest = {key[:2]: own for key, own in figures.items() if own.keys() & {"auroc", "c_index"}}
    ranked = sorted(longest.values(), key=lambda own: -(_lead(own)["events"] or float("inf")))
    for own in ranked[:_MOST_TARGETS]:
        lead = _lead(own)
        name = named_outcome if lead["metric"] == "c_index" else named
        years = "" if lead["horizon_years"] is None else f" at {in_years(lead['horizon_years'])}"
        what = f"{name(lead['target'])}{years}" + (
            f", by {named_model(lead['arm'])}," if lead["arm"] else ""
        )
        kappa = f", and kappa {estimate(own['kappa'], 'value')}" if "kappa" in own else ""
        measure = "C" if lead["metric"] == "c_index" else "AUROC"
        yield f"the {measure} for {what} is {estimate(lead, 'value')}{kappa}."
        if {"observed_to_expected", "calibration_slope"} <= own.keys():
            yield (
                f"for {what} the ratio of observed to expected cases is "
                f"{estimate(own['observed_to_expected'], 'value')}, and the calibration slope "
                f"{estimate(own['calibration_slope'], 'value')}."
            )


def _lead(figures: dict[str, Row]) -> Row:
    return figures.get("c_index") or figures["auroc"]


def _of_inputs(results: PublishedResults, study: str) -> Iterator[str]:
    rows = results.rows(
        "FROM validation.inputs WHERE study = $study ORDER BY abs(shift_sd) DESC, input", study
    )
    kinds = {
        "The cohort lacks {}, so it was filled in as a gap.": lambda r: r["status"] == "absent",
        "Another unit or coding was suspected for {}, and accepted.": lambda r: (
            r["status"] == "shifted"
        ),
        f"The median is over {_NOTABLE_SDS:g} SD from that in training for {{}}.": lambda r: (
            abs(r["shift_sd"] or 0) > _NOTABLE_SDS
        ),
    }
    for sentence, applies in kinds.items():
        if names := [named(row["input"]) for row in rows if applies(row)]:
            yield sentence.format(listed(names))


_CHECKS = {
    "linkage": "People who trained it were sought by their ids and values",
    "checksums": "A checksum found no run of ten training samples among them",
    "none": "Whether any of them trained it could not be checked",
}


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    metrics = {
        row["metric"]
        for row in results.rows(
            "FROM validation.metrics WHERE study = $study AND value IS NOT NULL", name
        )
    }
    for row in results.rows("FROM validation.models WHERE study = $study AND n IS NOT NULL", name):
        what = f"The score {named(row['model'])} (“{row['summary']}”)"
        if row["summary"] == f"the column {row['model']}":
            what = f"The score {named(row['model'])}"
        if row["trained_on"]:
            trained = f"{row['training_rows']:,} samples of {named_model(row['trained_on'])}"
            what = f"The model “{named_model(PurePath(row['model']).name)}”, trained on {trained},"
        weight = f"weighted by {named(row['weight'])}" if row["weight"] else "without weights"
        yield f"{what} was applied unchanged to {counted(row['n'], 'person', 'people')}, {weight}."
        if row["trained_on"]:
            yield f"{_CHECKS[row['overlap_check']]}."
        if row["left_out"]:
            yield f"Left out were {row['left_out']}."
        if "c_index" in metrics:
            yield "Discrimination was Harrell's C, with an interval from its influence function."
        if resampled := [named_model(m) for m in ("r2", "auroc", "kappa") if m in metrics]:
            yield f"The bootstrap for {listed(resampled)} had {row['replicates']:,} replicates."
        if metrics & {"r2", "brier"}:
            yield "Recalibration fitted an intercept and a slope, by five-fold cross-fitting."


SECTION = Section(
    (_DISCRIMINATION, _ACCURACY, _CALIBRATION, _DECISIONS, _FIGURES, _SUBGROUPS, _SHIFT),
    finding,
    _methods,
    key_figures=(_DISCRIMINATION,),
    words={
        "treat_all": "treating everyone",
        **{name: name for name in ("frozen", "recalibrated", "correlation", "kappa")},
        "r2": "R²",
        "bias": "bias (SDs)",
        "coverage_90": "coverage of 90% intervals",
        "auroc": "AUROC",
        "c_index": "C",
        "log_loss": "log loss",
        "brier": "Brier score",
        "calibration_slope": "calibration slope",
        "observed_to_expected": "observed / expected",
    },
)
