"""What every plot has around its body: a background, a title, a legend and notes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ml.plots.palette import Legend
from ml.plots.svg import (
    FONTS,
    INK,
    LINE,
    MUTED,
    SIZE,
    WHITE,
    group,
    paragraph,
    tag,
    text,
    told_apart,
    tooltip,
    width_of,
    wrap,
)

MARGIN = 20
BODY_WIDTH = 520
_LEGEND_LINE = 20
_LEGEND_LABEL = 230


class Body(NamedTuple):
    markup: str
    height: float
    width: float = BODY_WIDTH


def picture(title: str, subtitle: str, body: Body, legend: Legend, notes: Sequence[str] = ()) -> str:
    room = max(body.width, BODY_WIDTH)
    heading, y = _prose(subtitle, MARGIN + 22, room, "subtitle")
    entries, y = _legend(legend, y + 6, room)
    parts = [
        text(MARGIN, MARGIN + 8, title, room, size=16, bold=True),
        heading,
        entries,
        group(MARGIN + (room - body.width) // 2, y + 8, body.markup, class_="body"),
    ]
    y += body.height + 14
    for words in filter(None, notes):
        note, y = _prose(words, y + 2, room, "note")
        parts.append(note)
    width, height = math.ceil(room + 2 * MARGIN), math.ceil(y + 14)
    return tag(
        "svg",
        tooltip(title),
        tag("rect", width=width, height=height, fill=WHITE),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        font_family=FONTS,
        font_size=SIZE,
        fill=INK,
    )


def _prose(words: str, top: float, room: float, kind: str) -> tuple[str, float]:
    lines = wrap(words, room, 4)
    return paragraph(MARGIN, top + LINE / 2, lines, room, words, fill=MUTED, class_=kind), top + LINE * len(lines)


def _legend(legend: Legend, top: float, room: float) -> tuple[str, float]:
    """In one line if they fit, and otherwise in columns."""
    longest = _LEGEND_LABEL if len(legend) <= 8 else 138
    widths = [min(width_of(label), longest) + 34 for _, label in legend]
    if sum(widths) > room + 14:
        widths = [max(widths)] * len(widths)
    entries, x, y = [], 0.0, top
    names = told_apart([label for _, label in legend], longest)
    for (style, label), name, width in zip(legend, names, widths, strict=True):
        if x + width > room + 14:
            x, y = 0.0, y + _LEGEND_LINE
        middle = y + _LEGEND_LINE / 2
        entries.append(tag("g", style.marker(MARGIN + x + 7, middle), text(MARGIN + x + 19, middle, name, full=label)))
        x += width
    return tag("g", *entries, class_="legend"), y + _LEGEND_LINE * bool(legend)
