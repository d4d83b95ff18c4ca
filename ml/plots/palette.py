"""Okabe and Ito's colours, which colour-blind readers can tell apart, each paired with a shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.plots.svg import WHITE, pixels, tag

BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#9AA3AE"
COLOURS = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MOST_STYLES = 28

# Outlines of about the same area around the origin. Their number has no factor in common with that of the colours.
SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "M0-5.2L5 3.6H-5z",
    "M-3.6-3.6h7.2v7.2h-7.2z",
    "M0-5.2L5.2 0L0 5.2L-5.2 0z",
    "M0 5.2L5-3.6H-5z",
    "M-1.7-5h3.4v3.3h3.3v3.4h-3.3v3.3h-3.4v-3.3h-3.3v-3.4h3.3z",
)
SWATCH = "M-6-6h12v12h-12z"
STROKE = "M-7-1.5h14v3h-14z"
DASHES = "M-7-1h5v2h-5zM2-1h5v2h-5z"
WHISKER = "M-7-4h1.5v3.2h11v-3.2h1.5v8h-1.5v-3.2h-11v3.2h-1.5z"


class Style(NamedTuple):
    colour: str
    shape: str = SHAPES[0]

    def marker(self, x: float, y: float, *children: str, scale: float = 1, **attributes: str | float | None) -> str:
        place = f"translate({pixels(x)} {pixels(y)})" + (f" scale({pixels(scale)})" if scale != 1 else "")
        return tag("path", *children, d=self.shape, fill=self.colour, transform=place, **attributes)


Legend = list[tuple[Style, str]]
OTHER = Style(GREY)


class Key(NamedTuple):
    """Each class's style, and the legend that explains them."""

    styles: list[Style]
    legend: Legend


def class_key(names: Sequence[str], prominence: Floats) -> Key:
    """A class looks the same in every picture, unless there are too many: then all but the most prominent are grey."""
    chosen = list(range(len(names)))
    if len(names) > MOST_STYLES:
        chosen = sorted(i for i in np.argsort(-prominence, kind="stable")[: MOST_STYLES - 1].tolist() if prominence[i])
    styles = [OTHER] * len(names)
    for rank, index in enumerate(chosen):
        styles[index] = Style(COLOURS[rank % len(COLOURS)], SHAPES[rank % len(SHAPES)])
    others = [(OTHER, f"{len(names) - len(chosen):,} others")] if len(chosen) < len(names) else []
    return Key(styles, [(styles[index], names[index]) for index in chosen] + others)


def blend(start: str, end: str, share: float) -> str:
    pairs = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex().upper()


def tint(colour: str, strength: float) -> str:
    return blend(WHITE, colour, strength)


def ramp(share: float) -> str:
    """For amounts, from light to dark."""
    return blend("#9CD0F0", BLUE, 2 * share) if share < 0.5 else blend(BLUE, "#082B66", 2 * share - 1)
