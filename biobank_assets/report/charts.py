"""The few shapes that the figures take, and their common look."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

Chart = alt.Chart | alt.LayerChart | alt.FacetChart
Colors = Mapping[str, str]

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, GREY, INK = "#cc79a7", "#56b4e9", "#9aa3ad", "#24303c"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, GREY, "#8c6d31", "#6a51a3"]
WIDTH = 520

_TOOLTIP = alt.TooltipContent("data")
# Vega's own ticks on a log scale leave nothing between 1 and 2, where most ratios lie.
_FOLD = "domain('x')[1] / domain('x')[0]"
_RATIO_AXIS = {
    "tickCount": 20,
    "values": {
        "expr": f"{_FOLD} > 300 ? [1e-6, 1e-4, 0.01, 0.1, 1, 10, 100, 1e4, 1e6] "
        f": {_FOLD} > 12 ? [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50] "
        f": {_FOLD} > 3 ? [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10] "
        f": {_FOLD} > 1.3 ? [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 2.5] "
        ": [0.8, 0.85, 0.9, 0.95, 0.98, 1, 1.02, 1.05, 1.1, 1.15, 1.2, 1.25]"
    },
}
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "labelColor": INK, "titleColor": "#566270"}
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": BLUE},
    "rule": {"color": BLUE},
    "range": {"category": PALETTE},
    "title": {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": INK, "offset": 10},
    "axis": _TEXT
    | {"domain": False, "ticks": False, "gridColor": "#e9edf1", "labelPadding": 6}
    | {"titleFontWeight": "normal", "titlePadding": 10, "labelLimit": 0},
    "axisQuantitative": {"tickCount": 6, "format": ",.6~g"},
    "axisBand": {"gridColor": "#d9dfe6"},
    "legend": _TEXT
    | {
        "orient": "top",
        "labelLimit": 0,
        "columns": 4,
        "symbolOpacity": 1,
        "titleFontWeight": "normal",
    },
    "header": _TEXT | {"labelFontWeight": "bold", "labelAnchor": "start", "labelLimit": 0},
}


def vega_lite(chart: Chart) -> dict[str, Any]:
    """Unvalidated, since the tests validate every figure."""
    return chart.to_dict(validate=False) | {"config": _CONFIG}


def base() -> alt.Chart:
    return alt.Chart(alt.NamedData("rows"))


def dots(
    y: str,
    x: str,
    title: str,
    *,
    color: str | None = None,
    colors: Colors | None = None,
    reference: float | None = None,
    has_interval: bool = True,
    is_dodged: bool = True,
    is_log: bool = False,
    floor: float | None = None,
) -> Chart:
    """A row for each `y`: an estimate, with its interval from `ci_low` to `ci_high`.

    One under `floor` is drawn there, as a triangle.
    """
    is_dodged = is_dodged and has_interval and color is not None
    gap = 0.3 if is_dodged else 0
    rows = base().encode(
        y=alt.Y(f"{y}:N", sort=None, title=None)
        .axis(grid=True, tickBand="extent")
        .scale(type="band", paddingInner=gap, paddingOuter=gap / 2),
        **_colored(color, colors),
    )
    if is_dodged:
        rows = rows.encode(yOffset=alt.YOffset(f"{color}:N", sort=None))
    ticks: dict[str, Any] = {"axis": _RATIO_AXIS} if is_log else {}
    points = rows.mark_point(filled=True, size=60, opacity=1, tooltip=_TOOLTIP)
    if floor is not None:
        points, x = _clipped(points, x, "max", floor, "triangle-left"), "drawn"
    layers = [points.encode(x=alt.X(f"{x}:Q", title=title, scale=_scale(is_log), **ticks))]
    if has_interval:
        ends = {"x": alt.X("ci_low:Q", title=title), "x2": "ci_high:Q"}
        layers.append(rows.mark_rule(strokeWidth=1.5, tooltip=_TOOLTIP).encode(**ends))
    layers += _references(x=reference)
    return alt.layer(*layers).properties(width=WIDTH, height=alt.Step(9 if is_dodged else 22))


def bars(
    y: str, x: str, title: str, *, color: str | None = None, colors: Colors | None = None
) -> alt.Chart:
    """A bar for each `y`, stacked by colour."""
    return (
        base()
        .mark_bar(tooltip=_TOOLTIP)
        .encode(
            y=alt.Y(f"{y}:N", sort=None, title=None),
            x=alt.X(f"{x}:Q", title=title),
            **_colored(color, colors),
        )
        .properties(width=WIDTH, height=alt.Step(19))
    )


def scatter(
    x: tuple[str, str],
    y: tuple[str, str],
    *,
    color: str | None = None,
    colors: Colors | None = None,
    x_reference: float | None = None,
    y_reference: float | None = None,
    ceiling: float | None = None,
) -> Chart:
    """Each axis is a column and its title. A point above `ceiling` is a triangle there."""
    points = base().mark_point(filled=True, size=45, opacity=0.75, tooltip=_TOOLTIP)
    if ceiling is not None:
        points, y = _clipped(points, y[0], "min", ceiling, "triangle-up"), ("drawn", y[1])
    points = points.encode(**_axes(x, y), **_colored(color, colors))
    layers = [points, *_references(x=x_reference, y=y_reference)]
    return alt.layer(*layers).properties(width=WIDTH, height=300)


def lines(
    x: tuple[str, str],
    y: tuple[str, str],
    *,
    color: str | None = None,
    has_interval: bool = False,
    reference: float | None = None,
    is_log: bool = False,
    is_stepped: bool = False,
) -> Chart:
    """Each axis is a column and its title. `is_log` is for x, and `reference` for y."""
    rows = base().encode(**_axes(x, y, is_log), **_colored(color))
    if is_stepped:
        layers = [rows.mark_line(interpolate="step-after", tooltip=_TOOLTIP)]
    else:
        layers = [rows.mark_line(), rows.mark_circle(size=45, opacity=1, tooltip=_TOOLTIP)]
    if has_interval:
        # A point without an interval gets one of no length, so that the layer is never empty.
        ends = {e: f"isValid(datum.ci_{e}) ? datum.ci_{e} : datum.{y[0]}" for e in ("low", "high")}
        rules = rows.transform_calculate(**ends).mark_rule()
        layers.insert(0, rules.encode(y=alt.Y("low:Q", title=y[1]), y2="high:Q"))
    return alt.layer(*layers, *_references(y=reference)).properties(width=WIDTH, height=260)


def calibration(*, color: str | None = None, has_interval: bool = False) -> Chart:
    """`observed` against `predicted`, with the diagonal that a calibrated model follows."""
    x, y = ("predicted", "Predicted probability"), ("observed", "Observed proportion")
    curves = lines(x, y, color=color, has_interval=has_interval)
    diagonal = (
        base()
        .transform_calculate(origin="0")
        .transform_fold(["origin", "predicted", "ci_high" if has_interval else "observed"])
        .mark_line(color=INK, strokeDash=[4, 3], strokeWidth=1, opacity=0.6)
        .encode(x=alt.X("value:Q", title=x[1]), y=alt.Y("value:Q", title=y[1]))
    )
    return (diagonal + curves).properties(width=340, height=340)


def heat_map(
    x: str,
    y: str,
    value: str,
    title: str,
    *,
    is_signed: bool = False,
    label: str,
    cell: int = 24,
    is_x_sorted: bool = False,
) -> Chart:
    """A share from 0 to 1, or a signed value on a symmetric scale. `label` is a cell's text."""
    cells = base().encode(
        x=alt.X(f"{x}:N", title=None, sort="ascending" if is_x_sorted else None).axis(
            labelAngle=-40
        ),
        y=alt.Y(f"{y}:N", title=None, sort=None),
    )
    scale = alt.Scale(domain=[0, 1], range=["#f1f6fa", "#4b9fd1"], interpolate="lab")
    if is_signed:
        reach = "max(abs(span[0]), abs(span[1]), 0.01)"
        domain = alt.ExprRef(f"[-{reach}, 0, {reach}]")
        scale = alt.Scale(domain=domain, range=["#3b8fc4", "#f7f7f7", "#e0773a"], interpolate="lab")
    legend = alt.Legend(orient="right", gradientLength=110) if is_signed else None
    color = alt.Color(f"{value}:Q", title=title, scale=scale, legend=legend)
    layers = alt.layer(
        cells.mark_rect(stroke="white", tooltip=_TOOLTIP).encode(color=color),
        cells.mark_text(color=INK, tooltip=_TOOLTIP).encode(text=f"{label}:N"),
    ).properties(width=alt.Step(cell), height=alt.Step(min(cell, 22)))
    return layers.transform_extent(value, param="span") if is_signed else layers


