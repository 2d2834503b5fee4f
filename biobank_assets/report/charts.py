"""The few shapes that the figures take, and their common look.

They are plain Vega-Lite: building them with Altair would take as long as a small study does.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

Chart = dict[str, Any]
Colors = Mapping[str, str]

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, GREY, INK = "#cc79a7", "#56b4e9", "#9aa3ad", "#24303c"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, GREY, "#8c6d31", "#6a51a3"]
WIDTH = 520
_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"

TOOLTIP = {"content": "data"}
_DASHED = {"color": INK, "strokeDash": [4, 3], "opacity": 0.6}
# Vega's own ticks on a log scale leave nothing between 1 and 2, where most ratios lie.
_RATIO_TICKS = (
    "{fold} > 300 ? [1e-6, 1e-4, 0.01, 0.1, 1, 10, 100, 1e4, 1e6] "
    ": {fold} > 12 ? [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] "
    ": {fold} > 3 ? [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10] "
    ": {fold} > 1.3 ? [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 2.5] "
    ": [0.8, 0.85, 0.9, 0.95, 0.98, 1, 1.02, 1.05, 1.1, 1.15, 1.2, 1.25]"
)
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
    "axisQuantitative": {"tickCount": 6, "format": ",.6~g", "labelFlush": False},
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


def vega_lite(chart: Any) -> Chart:
    """A whole specification, which reads the data set `rows`. A chart may also be Altair's."""
    spec = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    return {"$schema": _SCHEMA, "data": {"name": "rows"}, **spec, "config": _CONFIG}


def number(column: str, title: str | None, **more: Any) -> Chart:
    return {"field": column, "type": "quantitative", "title": title, **more}


def category(column: str, **more: Any) -> Chart:
    """Its levels stay in the order of the rows."""
    return {"field": column, "type": "nominal", "title": None, "sort": None, **more}


def layer(mark: str, encoding: Chart, *transforms: Chart, **style: Any) -> Chart:
    drawn = {"mark": {"type": mark, **style}, "encoding": encoding}
    return drawn | {"transform": list(transforms)} if transforms else drawn


def calculated(name: str, expression: str) -> Chart:
    return {"calculate": expression, "as": name}


def dots(
    y: str,
    x: str,
    title: str | None,
    *,
    color: str | None = None,
    colors: Colors | None = None,
    reference: float | None = None,
    has_interval: bool = True,
    is_dodged: bool | None = None,
    is_log: bool = False,
    floor: float | None = None,
) -> Chart:
    """A row for each `y`: an estimate, with its interval from `ci_low` to `ci_high`.

    Colours with intervals are dodged by default. One under `floor` is drawn there, as a triangle.
    """
    is_dodged = (has_interval if is_dodged is None else is_dodged) and color is not None
    bands = {"type": "band", "paddingInner": 0, "paddingOuter": 0}
    rows = {"y": category(y, axis={"grid": True, "tickBand": "extent"}, scale=bands)}
    rows |= _colored(color, colors)
    if color and is_dodged:
        # The padding leaves room for a row's label even if there is only one colour.
        offsets = {"type": "band", "paddingInner": 0, "paddingOuter": 0.7}
        rows["yOffset"] = category(color, scale=offsets)
    at = number(x, title, scale=_scale(is_log), **{"axis": ratio_axis("x")} if is_log else {})
    points = layer("point", rows | {"x": at}, filled=True, size=60, opacity=1, tooltip=TOOLTIP)
    layers = [points] if floor is None else _clipped(points, "x", floor)
    if has_interval:
        ends = {"x": number("ci_low", title), "x2": {"field": "ci_high"}}
        stops = () if floor is None else ("ci_low", "ci_high")
        cut = (calculated(end, f"max(datum.{end}, {floor})") for end in stops)
        layers.append(
            layer("rule", rows | ends, *cut, strokeWidth=1.5, tooltip=None if stops else TOOLTIP)
        )
    layers += references(x=reference)
    return {"layer": layers, "width": WIDTH, "height": {"step": 9 if is_dodged else 22}}


