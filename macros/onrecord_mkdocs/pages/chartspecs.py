"""A chart as Vega-Lite, laid out for a wide or a narrow screen. Its text takes the page's colour.

Altair is slow to import, so this module is imported only when a chart must be drawn.
"""

import re
import textwrap
from typing import Any

import altair as alt

from onrecord.base.errors import clipped
from onrecord.base.jsonio import Json, map_strings
from onrecord.evidence.kinds import Chart
from onrecord_mkdocs.pages.escaping import encodable
from onrecord_mkdocs.pages.markup import CHART_LINK

_COLOURS = ["#1f83c7", "#d9730d", "#129e77", "#c7649c", "#8a8f98", "#a68a00"]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down"]
_WIDE, _NARROW = 640, 336  # px, of the whole chart
_LETTER, _LINE, _GAP = 6.6, 19, 13  # px: a letter's usual width, a mark's line, and the gap between rows
_LONGEST_LABEL, _LONGEST_BESIDE = 48, 34
_INK = "currentColor"
_TEXT = {
    "labelColor": _INK,
    "titleColor": _INK,
    "labelFontSize": 12,
    "titleFontSize": 12,
    "titleFontWeight": 400,
}
_CONFIG: Json = {
    "background": "transparent",
    "font": "Helvetica, Arial, sans-serif",
    "padding": {"left": 4, "right": 8, "top": 4, "bottom": 4},
    "aria": False,  # the links are named, and the table beside the chart says the rest
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "domain": False,
        "ticks": False,
        "labelPadding": 8,
        "titlePadding": 10,
        "gridColor": _INK,
        "gridOpacity": 0.12,
        "labelLimit": 240,
    },
    "legend": {**_TEXT, "orient": "top", "labelLimit": 320, "titleLimit": 320, "columnPadding": 18},
    "header": _TEXT,
    "title": {"color": _INK},
    "text": {"color": _INK, "fontSize": 12},
    "range": {"category": _COLOURS, "symbol": _SHAPES},
}
# Kinds of mark that stand for one row of data. A line, for one, stands for many.
_ONE_FOR_A_ROW = {"arc", "bar", "circle", "point", "rect", "rule", "square", "text", "tick"}
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ufffe\uffff]")


def specification(chart: Chart, narrow: bool = False) -> Json:
    """Gives a chart's Vega-Lite specification."""
    if chart.spec:
        spec = _own(chart.spec, narrow)
    else:
        draw = _curve if chart.form == "curve" else _rows
        layered = draw(chart, _NARROW if narrow else _WIDE)
        layered = layered.resolve_scale(color="independent", shape="independent")
        # Checking it against Vega-Lite's schema takes longer than drawing it, and the tests do that.
        spec = {**layered.to_dict(validate=False), "config": _CONFIG}
    written: Json = map_strings(spec, lambda text: _UNWRITABLE.sub(" ", encodable(text)))
    return written


def _marks(chart: Chart) -> list[Json]:
    rows = _short([point.row for point in chart.points])
    series = _short([point.series for point in chart.points])
    return [
        {
            "row": rows[point.row],
            "series": series[point.series],
            "at": float(point.figure),
            "low": point.low,
            "high": point.high,
            "text": point.figure.text,
            "link": f"{CHART_LINK}mark/{index}",
            "label_link": f"{CHART_LINK}label/{index}",
        }
        for index, point in enumerate(chart.points)
    ]


def _short(labels: list[Any]) -> dict[Any, Any]:
    """Cuts labels to fit, and numbers those that would then read alike."""
    found: dict[Any, Any] = {}
    for label in dict.fromkeys(labels):
        text = clipped(label, _LONGEST_LABEL) if isinstance(label, str) else label
        found[label] = f"{text} ({len(found) + 1})" if text in found.values() else text
    return found