def trends(panel: str, y: str, title: str) -> alt.FacetChart:
    """A small chart for each `panel`: an estimate over the `cycle`s, by `sex`."""
    rows = base().encode(
        x=alt.X("cycle:O", title=None, axis=alt.Axis(labelAngle=-55, labelFontSize=10)),
        y=alt.Y(f"{y}:Q", title=title, scale=alt.Scale(zero=False)),
        **_colored("sex", {"all": INK, "female": ORANGE, "male": BLUE}),
    )
    layers = alt.layer(
        rows.mark_area(opacity=0.1).encode(y=alt.Y("ci_low:Q", title=title), y2="ci_high:Q"),
        rows.mark_line(strokeWidth=1.5),
        rows.mark_circle(size=25, opacity=1, tooltip=_TOOLTIP),
    ).properties(width=205, height=150)
    return layers.facet(alt.Facet(f"{panel}:N", title=None), columns=3).resolve_scale(
        y="independent"
    )


def _axes(x: tuple[str, str], y: tuple[str, str], is_log: bool = False) -> dict[str, Any]:
    return {
        "x": alt.X(f"{x[0]}:Q", title=x[1], scale=_scale(is_log)),
        "y": alt.Y(f"{y[0]}:Q", title=y[1], scale=_scale()),
    }


