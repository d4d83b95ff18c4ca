"""A number's curve, with its error band and the training rows beneath it."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.digits import digits_for
from ml.features.schema import Feature
from ml.models.additive.plots.subject import BAND, Subject
from ml.plots.axes import Axis, axis_of
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, GREY, STROKE, SWATCH, Style, tint
from ml.plots.picture import picture
from ml.plots.svg import MUTED, line, tag, tooltip
from ml.plots.wording import figure, percent, value_of

_BARS = 48
# As a share of the curve's height.
_ROOM_FOR_ROWS = 0.25
# A tail of under this share of the rows is left out, if it would take more than that share of the width.
_TAIL, _WIDEST_TAIL = 0.005, 0.4


def curve_plot(subject: Subject) -> str:
    [feature], knots, rows = subject.features, subject.table.axes[0].points, subject.support.rows
    errors = np.zeros(len(rows)) if subject.support.errors is None else subject.support.errors
    shown = _without_long_tails(knots, rows[:-1])
    x, y, margins = knots[shown], subject.values[shown], BAND * errors[shown]
    low, high = min((y - margins).min(), 0.0), max((y + margins).max(), 0.0)
    chart = Chart(axis_of(feature, x, 0.02), Axis(subject.unit, low - _ROOM_FOR_ROWS * (high - low), high, 0.04))
    outline = chart.points(np.append(x, x[::-1]), np.append(y + margins, (y - margins)[::-1]))
    body = chart.body(
        *_rows_beneath(chart, x, rows[shown]),
        line(0, chart.y(0), chart.width, chart.y(0), MUTED),
        tag("polygon", points=outline, fill=BLUE, fill_opacity=0.18, class_="band"),
        chart.curve(x, y, BLUE),
    )
    legend = [
        (Style(BLUE, STROKE), "Effect"),
        (Style(tint(BLUE, 0.25), SWATCH), "95% band"),
        (Style(tint(GREY, 0.7), SWATCH), "Training rows"),
    ]
    notes = [_about_ends(feature, knots, rows[:-1], shown)]
    if rows[-1]:
        gap, margin = figure(subject.values[-1], 3), figure(BAND * errors[-1], 2)
        notes.append(f"A missing value adds {gap} ± {margin}. Of the rows, {percent(rows[-1] / rows.sum())} had one.")
    return picture(subject.title, subject.subtitle, body, legend, notes)


def _without_long_tails(knots: Floats, rows: Floats) -> slice:
    reached = np.cumsum(rows) / (rows.sum() or 1.0)
    first, last = np.searchsorted(reached, [_TAIL, 1 - _TAIL]).clip(max=len(knots) - 1).tolist()
    widest = _WIDEST_TAIL * (knots[-1] - knots[0])
    start = first if knots[first] - knots[0] > widest else 0
    stop = last + 1 if knots[-1] - knots[last] > widest else len(knots)
    shown = slice(start, stop)
    return shown if len(knots[shown]) > 2 else slice(0, len(knots))


def _rows_beneath(chart: Chart, knots: Floats, rows: Floats) -> list[str]:
    """A knot's rows lie around it. With few knots, each is a value of its own."""
    places, edges = chart.x(knots), np.linspace(0, chart.width, _BARS + 1)
    if len(knots) > _BARS:
        ends = np.concatenate([places[:1] - 1e-6, (places[1:] + places[:-1]) / 2, places[-1:] + 1e-6])
        counts = np.diff(np.interp(edges, ends, np.append(0.0, np.cumsum(rows))))
        centres = (edges[1:] + edges[:-1]) / 2
    else:
        counts, centres = rows, places
    width, tallest = chart.width / _BARS - 1, 0.8 * chart.height * _ROOM_FOR_ROWS / (1 + _ROOM_FOR_ROWS)
    bars = []
    for centre, count in zip(centres, counts, strict=True):
        height = max(tallest * count / counts.max(), 1.0) if count > 0 else 0.0
        size = {"x": centre - width / 2, "y": chart.height - height, "width": width, "height": height}
        bars.append(tag("rect", tooltip(f"About {count:,.0f} rows"), fill=tint(GREY, 0.7), class_="rows", **size))
    return bars


def _about_ends(feature: Feature, knots: Floats, rows: Floats, shown: slice) -> str:
    low, high = (value_of(feature, knot, digits_for(knots)) for knot in knots[[0, -1]])
    ends = f"Below {low} and above {high}, the curve stays level."
    hidden = 1 - rows[shown].sum() / (rows.sum() or 1.0)
    return ends if len(knots[shown]) == len(knots) else f"The farthest {hidden:.1%} of the rows are not drawn. {ends}"
