"""A plotting area with two axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.plots.axes import Axis, LevelAxis, Ticks
from ml.plots.picture import BODY_WIDTH, Body
from ml.plots.svg import GRID, MUTED, RULE, group, line, pixels, tag, text, told_apart, width_of

_LONGEST_LEVEL = 190
_SLANTED_LEVEL = 90


class Chart:
    """Marks are placed in pixels from the area's top left corner. `spare` is room to its right."""

    def __init__(self, x: Axis, y: Axis, height: float = 320, spare: float = 8) -> None:
        self._x, self._y, self.height = x, y, height
        self._y_ticks = y.ticks(7)
        self._label_room = min(max((width_of(label) for _, label in self._y_ticks), default=0), _LONGEST_LEVEL)
        self._left = round(self._label_room) + (32 if y.title else 10)
        self.width = BODY_WIDTH - self._left - spare
        choices = (x.ticks(most) for most in (8, 6, 4, 3, 2))
        self._x_ticks = next((ticks for ticks in choices if self._fit(ticks)), x.ticks(2))
        is_crowded = not self._fit(self._x_ticks)
        self._slanted = is_crowded and isinstance(x, LevelAxis)
        if is_crowded and not self._slanted:
            self._x_ticks = self._x_ticks[:1]

    def x(self, values: Floats | Sequence[float] | float) -> Any:
        return self._x.share(values) * self.width

    def y(self, values: Floats | Sequence[float] | float) -> Any:
        return (1 - self._y.share(values)) * self.height

    def values_at(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self._x.values(x / self.width), self._y.values(1 - y / self.height)

    def points(self, x: Floats | Sequence[float], y: Floats | Sequence[float]) -> str:
        """As a polyline or a polygon takes them."""
        return " ".join(f"{pixels(a)},{pixels(b)}" for a, b in zip(self.x(x), self.y(y), strict=True))

    def curve(self, x: Floats | Sequence[float], y: Floats | Sequence[float], colour: str) -> str:
        pen = {"stroke": colour, "stroke_linejoin": "round", "stroke_linecap": "round"}
        return tag("polyline", points=self.points(x, y), fill="none", stroke_width=2.5, class_="curve", **pen)

    def body(self, *marks: str, grid: bool = True) -> Body:
        across = [(self.x(value), label) for value, label in self._x_ticks]
        down = [(self.y(value), label) for value, label in self._y_ticks]
        slant = 0.72 * min(max(width_of(label) for _, label in across), _SLANTED_LEVEL) if self._slanted else 0
        bottom = round(self.height + 36 + slant)
        markup = group(
            self._left,
            0,
            *self._rules(across, down, grid),
            tag("rect", width=self.width, height=self.height, fill="none", stroke=RULE, class_="area"),
            *marks,
            self._x_labels(across),
            self._y_labels(down),
            text(self.width / 2, bottom, self._x.title, self.width + 16, "middle", 13, class_="x-title"),
            self._y_title(),
        )
        return Body(markup, bottom + 6)

    def _rules(self, across: Ticks, down: Ticks, grid: bool) -> list[str]:
        """At these pixels. Without a grid, they are short strokes outside the area."""
        top, right, colour = (0, self.width, GRID) if grid else (self.height, 0, RULE)
        rules = [line(x, top, x, self.height + 4, colour) for x, _ in across]
        if not isinstance(self._y, LevelAxis) or self._y.title:
            rules += [line(-4, y, right, y, colour) for y, _ in down]
        return rules

    def _y_title(self) -> str:
        x, y = -self.height / 2, 7 - self._left
        return text(x, y, self._y.title, self.height, "middle", 13, transform="rotate(-90)", class_="y-title")

    def _y_labels(self, down: Ticks) -> str:
        names = told_apart([label for _, label in down], self._label_room)
        labels = (text(-8, y, name, anchor="end", full=label) for (y, label), name in zip(down, names, strict=True))
        return tag("g", *labels, fill=MUTED if self._y.title else None, class_="y-ticks")

    def _x_labels(self, across: Ticks) -> str:
        names = told_apart([label for _, label in across], _SLANTED_LEVEL)
        labels = (self._x_label(x, label, name) for (x, label), name in zip(across, names, strict=True))
        return tag("g", *labels, fill=MUTED, class_="x-ticks")

    def _x_label(self, x: float, label: str, short: str) -> str:
        y = self.height + 15
        if self._slanted:
            room = min(_SLANTED_LEVEL, (x + self._left) * 1.4)
            return text(x, y - 3, short, room, "end", full=label, transform=f"rotate(-45 {pixels(x)} {pixels(y - 3)})")
        overhangs = self._left + x + width_of(label) / 2 > BODY_WIDTH + 18
        return "" if overhangs else text(x, y, label, anchor="middle")

    def _fit(self, ticks: Ticks) -> bool:
        gap = np.diff(self.x([value for value, _ in ticks])).min(initial=self.width)
        return all(width_of(label) + 12 <= gap for _, label in ticks)