def _scale(is_log: bool = False) -> alt.Scale:
    if is_log:
        return alt.Scale(type="log", nice=False, padding=14)
    return alt.Scale(zero=False, nice=False, padding=14)


def _colored(column: str | None, colors: Colors | None = None) -> dict[str, Any]:
    if column is None:
        return {}
    color = alt.Color(f"{column}:N", title=None, sort=None)
    if colors:
        color = color.scale(domain=list(colors), range=list(colors.values()))
        color = color.legend(values=_present(column, colors))
    return {"color": color}


def _present(column: str, levels: Iterable[str]) -> alt.ExprRef:
    """The levels that the rows have. Vega's expressions have no filter, so text is split."""
    rows = f"pluck(data('rows'), {json.dumps(column)})"
    each = (
        f"(indexof({rows}, {json.dumps(level)}) < 0 ? '' : {json.dumps('|' + level)})"
        for level in levels
    )
    return alt.ExprRef(f"split(slice({' + '.join(each)}, 1), '|')")


def _clipped(points: alt.Chart, column: str, bound: str, limit: float, shape: str) -> alt.Chart:
    """Points with the column `drawn`, which stops at the limit, and a shape for those that do."""
    return points.transform_calculate(drawn=f"{bound}(datum.{column}, {limit})").encode(
        shape=alt.when(f"datum.drawn == {limit}")
        .then(alt.value(shape))
        .otherwise(alt.value("circle"))
    )


def _references(**positions: float | None) -> list[alt.Chart]:
    rule = alt.Chart(alt.InlineData([{}])).mark_rule(color=INK, strokeDash=[4, 3], opacity=0.6)
    return [rule.encode(**{a: alt.datum(at)}) for a, at in positions.items() if at is not None]
