"""A paper's figures, for each kind of model, and the tables behind them."""

from collections.abc import Iterator
from functools import partial

from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.report.charts import (
    GREY,
    RED,
    TOOLTIP,
    WIDTH,
    Chart,
    category,
    dots,
    layer,
    number,
    ratio_axis,
    references,
    scatter,
    titled_by,
)
from biobank_assets.report.figure import UNBRACKETED, Figure

MEASURES = {ODDS_RATIO: "odds ratio", HAZARD_RATIO: "hazard ratio", DIFFERENCE: "difference"}
FULLEST = """(
        SELECT adjustment FROM regression.estimates WHERE study = $study
        ORDER BY len(split(adjusted_for, ', ')) DESC, adjusted_for = '', position LIMIT 1
    )"""
IS_SCAN = "EXISTS (FROM regression.exclusions WHERE study = $study AND exposure IS NULL)"

_CONTRAST = """contrast || if(scale = 'log', ' of its log', '')
            || coalesce(' against ' || reference, '')"""
_IN_ORDER = """(
        SELECT min(position) FROM regression.estimates
        WHERE study = $study AND response = own.response AND exposure = own.exposure
    )"""
_MOST_POINTS = 500


def _curve(
    x: tuple[str, str | None],
    y: tuple[str, str],
    color: str,
    null: float | None,
    step: bool = False,
) -> Chart:
    """Lines in their intervals. Around a `null` of 1, the scale is logarithmic."""
    interpolate = "step-after" if step else "linear"
    scale = {"type": "log", "nice": False} if null == 1 else {"zero": False}
    rows = {"x": number(*x, scale={"zero": False, "nice": False}), "color": category(color)}
    style = {"scale": scale, "axis": ratio_axis("y")} if null == 1 else {"scale": scale}
    band = rows | {"y": number("ci_low", y[1], **style), "y2": {"field": "ci_high"}}
    line = rows | {"y": number(*y, **style)}
    layers = [
        layer("area", band, opacity=0.15, interpolate=interpolate),
        layer("line", line, interpolate=interpolate, tooltip=TOOLTIP),
    ]
    return {"layer": [*layers, *references(y=null)], "width": WIDTH, "height": 300}


def _of_measure(measure: str) -> Iterator[Figure]:
    word, is_ratio = MEASURES[measure], measure != DIFFERENCE
    axis = word.capitalize() if is_ratio else "Difference in the mean response"
    own = f"study = $study AND measure = '{measure}' AND estimate IS NOT NULL"
    forest = partial(dots, "term", "estimate", axis, reference=int(is_ratio), is_log=is_ratio)
    yield Figure(
        f"{word.capitalize()}s",
        f"Each {word} under each set of adjustments, with its 95% interval. In a scan, the "
        "smallest p-values come first.",
        f"""
        SELECT response || if(measure = 'difference' AND modelled = 'log', ' (log)', '')
                AS response,
            exposure || ': ' || {_CONTRAST} AS term,
            adjustment, estimate, ci_low, ci_high, p_value, q_value, n, events
        FROM regression.estimates AS own
        WHERE {own} AND subgroup = 'all' AND form <> 'unit'
        ORDER BY if(
            {IS_SCAN},
            min(p_value) FILTER (adjustment = {FULLEST}) OVER (PARTITION BY own.response, exposure),
            0
        ), position
        """,
        partial(forest, color="adjustment"),
        choose=("response",),
        along="term",
    )
    yield Figure(
        f"{word.capitalize()}s of the scan",
        f"Each point is an exposure's {word} per SD, or a category's, under the fullest "
        f"adjustment. A response's {_MOST_POINTS} smallest p-values are drawn.",
        f"""
        SELECT response, exposure, contrast, coefficient,
            -log10(greatest(p_value, 1e-300)) AS evidence,
            if(q_value < 0.05, 'q < 0.05', 'not significant') AS finding
        FROM regression.estimates
        WHERE {own} AND subgroup = 'all' AND form IN ('sd', 'category')
            AND adjustment = {FULLEST} AND {IS_SCAN}
        QUALIFY count(*) OVER (PARTITION BY response) > 1
            AND row_number() OVER (PARTITION BY response ORDER BY p_value, position)
                <= {_MOST_POINTS}
        ORDER BY p_value, position
        """,
        lambda: scatter(
            ("coefficient", f"Log {word}" if is_ratio else axis),
            ("evidence", "Evidence (−log₁₀ p)"),
            color="finding",
            colors={"q < 0.05": RED, "not significant": GREY},
            x_reference=0,
        ),
        choose=("response",),
    )
    yield Figure(
        f"Dose and response: the {word}",
        f"A restricted cubic spline of the {word} against a value near the median, over the "
        "exposure's middle 95%, with its 95% interval.",
        f"""
        SELECT response, exposure, exposure AS quantity, adjustment, value, reference, estimate,
            ci_low, ci_high
        FROM regression.splines AS own
        WHERE {own}
        ORDER BY {_IN_ORDER}, (
            SELECT min(position) FROM regression.estimates
            WHERE study = $study AND adjustment = own.adjustment
        ), value
        """,
        lambda: titled_by(
            "quantity", _curve(("value", None), ("estimate", axis), "adjustment", int(is_ratio))
        ),
        choose=("response", "exposure"),
    )
    yield Figure(
        f"{word.capitalize()}s in subgroups",
        f"Each {word} is from a model of its subgroup alone, under the fullest adjustment. Judge "
        "a difference between subgroups by the test of interaction.",
        f"""
        SELECT response, exposure, if(subgroup = 'all', 'everyone', subgroup) AS term,
            {_CONTRAST} AS contrast,
            estimate, ci_low, ci_high, n, events
        FROM regression.estimates
        WHERE {own} AND adjustment = {FULLEST} AND form IN ('sd', 'category', 'trend')
        QUALIFY count(subgroup_of) OVER (PARTITION BY response, exposure) > 0
        ORDER BY position
        """,
        partial(forest, color="contrast"),
        choose=("response", "exposure"),
        along="term",
    )


