"""An additive model or a scorecard as text."""

import math
from bisect import bisect_left
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from app.cli.display import heading, line, table
from app.cli.text import figure
from ml.base.digits import digits_for, percentage

if TYPE_CHECKING:
    from melonserve_client import Client, Version

Shape = dict[str, Any]

_MOST_SHAPES = 25
_BLOCKS, _WIDTH = "▁▂▃▄▅▆▇█", 16


def show_shapes(client: "Client", version: "Version", name: str, whole: bool) -> None:
    found = client.view(version.model, name, version.version)
    if found["points"]:
        _scorecard(found, version)
    elif found["shapes"]:
        _curves(found, version, whole)
        reference = f"{version.model} --version {version.version}"
        line(f"To see one: melonserve plot {reference} shape --feature NAME -o shape.svg")
    if version.unused:
        line(f"These add nothing, and are not used: {', '.join(version.unused)}.")


def _scorecard(found: dict[str, Any], version: "Version") -> None:
    base, odds, double = (f"{found['points'][name]:g}" for name in ("base", "odds", "double"))
    heading("Scorecard")
    against = figure(version.positive_class)
    meaning = f"{base} points mean {odds} to 1 against {against}; {double} more double that."
    line(f"Add up one bin of each feature. {meaning}")
    rows = [
        [
            "" if place else shape["features"][0],
            one["label"],
            one["points"],
            f"{one['rows']:,.0f}",
            None if one["event_rate"] is None else percentage(one["event_rate"]),
            None if one["weight_of_evidence"] is None else f"{one['weight_of_evidence']:.3f}",
            "" if place else f"{shape['information_value']:.3f}",
        ]
        for shape in found["shapes"]
        for place, one in enumerate(shape["bins"])
    ]
    table(["Feature", "Bin", "Points", "Rows", "Event rate", "WoE", "IV"], rows, left=2, longest=200)


def _curves(found: dict[str, Any], version: "Version", whole: bool) -> None:
    several = len(found["base"]) > 1
    strongest: dict[tuple[str, ...], Shape] = {}
    for shape in found["shapes"]:
        features = tuple(shape["features"])
        strongest[features] = max(shape, strongest.get(features, shape), key=_reach)
    shapes = list(strongest.values())
    if several:
        heading("Shapes, each for the class that it moves most")
    else:
        summed = f"the log-odds of {figure(version.positive_class)}" if version.classes else version.target
        [base] = found["base"]
        digits = digits_for([base, base + _reach(shapes[0])])
        heading(f"Shapes, which add to {summed}, from a base of {figure(base, digits)}")
    rows = [
        [" × ".join(shape["features"]), *[shape["class"]] * several, *_course(shape), percentage(shape["importance"])]
        for shape in shapes[: None if whole else _MOST_SHAPES]
    ]
    table(["Feature", *["Class"] * several, "Curve", "Lowest", "Highest", "Importance"], rows, left=4 + several)
    if len(rows) < len(shapes):
        line(f"These are {len(rows)} of {len(shapes):,}. For all, add --all to melonserve show.")


def _cells(shape: Shape) -> list[tuple[float, str]]:
    """The value and the label of each cell that holds about a row or more."""
    labels = [axis["labels"] for axis in shape["axes"]]
    if len(labels) == 1:
        cells = list(zip(shape["values"], labels[0], shape["rows"], strict=True))
    else:
        cells = [
            (value, f"{first} and {second}", rows)
            for first, values, counts in zip(labels[0], shape["values"], shape["rows"], strict=True)
            for second, value, rows in zip(labels[1], values, counts, strict=True)
        ]
    least = min(0.5, max(rows for _, _, rows in cells))
    return [(value, label) for value, label, rows in cells if rows >= least]


def _reach(shape: Shape) -> float:
    return max(abs(value) for value, _ in _cells(shape))


def _course(shape: Shape) -> list[str]:
    ends = min(_cells(shape)), max(_cells(shape))
    return [
        _sparkline(shape),
        *(f"{'+' * (value > 0)}{value:,.{_decimals(shape)}f} at {label}" for value, label in ends),
    ]


def _decimals(shape: Shape) -> int:
    return max(2 - math.floor(math.log10(_reach(shape) or 1.0)), 0)


def _sparkline(shape: Shape) -> str:
    """Along the rows, from the least value to the greatest."""
    [axis, *others] = shape["axes"]
    if others or not axis["knots"]:
        return ""
    reached = list(accumulate(shape["rows"][:-1]))
    values = [shape["values"][bisect_left(reached, reached[-1] * (step + 0.5) / _WIDTH)] for step in range(_WIDTH)]
    low, span = min(values), (max(values) - min(values)) or 1.0
    return "".join(_BLOCKS[round((value - low) / span * (len(_BLOCKS) - 1))] for value in values)
