"""A transfer's hazard ratios, in figures and in words."""

from collections.abc import Iterator

from biobank_assets.report.charts import BLUE, GREY, INK, ORANGE, dots
from biobank_assets.report.figure import Figure
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.wording import counted, estimate, in_full, named, named_outcome
from biobank_assets.survival.figures import EVIDENCE

_ANALYTE = "analyte || if(scale = 'log', ' (log)', '')"
_CORRECTED = "survival.associations WHERE study = $study AND origin = 'corrected'"

_CORRECTED_RATIOS = Figure(
    "Corrected hazard ratios",
    "Per SD of each measured analyte, adjusted for the covariates, with 95% intervals. The "
    "corrected ratio also draws on everyone's imputed values, which can narrow its interval but do "
    "not bias it. They are associations, not causes. The smallest p-values come first.",
    f"""
    SELECT disease, {_ANALYTE} AS analyte, origin, hazard_ratio, ci_low, ci_high, q_value, events
    FROM survival.associations AS ratios
    WHERE study = $study AND status = 'ok' AND origin IN ('corrected', 'measured')
    QUALIFY bool_or(origin = 'corrected') OVER (PARTITION BY disease, ratios.analyte)
    ORDER BY min(p_value) FILTER (origin = 'corrected') OVER (PARTITION BY disease, ratios.analyte),
        disease, analyte, origin
    """,
    lambda: dots(
        "analyte", "hazard_ratio", "Hazard ratio per SD", color="origin", reference=1, is_log=True,
        colors={"corrected": BLUE, "measured": GREY},
    ),
    choose=("disease",),
    along="analyte",
    most=20,
)  # fmt: skip
_WORTH = Figure(
    "What the imputed values are worth",
    "The assays that would give a corrected ratio's precision, over those that were made. At 1, "
    "the imputed values add nothing.",
    f"""
    SELECT disease, {_ANALYTE} AS analyte, effective_n / measured_n AS worth,
        measured_n AS assays, round(effective_n)::BIGINT AS effective_n
    FROM {_CORRECTED} AND status = 'ok'
    ORDER BY max(measured_events) OVER (PARTITION BY disease) DESC, disease, worth DESC, analyte
    """,
    lambda: dots("analyte", "worth", "Effective assays per assay", reference=1, has_interval=False),
    choose=("disease",),
    along="analyte",
    most=20,
)
_IMPUTED_RATIOS = Figure(
    "Hazard ratios: measured, imputed and shuffled",
    "Per SD of each analyte, adjusted for the covariates, with 95% intervals. An imputed ratio "
    "describes the inputs that the analyte was imputed from, and never supports a finding alone: "
    "values learnt from mismatched pairs (shuffled) are often as “significant”. Analytes are in "
    "order of their measured evidence.",
    f"""
    SELECT disease, {_ANALYTE} AS analyte, origin, hazard_ratio, ci_low, ci_high, q_value, events
    FROM survival.associations
    WHERE study = $study AND status = 'ok' AND origin <> 'corrected'
    ORDER BY
        min(p_value) FILTER (origin = 'measured') OVER (PARTITION BY disease, analyte),
        min(p_value) FILTER (origin = 'imputed') OVER (PARTITION BY disease, analyte),
        disease, analyte, origin <> 'measured', origin
    """,
    lambda: dots(
        "analyte", "hazard_ratio", "Hazard ratio per SD", color="origin", reference=1, is_log=True,
        colors={"measured": INK, "imputed": ORANGE, "shuffled": GREY},
    ),
    choose=("disease",),
    along="analyte",
    most=20,
)  # fmt: skip

LEADING = (_CORRECTED_RATIOS, _WORTH)
FIGURES = (_IMPUTED_RATIOS, EVIDENCE)


def summary(results: PublishedResults, study: str) -> tuple[str | None, list[str]]:
    """A headline, if there is any corrected ratio, and the sentences behind it."""
    details = [*_selection(results, study), *_withheld(results, study)]
    for row in results.rows(
        f"""
        SELECT count(*) AS ratios, count(*) FILTER (q_value < 0.05) AS found,
            count(DISTINCT analyte) FILTER (q_value < 0.05) AS analytes,
            count(DISTINCT disease) FILTER (q_value < 0.05) AS diseases,
            median(effective_n / measured_n) AS median, max(effective_n / measured_n) AS most
        FROM {_CORRECTED} AND status = 'ok' HAVING median IS NOT NULL
        """,
        study,
    ):
        worth = (
            f"With everyone's imputed values, each assay is worth {row['median']:.2f} assays at "
            f"the median, and at most {row['most']:.2f}."
        )
        return _headline(row), [*_strongest(results, study), worth, *details]
    return None, details