_SURVIVAL = Figure(
    "Kaplan-Meier curves",
    "Unadjusted, and weighted in a survey, with 95% intervals. Deaths from other causes are "
    "censored, so for one cause or disease a curve overstates the risk.",
    """
    SELECT response, exposure, level, years, survival, ci_low, ci_high, at_risk
    FROM regression.survival
    WHERE study = $study AND survival IS NOT NULL
    ORDER BY position
    """,
    lambda: _curve(
        ("years", "Years of follow-up"),
        ("survival", "Share without the event"),
        "level",
        None,
        True,
    ),
    choose=("response", "exposure"),
)
_TESTS = Figure(
    "Trends, curvature and interactions",
    "Wald tests, which allow for the design in a survey.",
    f"""
    SELECT response, exposure, adjustment, replace(test, '_', '-') AS test, across AS subgroup,
        form, p_value
    FROM regression.tests AS own
    WHERE study = $study AND p_value IS NOT NULL AND NOT (test = 'overall' AND parameters = 1)
    ORDER BY {_IN_ORDER}, adjustment <> {FULLEST}, adjustment, across NULLS FIRST, test, form
    """,
    choose=("response", "exposure"),
)
_BASELINE = Figure(
    "The people analysed",
    "Means (SD), medians (quartiles) or counts (percentages). In a survey, all but the counts are "
    "weighted.",
    f"""
    SELECT * EXCLUDE (place) FROM (
        PIVOT (
            SELECT response, exposure,
                {UNBRACKETED} || coalesce(': ' || category, '') AS variable,
                min(position) OVER (PARTITION BY response, exposure, variable, category) AS place,
                coalesce('if ' || level, 'everyone') AS level,
                CASE shown_as
                    WHEN 'percent' THEN format('{{:,}} ({{:.1f}}%)', n, estimate)
                    WHEN 'mean' THEN printf('%.4g (%.3g)', estimate, sd)
                    ELSE printf('%.4g (%.4g to %.4g)', median, quartile_1, quartile_3)
                END AS value
            FROM regression.baseline
            WHERE study = $study
        )
        ON level USING any_value(value)
    )
    ORDER BY place
    """,
    choose=("response", "exposure"),
    most=100,
)
_EXCLUSIONS = Figure(
    "Who was left out",
    "From the cohort's samples to the people in the models. In a scan, each exposure then needs "
    "its own value and weight.",
    """
    SELECT response, exposure, reason, excluded, remaining
    FROM regression.exclusions
    WHERE study = $study
    ORDER BY response, exposure, step
    """,
    choose=("response", "exposure"),
)

_OF_MODELS = zip(*map(_of_measure, MEASURES), strict=True)
FIGURES = (*(f for kind in _OF_MODELS for f in kind), _SURVIVAL, _TESTS, _BASELINE, _EXCLUSIONS)