def _own(spec: Json, narrow: bool) -> Json:
    """Fits a study's own chart to the page, and links each mark to the trials that its rows name."""

    def linked(view: Json, inherited: Json) -> Json:
        view, encoding = dict(view), {**inherited, **view.get("encoding", {})}
        for key in ("layer", "concat", "hconcat", "vconcat"):
            if key in view:
                view[key] = [linked(inner, encoding) for inner in view[key]]
        if "spec" in view:
            view["spec"] = linked(view["spec"], {})
        if narrow and isinstance(view.get("width"), int | float):
            view["width"] = min(view["width"], _NARROW - 90)
        mark = view.get("mark", "")
        if (mark["type"] if isinstance(mark, dict) else mark) in _ONE_FOR_A_ROW and "href" not in encoding:
            view["encoding"] = {**view.get("encoding", {}), **_link_channels(encoding)}
        return view

    config = {**spec.get("config", {}), **_CONFIG}
    if narrow:
        config["view"] = {**config["view"], "continuousWidth": _NARROW - 90}
        config["axis"] = {**config["axis"], "labelLimit": 90}
        config["legend"] = {**config["legend"], "columns": 2}
    return {**linked(spec, {}), "config": config}


def _link_channels(encoding: Json) -> Json:
    """Gives the channels that put the ids in a mark's `trial` field into its link."""
    channels: Json = {}
    ids = "datum.trial"
    if any(isinstance(channel, dict) and "aggregate" in channel for channel in encoding.values()):
        # Vega hands over the rows that it summed up. A drawn chart has no tooltips, so that channel is free.
        channels["tooltip"] = {"aggregate": "values", "field": "trial", "type": "nominal"}
        ids = "pluck(datum.values_trial, 'trial')"
    return {**channels, "href": {"value": {"expr": f"'{CHART_LINK}trials/' + {ids}"}}}


def _wrapped(title: str, width: float) -> list[str]:
    return textwrap.wrap(title, int(width / _LETTER))


def _layer(rows: list[Json]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=rows))


def _series(chart: Chart, marks: list[Json], width: float) -> Json:
    """Gives the series' scale and legend. Colour and shape share them, so colour is never the only signal."""
    series = list(dict.fromkeys(mark["series"] for mark in marks))
    columns = max(1, int(width / (_LETTER * max(map(len, series), default=0) + 40)))
    title = _wrapped(chart.series, _NARROW - 20) or None
    legend = alt.Legend(title=title, columns=columns) if any(series) else None
    return {"shorthand": "series:N", "scale": alt.Scale(domain=series), "legend": legend}


def _points(marks: list[Json], series: Json) -> alt.Chart:
    points: alt.Chart = _layer(marks).mark_point(filled=True, size=100, opacity=1)
    return points.encode(href="link:N", color=alt.Color(**series), shape=alt.Shape(**series))


def _intervals(marks: list[Json], series: Json, thickness: int = 2) -> alt.Chart:
    rules: alt.Chart = _layer(marks).mark_rule(strokeWidth=thickness, opacity=0.55)
    return rules.encode(color=alt.Color(**series).legend(None))


def _stack(marks: list[Json], labels_above: bool) -> tuple[list[Json], float]:
    """Gives each mark its height on the page. Returns the rows' labels, and the height of it all."""
    rows: dict[Any, list[Json]] = {}
    for mark in marks:
        rows.setdefault(mark["row"], []).append(mark)
    labels, y = [], 0.0
    for name, members in rows.items():
        top = y
        y += _GAP / 2 + (_LINE if labels_above else 0)
        for mark in members:
            mark["y"] = y + _LINE / 2
            y += _LINE
        y += _GAP / 2
        middle = top + _GAP / 2 + _LINE / 2 if labels_above else (top + y) / 2
        labels.append({"row": name, "y": middle, "top": top, "label_link": members[0]["label_link"]})
    return labels, y


