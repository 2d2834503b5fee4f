"""The few shapes that the figures take, and their common look."""

from collections.abc import Mapping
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
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "labelColor": INK, "titleColor": "#566270"}
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": BLUE},
    "range": {"category": PALETTE},
    "title": {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": INK, "offset": 10},
    "axis": _TEXT
    | {"domain": False, "ticks": False, "gridColor": "#e9edf1", "labelPadding": 6}
    | {"titleFontWeight": "normal", "titlePadding": 10, "labelLimit": 260},
    "axisQuantitative": {"tickCount": 6},
    "legend": _TEXT
    | {"orient": "top", "labelLimit": 240, "columns": 4, "titleFontWeight": "normal"},
    "header": _TEXT | {"labelFontWeight": "bold", "labelAnchor": "start"},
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
) -> alt.LayerChart:
    """A row for each `y`: an estimate, with its interval from `ci_low` to `ci_high`."""
    rows = base().encode(
        y=alt.Y(f"{y}:N", sort=None, title=None)
        .axis(grid=True, tickBand="extent")
        .scale(type="band", paddingInner=0, paddingOuter=0),
        **_colored(color, colors),
    )
    step = 22
    if color and is_dodged:
        offset = alt.YOffset(f"{color}:N", sort=None, scale=alt.Scale(paddingOuter=0.6))
        rows, step = rows.encode(yOffset=offset), 10
    scale = alt.Scale(type="log" if is_log else "linear", zero=False, nice=False, padding=14)
    axis = alt.Axis(format="~g")
    layers = [
        rows.mark_circle(size=60, opacity=1, tooltip=_TOOLTIP).encode(
            x=alt.X(f"{x}:Q", title=title, scale=scale, axis=axis)
        )
    ]
    if has_interval:
        ends = {"x": alt.X("ci_low:Q", title=title), "x2": "ci_high:Q"}
        layers.append(rows.mark_rule(strokeWidth=1.5).encode(**ends))
    layers += _references(x=reference)
    return alt.layer(*layers).properties(width=WIDTH, height=alt.Step(step))


def bars(
    y: str, x: str, title: str, *, color: str | None = None, colors: Colors | None = None
) -> alt.Chart:
    """A bar for each `y`, stacked by colour."""
    return (
        base()
        .mark_bar(tooltip=_TOOLTIP)
        .encode(
            y=alt.Y(f"{y}:N", sort=None, title=None),
            x=alt.X(f"{x}:Q", title=title, axis=alt.Axis(format=",~g")),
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
) -> alt.LayerChart:
    """Each axis is a column and its title."""
    points = base().mark_circle(size=45, opacity=0.75, tooltip=_TOOLTIP)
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
) -> alt.LayerChart:
    """Each axis is a column and its title. `is_log` is for x, and `reference` for y."""
    rows = base().encode(**_axes(x, y, is_log), **_colored(color))
    if is_stepped:
        layers = [rows.mark_line(interpolate="step-after", tooltip=_TOOLTIP)]
    else:
        layers = [rows.mark_line(), rows.mark_circle(size=45, opacity=1, tooltip=_TOOLTIP)]
    if has_interval:
        layers.append(rows.mark_rule().encode(y=alt.Y("ci_low:Q", title=y[1]), y2="ci_high:Q"))
    return alt.layer(*layers, *_references(y=reference)).properties(width=WIDTH, height=260)


def calibration(*, color: str | None = None, has_interval: bool = False) -> alt.LayerChart:
    """`observed` against `predicted`, with the diagonal that a calibrated model follows."""
    curves = lines(
        ("predicted", "Predicted"), ("observed", "Observed"), color=color, has_interval=has_interval
    )
    diagonal = base().mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
    diagonal = diagonal.encode(
        x=alt.X("predicted:Q", title="Predicted"), y=alt.Y("predicted:Q", title="Observed")
    )
    return (curves + diagonal).properties(width=340, height=340)


def heat_map(
    x: str,
    y: str,
    value: str,
    title: str,
    *,
    is_signed: bool = False,
    label: str | None = None,
    cell: int = 24,
    is_x_sorted: bool = False,
) -> alt.LayerChart:
    """A share from 0 to 1, or else a signed value. `label` names the text in each cell."""
    cells = base().encode(
        x=alt.X(f"{x}:N", title=None, sort="ascending" if is_x_sorted else None).axis(
            labelAngle=-40, labelLimit=170
        ),
        y=alt.Y(f"{y}:N", title=None, sort=None),
    )
    scale = alt.Scale(domain=[0, 1], range=["#f1f6fa", "#4b9fd1"], interpolate="lab")
    if is_signed:
        scale = alt.Scale(domainMid=0, range=["#3b8fc4", "#f7f7f7", "#e0773a"], interpolate="lab")
    legend = alt.Legend(orient="right", gradientLength=110)
    color = alt.Color(f"{value}:Q", title=title, scale=scale, legend=legend)
    layers = [cells.mark_rect(stroke="white", tooltip=_TOOLTIP).encode(color=color)]
    if label:
        layers.append(cells.mark_text(color=INK, tooltip=_TOOLTIP).encode(text=f"{label}:N"))
    return alt.layer(*layers).properties(width=alt.Step(cell), height=alt.Step(min(cell, 22)))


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
    loose: dict[str, Any] = {"zero": False, "nice": False, "padding": 12}
    along = alt.Scale(type="log" if is_log else "linear", **loose)
    return {
        "x": alt.X(f"{x[0]}:Q", title=x[1], scale=along, axis=alt.Axis(format=",~g")),
        "y": alt.Y(f"{y[0]}:Q", title=y[1], scale=alt.Scale(**loose), axis=alt.Axis(format=",~g")),
    }


def _colored(column: str | None, colors: Colors | None = None) -> dict[str, Any]:
    if column is None:
        return {}
    color = alt.Color(f"{column}:N", title=None, sort=None)
    if colors:
        color = color.scale(domain=list(colors), range=list(colors.values()))
    return {"color": color}


def _references(**positions: float | None) -> list[alt.Chart]:
    rule = alt.Chart(alt.InlineData([{}])).mark_rule(color=INK, strokeDash=[4, 3], opacity=0.6)
    return [rule.encode(**{a: alt.datum(at)}) for a, at in positions.items() if at is not None]