def bars(
    y: str, x: str, title: str, *, color: str | None = None, colors: Colors | None = None
) -> Chart:
    """A bar for each `y`, stacked by colour."""
    encoding = {"y": category(y), "x": number(x, title), **_colored(color, colors)}
    return layer("bar", encoding, tooltip=TOOLTIP) | {"width": WIDTH, "height": {"step": 19}}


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
    encoding = _axes(x, y) | _colored(color, colors)
    points = layer("point", encoding, filled=True, size=45, opacity=0.75, tooltip=TOOLTIP)
    layers = [points] if ceiling is None else _clipped(points, "y", ceiling)
    layers += references(x=x_reference, y=y_reference)
    return {"layer": layers, "width": WIDTH, "height": 300}


def lines(
    x: tuple[str, str],
    y: tuple[str, str],
    *,
    color: str | None = None,
    has_interval: bool = False,
    reference: float | None = None,
    is_log: bool = False,
    is_count: bool = False,
    is_stepped: bool = False,
) -> Chart:
    """Each axis is a column and its title. `is_log` and `is_count` are for x, `reference` for y."""
    rows = _axes(x, y, is_log) | _colored(color)
    if is_count:
        rows["x"]["axis"] = {"tickMinStep": 1}
    if is_stepped:
        layers = [layer("line", rows, interpolate="step-after", tooltip=TOOLTIP)]
    else:
        layers = [layer("line", rows), layer("circle", rows, size=45, opacity=1, tooltip=TOOLTIP)]
    if has_interval:
        # A point without an interval gets one of no length, so that the layer is never empty.
        ends = (
            calculated(end, f"isValid(datum.ci_{end}) ? datum.ci_{end} : datum.{y[0]}")
            for end in ("low", "high")
        )
        spans = rows | {"y": number("low", y[1]), "y2": {"field": "high"}}
        layers.insert(0, layer("rule", spans, *ends))
    return {"layer": [*layers, *references(y=reference)], "width": WIDTH, "height": 260}


def calibration(*, color: str | None = None, has_interval: bool = False) -> Chart:
    """`observed` against `predicted`, with the diagonal that a calibrated model follows."""
    x, y = ("predicted", "Predicted probability"), ("observed", "Observed proportion")
    curves = lines(x, y, color=color, has_interval=has_interval)
    diagonal = layer(
        "line",
        {"x": number("value", x[1]), "y": number("value", y[1])},
        calculated("origin", "0"),
        {"fold": ["origin", "predicted", "ci_high" if has_interval else "observed"]},
        strokeWidth=1,
        **_DASHED,
    )
    return {"layer": [diagonal, *curves["layer"]], "width": 340, "height": 340}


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
    across = category(x, sort="ascending" if is_x_sorted else None, axis={"labelAngle": -40})
    cells = {"x": across, "y": category(y)}
    scale: Chart = {"domain": [0, 1], "range": ["#f1f6fa", "#4b9fd1"], "clamp": True}
    if is_signed:
        reach = "max(abs(span[0]), abs(span[1]), 0.01)"
        domain = {"expr": f"[-{reach}, 0, {reach}]"}
        scale = {"domain": domain, "range": ["#3b8fc4", "#f7f7f7", "#e0773a"]}
    legend = {"orient": "right", "gradientLength": 110, "tickCount": 4}
    color = number(value, title, scale=scale | {"interpolate": "lab"}, legend=legend)
    layers = [
        layer("rect", cells | {"color": color}, stroke="white", tooltip=TOOLTIP),
        layer("text", cells | {"text": {"field": label}}, color=INK, tooltip=TOOLTIP),
    ]
    chart = {"layer": layers, "width": {"step": cell}, "height": {"step": min(cell, 22)}}
    return chart | {"transform": [{"extent": value, "param": "span"}]} if is_signed else chart