def _rows(chart: Chart, whole: int) -> alt.LayerChart:
    """Draws a row for each group, with its label beside it where there is room, and above it where not."""
    marks = _marks(chart)
    longest = max((len(str(mark["row"])) for mark in marks), default=0)
    above = whole == _NARROW or longest > _LONGEST_BESIDE
    left = 0 if above else longest * _LETTER + 16
    right = max((len(mark["text"]) for mark in marks), default=0) * _LETTER + 16
    width = max(120, whole - left - right - 20)
    labels, height = _stack(marks, above)
    domain = {"rates": [0, 1], "forest": [-1, 1]}.get(chart.form)
    axis = alt.Axis(
        format="%" if domain else "~g",
        title=_wrapped(chart.axis, width),
        labelFlush=False,
        tickCount=5 if width > 240 else 2,
    )
    x: Json = {"scale": alt.Scale(domain=domain or alt.Undefined), "axis": axis}
    y, top = (alt.Y(field, scale=None, axis=None) for field in ("y:Q", "top:Q"))
    series, end = _series(chart, marks, width), width + right
    names = _layer(labels).mark_text(align="left", x=-left, fontWeight=600 if above else 400)
    layers = [
        _layer(labels).mark_rule(color=_INK, opacity=0.14, x=-left, x2=end).encode(y=top),
        names.encode(y=y, text="row:N", href="label_link:N"),
        _layer(marks).mark_text(align="right", x=end).encode(y=y, text="text:N", href="label_link:N"),
    ]
    if chart.form == "forest":
        layers.append(
            _layer([{}]).mark_rule(color=_INK, strokeDash=[3, 3], opacity=0.6).encode(x=alt.datum(0))
        )
    intervals = _intervals(marks, series, 8 if chart.form == "flow" else 2)
    layers += [
        intervals.encode(y=y, x=alt.X("low:Q", **x), x2="high"),
        _points(marks, series).encode(y=y, x=alt.X("at:Q", **x)),
    ]
    return alt.LayerChart(layer=layers, width=width, height=height)


def _curve(chart: Chart, whole: int) -> alt.LayerChart:
    """Draws a rate against a numeric factor, with any predicted lines behind it."""
    marks, width = _marks(chart), whole - 76
    xs = sorted({float(point.row) for point in chart.points})
    order = list(dict.fromkeys(point.series for point in chart.points))
    # Series are set a little apart, so that their intervals do not hide each other.
    nudge = (xs[-1] - xs[0]) * 0.06 if xs else 0
    for mark, point in zip(marks, chart.points, strict=True):
        mark["x"] = float(point.row) + (order.index(point.series) - (len(order) - 1) / 2) * nudge
    ticks = xs[:: 1 + len(xs) * 45 // width]
    x = alt.X("x:Q").scale(zero=False, nice=False, padding=24)
    x = x.axis(title=_wrapped(chart.by, width), values=ticks, format="~g")
    axis = alt.Axis(title=_wrapped(chart.axis, 260), format="%", tickCount=5)
    scale = alt.Scale(domain=[0, 1], padding=12)
    low, at, high = (alt.Y(field, scale=scale, axis=axis) for field in ("low:Q", "at:Q", "high:Q"))
    series = _series(chart, marks, width)
    layers = [
        _intervals(marks, series).encode(x=x, y=low, y2="high"),
        _points(marks, series).encode(x=x, y=at),
    ]
    # Counts that would run into each other are left to the chart's table.
    if sum(len(mark["text"]) + 3 for mark in marks) * _LETTER < width:
        layers.append(_layer(marks).mark_text(dy=-9).encode(x=x, y=high, text="text:N", href="label_link:N"))
    predicted = [
        {"x": place, "at": rate, "name": name} for name, line in chart.lines.items() for place, rate in line
    ]
    if predicted:
        legend = alt.Legend(title=None, orient="bottom", symbolStrokeColor=_INK, symbolSize=500, columns=2)
        lines = _layer(predicted).mark_line(color=_INK, strokeWidth=1.5, opacity=0.75)
        layers.insert(0, lines.encode(x=x, y=at, strokeDash=alt.StrokeDash("name:N", legend=legend)))
    return alt.LayerChart(layer=layers, width=width, height=260)