def _headline(row: Row) -> str:
    ratios = counted(row["ratios"], "corrected hazard ratio")
    if not row["found"]:
        return f"No analyte is shown to be associated with an outcome ({ratios})."
    return (
        f"{counted(row['analytes'], 'analyte is', 'analytes are')} associated with "
        f"{counted(row['diseases'], 'outcome')} (q < 0.05 for {row['found']:,} of {ratios})."
    )


def _strongest(results: PublishedResults, study: str) -> Iterator[str]:
    order = "p_value, abs(ln(hazard_ratio)) DESC, disease, analyte"
    for row in results.rows(
        f"FROM {_CORRECTED} AND q_value < 0.05 ORDER BY {order} LIMIT 1", study
    ):
        unit = "SD of its logarithm" if row["scale"] == "log" else "SD"
        yield (
            f"The clearest association is of {named(row['analyte'])} with "
            f"{named_outcome(row['disease'])}: a "
            f"corrected hazard ratio of {estimate(row, 'hazard_ratio')} per {unit}, from "
            f"{row['measured_n']:,} measured people of {row['n']:,}."
        )


def _selection(results: PublishedResults, study: str) -> Iterator[str]:
    reweighted = f"{_CORRECTED} AND status = 'ok' AND selected_by IS NOT NULL"
    for row in results.rows(
        f"SELECT count(DISTINCT analyte) AS n FROM {reweighted} HAVING n > 0", study
    ):
        yield (
            f"For {counted(row['n'], 'analyte')}, the corrected ratio reweights the measured "
            "people to match everyone, and the measured one does not."
        )


def _withheld(results: PublishedResults, study: str) -> Iterator[str]:
    for row in results.rows(
        f"""
        SELECT regexp_replace(status, ': \\d.*', '') AS reason, count(*) AS pairs
        FROM {_CORRECTED} AND status NOT IN ('ok', 'suppressed')
        GROUP BY reason ORDER BY pairs DESC, reason LIMIT 3
        """,
        study,
    ):
        pairs = counted(row["pairs"], "pair")
        yield f"No corrected ratio is given for {pairs} of analyte and outcome ({row['reason']})."


def methods(results: PublishedResults, study: str) -> Iterator[str]:
    accounts = results.rows(
        f"""
        SELECT DISTINCT selected_by, left_out, weight FROM {_CORRECTED} AND status = 'ok'
        ORDER BY ALL
        """,
        study,
    )
    if not accounts:
        return
    yield (
        "Measured ratios were corrected by the difference between the ratios of the imputed "
        "values in the measured people and in everyone, with the multiplier that minimised the "
        "variance (prediction-powered inference). Nobody was imputed by a model that had seen "
        "them. Errors of measured and corrected ratios came from leverage-adjusted influence "
        "functions, with Satterthwaite's degrees of freedom."
    )

    def all_of(column: str, separator: str) -> list[str]:
        parts = (part for row in accounts if row[column] for part in row[column].split(separator))
        return list(dict.fromkeys(parts))

    def for_some(column: str) -> str:
        return "" if len({row[column] for row in accounts}) == 1 else ", for some analytes"

    if selectors := all_of("selected_by", ", "):
        yield (
            f"The measured people were reweighted to match everyone in "
            f"{in_full(map(named, selectors))}{for_some('selected_by')}."
        )
    else:
        weighted = ", under their weights," if all_of("weight", ", ") else ""
        yield (
            f"The measured people{weighted} did not differ detectably from everyone in the "
            "covariates or outcomes (p > 0.01, Bonferroni)."
        )
    if groups := all_of("left_out", "; "):
        yield (
            "Groups in which an analyte was hardly measured were left out of its corrected ratios"
            f"{for_some('left_out')}: {in_full(map(named, groups))}."
        )