def trends(panel: str, y: str, title: str) -> Chart:
    """A small chart for each `panel`: an estimate over the `cycle`s, by `sex`."""
    ticks = {"labelAngle": -55, "labelFontSize": 10}
    rows = {
        "x": {"field": "cycle", "type": "ordinal", "title": None, "axis": ticks},
        "y": number(y, title, scale={"zero": False}),
        **_colored("sex", {"all": INK, "female": ORANGE, "male": BLUE}),
    }
    band = rows | {"y": number("ci_low", title), "y2": {"field": "ci_high"}}
    layers = [
        layer("area", band, opacity=0.1),
        layer("line", rows, strokeWidth=1.5),
        layer("circle", rows, size=25, opacity=1, tooltip=TOOLTIP),
    ]
    return {
        "facet": {"field": panel, "type": "nominal", "title": None},
        "spec": {"layer": layers, "width": 205, "height": 150},
        "columns": 3,
        "resolve": {"scale": {"y": "independent"}},
    }


def titled_by(column: str, chart: Chart) -> Chart:
    """With the title of its horizontal axis, which must have none, from a column of its rows."""
    style = {
        "labelAnchor": "middle",
        "labelFontWeight": "normal",
        "labelColor": _TEXT["titleColor"],
    }
    below = category(column, header={"labelOrient": "bottom", "labelPadding": 6, **style})
    return {"facet": {"column": below}, "spec": chart}


def references(**positions: float | None) -> list[Chart]:
    """A dashed line across the chart at each position."""
    return [
        layer("rule", {axis: {"datum": at}}, **_DASHED) | {"data": {"values": [{}]}}
        for axis, at in positions.items()
        if at is not None
    ]


def ratio_axis(axis: str) -> Chart:
    fold = f"domain('{axis}')[1] / domain('{axis}')[0]"
    return {"tickCount": 20, "values": {"expr": _RATIO_TICKS.format(fold=fold)}}


def _axes(x: tuple[str, str], y: tuple[str, str], is_log: bool = False) -> Chart:
    return {"x": number(*x, scale=_scale(is_log)), "y": number(*y, scale=_scale())}


def _scale(is_log: bool = False) -> Chart:
    return {"nice": False, "padding": 14} | ({"type": "log"} if is_log else {"zero": False})


def _colored(column: str | None, colors: Colors | None = None) -> Chart:
    if column is None:
        return {}
    if not colors:
        return {"color": category(column)}
    scale = {"domain": list(colors), "range": list(colors.values())}
    return {"color": category(column, scale=scale, legend={"values": _present(column, colors)})}


def _present(column: str, levels: Iterable[str]) -> Chart:
    """The levels that the rows have. Vega's expressions have no filter, so text is split."""
    rows = f"pluck(data('rows'), {json.dumps(column)})"
    each = (
        f"(indexof({rows}, {json.dumps(level)}) < 0 ? '' : {json.dumps('|' + level)})"
        for level in levels
    )
    return {"expr": f"split(slice({' + '.join(each)}, 1), '|')"}


def _clipped(points: Chart, axis: str, limit: float) -> list[Chart]:
    """Points that stop at the left or the top, as triangles, with a note if there are any."""
    at = points["encoding"][axis]
    bound, sign, beyond, shape = {
        "x": ("max", "<", "below", "triangle-left"),
        "y": ("min", ">", "above", "triangle-up"),
    }[axis]
    is_beyond = f"datum.{at['field']} {sign} {limit}"
    shapes = {"condition": {"test": is_beyond, "value": shape}, "value": "circle"}
    stopped = points | {
        "transform": [calculated("drawn", f"{bound}(datum.{at['field']}, {limit})")],
        "encoding": points["encoding"] | {axis: at | {"field": "drawn"}, "shape": shapes},
    }
    note = {"value": f"Triangles lie {beyond} {limit:g}".replace("-", "\N{MINUS SIGN}")}
    corner = {"x": {"value": 0}, "y": {"value": -8}, "text": note}
    style = {"align": "left", "color": _TEXT["titleColor"]}
    return [stopped, layer("text", corner, {"filter": is_beyond}, {"sample": 1}, **style)]
