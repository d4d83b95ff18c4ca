"""Rows as markers."""

from collections.abc import Sequence

from ml.base.arrays import Floats, Ints
from ml.base.messages import counted
from ml.plots.palette import Style
from ml.plots.svg import WHITE, tag


def markers(x: Floats, y: Floats, labels: Ints, styles: Sequence[Style]) -> str:
    """At these pixels. The more there are, the smaller and fainter."""
    scale, opacity = _scale_and_opacity(len(x))
    numbers = {style: number for number, style in enumerate(dict.fromkeys(styles))}
    shapes = [style.marker(0, 0, scale=scale, id=f"marker{number}") for style, number in numbers.items()]
    uses = [
        f'<use href="#marker{numbers[styles[label]]}" x="{across:.1f}" y="{down:.1f}"/>'
        for across, down, label in zip(x.tolist(), y.tolist(), labels.tolist(), strict=True)
    ]
    return tag("g", tag("defs", *shapes), *uses, stroke=WHITE, stroke_width=0.7, fill_opacity=opacity, class_="points")


def _scale_and_opacity(count: int) -> tuple[float, float]:
    if count <= 100:
        return 1.3, 1.0
    return (0.95, 0.85) if count <= 600 else (0.7, 0.75)


def rows_shown(drawn: int, sampled: int, rows: int) -> str:
    words = f"A random sample of {sampled:,} of {rows:,} rows" if sampled < rows else f"All {counted(rows, 'row')}"
    return words + (f", less {sampled - drawn:,} with a missing value." if drawn < sampled else ".")
