"""Bars with the largest on top, and the plot of importances."""

from collections.abc import Sequence
from typing import NamedTuple

from ml.base.digits import percentage
from ml.models.model import Model
from ml.plots.axes import Axis, LevelAxis, PercentAxis
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, SWATCH, Style, tint
from ml.plots.picture import Body, picture
from ml.plots.svg import INK, MUTED, WHITE, line, pixels, tag, text, tooltip, width_of

MOST_BARS = 20


class Bar(NamedTuple):
    label: str
    value: float
    shown: str
    style: Style
    interval: tuple[float, float] | None = None


def importance_plot(model: Model, importances: dict[str, float], subtitle: str) -> str:
    ranked, style = sorted(importances.items(), key=lambda item: -item[1]), Style(BLUE, SWATCH)
    bars = [Bar(name, share, percentage(share), style) for name, share in ranked[:MOST_BARS]]
    axis = PercentAxis(f"Share of {model.kind.importance_of}", 0, min(1.04 * bars[0].value, 1) or 1)
    rest = ranked[MOST_BARS:]
    note = f"Not shown: {len(rest):,} more, with {sum(share for _, share in rest):.1%} in all." if rest else ""
    return picture(
        f"Feature importance for {model.target}", subtitle, bar_chart(bars, axis), [(style, "Importance")], [note]
    )


def bar_chart(bars: Sequence[Bar], axis: Axis, marked: bool = False) -> Body:
    pitch = 24 if len(bars) > 6 else 36
    spare = max((width_of(bar.shown) for bar in bars), default=0) + 10
    chart = Chart(axis, LevelAxis("", [bar.label for bar in reversed(bars)]), pitch * max(len(bars), 1), spare)
    zero, marks = chart.x(0), []
    for row, bar in enumerate(bars):
        x, y = chart.x(bar.value), (row + 0.5) * pitch
        fill = tint(bar.style.colour, 0.3) if marked else bar.style.colour
        parts = [
            tooltip(f"{bar.label}: {bar.shown}"),
            tag("rect", x=min(x, zero), y=y - 0.3 * pitch, width=abs(x - zero), height=0.6 * pitch, fill=fill),
            text(chart.width + spare, y, bar.shown, anchor="end", fill=MUTED),
        ]
        if bar.interval:
            low, high = map(pixels, chart.x(bar.interval))
            outline = f"M{low} {pixels(y - 4)}v8m0-4H{high}m0-4v8"
            parts.append(tag("path", d=outline, fill="none", stroke=INK, stroke_width=1.25, class_="interval"))
        if marked:
            parts.append(bar.style.marker(x, y, scale=1.15, stroke=WHITE, stroke_width=0.75))
        marks.append(tag("g", *parts, class_="bar"))
    return chart.body(line(zero, 0, zero, chart.height, MUTED), *marks)
