"""A node as a card: the condition that leads to it, what it predicts, and from how many rows."""

import math
from collections.abc import Sequence

import numpy as np

from ml.base.digits import digits_for
from ml.base.messages import counted
from ml.models.model import Model
from ml.models.trees.plots.view import Shown
from ml.models.trees.readable import Node
from ml.plots.axes import Axis
from ml.plots.palette import Legend, Style, class_key, ramp, tint
from ml.plots.svg import GRID, LINE, MUTED, RULE, WHITE, group, line, paragraph, tag, text, told_apart, width_of, wrap
from ml.plots.wording import class_names, figure, percent

_PADDING = 10
_MOST_LINES = 7
_NARROWEST, _WIDEST = 104, 196
_NAME_ROOM = _WIDEST - 2 * _PADDING - 22 - width_of("100%")


class Colouring:
    """The style of each prediction: by class, or by its size among those shown."""

    def __init__(self, model: Model, nodes: Sequence[Node]) -> None:
        self.legend: Legend
        self._places = {label: place for place, label in enumerate(model.classes)}
        self._names = class_names(model.classes)
        self.short_names = dict(zip(self._names, told_apart(self._names, _NAME_ROOM, 13, bold=True), strict=True))
        if model.classes:
            predicted = np.bincount([self._places[node["prediction"]] for node in nodes], minlength=len(model.classes))
            self._styles, self.legend = class_key(self._names, predicted.astype(np.float64))
        else:
            low, high = (pick(float(node["prediction"]) for node in nodes) for pick in (min, max))
            self._axis = Axis("", low, high)
            self._digits = digits_for([low, high])
            shown = sorted({low, low / 2 + high / 2, high})
            self.legend = [(self._shade(value), figure(value, self._digits)) for value in shown]

    def prediction(self, node: Node) -> tuple[Style, str, str]:
        """Its style, its name, and how sure it is."""
        if not self._places:
            value = float(node["prediction"])
            spread = f"± {figure(math.sqrt(max(node['variance'], 0)), 2)}" if node["weight"] else ""
            return self._shade(value), figure(value, self._digits), spread
        place = self._places[node["prediction"]]
        share = percent(node["class_weights"][place] / node["weight"]) if node["weight"] else ""
        return self._styles[place], self._names[place], share

    def shares(self, node: Node) -> dict[Style, float]:
        """The parts of its bar: the classes of its rows, or the size of its prediction."""
        if not self._places:
            value = float(node["prediction"])
            return {self._shade(value): 0.04 + 0.96 * self._size(value)}
        shares: dict[Style, float] = {}
        for place, weight in enumerate(node["class_weights"]):
            if weight > 0:
                style = self._styles[place]
                shares[style] = shares.get(style, 0.0) + weight / node["weight"]
        return shares

    def _shade(self, value: float) -> Style:
        return Style(ramp(self._size(value)))

    def _size(self, value: float) -> float:
        return float(np.clip(self._axis.share(value), 0, 1))


class Card:
    def __init__(self, shown: Shown, colouring: Colouring, count: str) -> None:
        """`count` is the letter that stands for the weight of its rows."""
        self.shown, self._colouring, node = shown, colouring, shown.node
        if node:
            self._heading, self._count = node["condition"] or "All rows", f"{count} = {figure(node['weight'], 3)}"
            self._footer = f"+ {counted(shown.hidden, 'node')} below" if shown.hidden else ""
            self._style, self._name, self._sureness = colouring.prediction(node)
            self._short_name = colouring.short_names.get(self._name, self._name)
            rows = [
                width_of(self._name, 13, True) + width_of(self._sureness) + 26,
                width_of(f"{self._count}    #{node['id']}"),
            ]
        else:
            self._heading, self._footer = f"{shown.branches:,} smaller branches", f"+ {counted(shown.hidden, 'node')}"
            rows = []
        widest = max(width_of(self._heading), width_of(self._footer, bold=True), *rows)
        self.width = min(max(math.ceil(widest) + 2 * _PADDING, _NARROWEST), _WIDEST)
        self._lines = wrap(self._heading, _WIDEST - 2 * _PADDING, _MOST_LINES)
        self._top = 10 + LINE * len(self._lines)
        self.height = self._top + (50 if node else 0) + (20 if self._footer else 0)

    def draw(self, x: float, y: float) -> str:
        node, room = self.shown.node, self.width - 2 * _PADDING
        leaf = not self.shown.children and not self.shown.hidden
        fill, stroke = (tint(self._style.colour, 0.1), tint(self._style.colour, 0.75)) if leaf else (WHITE, RULE)
        dashes = "4 3" if self.shown.hidden else None
        parts = [
            tag("rect", width=self.width, height=self.height, rx=7, fill=fill, stroke=stroke, stroke_dasharray=dashes),
            paragraph(_PADDING, 14, self._lines, room, self._heading, class_="condition"),
            *(self._figures(node, tint(stroke, 0.3)) if node else ()),
        ]
        if self._footer:
            parts.append(text(_PADDING, self.height - 14, self._footer, room, bold=True, fill=MUTED, class_="hidden"))
        return group(x, y, *parts, class_="node" if node else "folded", id=f"node{node['id']}" if node else None)

    def _figures(self, node: Node, rule: str) -> list[str]:
        top, right, room = self._top, self.width - _PADDING, self.width - 2 * _PADDING
        name_room, number = room - 22 - width_of(self._sureness), f"#{node['id']}"
        parts = [
            line(0.5, top, self.width - 0.5, top, rule),
            self._style.marker(_PADDING + 5, top + 14),
            text(
                _PADDING + 16,
                top + 14,
                self._short_name,
                name_room,
                size=13,
                bold=True,
                full=self._name,
                class_="prediction",
            ),
            text(right, top + 14, self._sureness, anchor="end", fill=MUTED),
            text(_PADDING, top + 38, self._count, room - width_of(number) - 4, fill=MUTED, class_="weight"),
            text(right, top + 38, number, anchor="end", fill=MUTED),
            tag("rect", x=_PADDING, y=top + 24, width=room, height=4, fill=GRID),
        ]
        start = float(_PADDING)
        for style, share in self._colouring.shares(node).items():
            parts.append(tag("rect", x=start, y=top + 24, width=share * room, height=4, fill=style.colour))
            start += share * room
        return parts
