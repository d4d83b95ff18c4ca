"""The outlines of the regions in which a classifier gives each class.

A grid of samples finds the regions, and bisection finds where the class changes between neighbours. Each square of
the grid then gets one corner from those crossings (dual contouring), so outlines are as sharp as the model's own.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ml.base.arrays import Floats, Ints

Classify = Callable[[Floats, Floats], Ints]
_Corner = tuple[int, int]

_PRECISION = 0.1


def outlines(classify: Classify, x: Floats, y: Floats, labels: Ints, upright: bool) -> dict[int, str]:
    """Each class's path, from the `labels[row, column]` at these pixels. `upright` regions have only right angles."""
    across = _crossings(classify, x, y, labels)
    down = _crossings(lambda a, b: classify(b, a), y, x, labels.T).T
    corners = np.stack([_corners(across, down, x, upright), _corners(down.T, across.T, y, upright).T], axis=-1).round(1)
    return {label: "".join(_path(corners, loop) for loop in _loops(steps)) for label, steps in _steps(labels).items()}


def _crossings(classify: Classify, x: Floats, y: Floats, labels: Ints) -> Floats:
    """The x at which the class changes between each sample and the next in its row, or NaN."""
    rows, columns = np.nonzero(labels[:, :-1] != labels[:, 1:])
    low, high = x[columns], x[columns + 1]
    while len(wide := np.flatnonzero(high - low > _PRECISION)):
        middle = (low[wide] + high[wide]) / 2
        same = classify(middle, y[rows[wide]]) == labels[rows[wide], columns[wide]]
        low[wide[same]], high[wide[~same]] = middle[same], middle[~same]
    crossings = np.full((len(y), len(x) - 1), np.nan)
    crossings[rows, columns] = (low + high) / 2
    return crossings


def _corners(across: Floats, down: Floats, x: Floats, upright: bool) -> Floats:
    """The x of each square's corner, with a ring of flat squares along the edge."""
    across, down = np.pad(across, 1, constant_values=np.nan), np.pad(down, 1, constant_values=np.nan)
    x = np.pad(x, 1, "edge")
    found = [across[:-1], across[1:]]
    if not upright:
        sides = np.where(np.isnan(down), np.nan, x)
        found += [sides[:, :-1], sides[:, 1:]]
    counts = np.sum(~np.isnan(found), axis=0)
    return np.where(counts > 0, np.nansum(found, axis=0) / np.maximum(counts, 1), (x[:-1] + x[1:]) / 2)


def _steps(labels: Ints) -> dict[int, dict[_Corner, list[_Corner]]]:
    """For each class, the steps from corner to corner that lead clockwise around its samples."""
    padded = np.pad(labels, 1, constant_values=-1)
    steps: dict[int, dict[_Corner, list[_Corner]]] = defaultdict(lambda: defaultdict(list))
    for neighbours, start, end in (
        (padded[:-2, 1:-1], (0, 0), (0, 1)),
        (padded[1:-1, 2:], (0, 1), (1, 1)),
        (padded[2:, 1:-1], (1, 1), (1, 0)),
        (padded[1:-1, :-2], (1, 0), (0, 0)),
    ):
        differ = labels != neighbours
        for label, (row, column) in zip(labels[differ].tolist(), np.argwhere(differ).tolist(), strict=True):
            steps[label][row + start[0], column + start[1]].append((row + end[0], column + end[1]))
    return steps


def _loops(steps: dict[_Corner, list[_Corner]]) -> list[list[_Corner]]:
    loops = []
    for start, onward in steps.items():
        while onward:
            loop = [start]
            while (corner := steps[loop[-1]].pop()) != start:
                loop.append(corner)
            loops.append(loop)
    return loops


def _path(corners: Floats, loop: list[_Corner]) -> str:
    points = [tuple(point) for point in corners[tuple(zip(*loop, strict=True))].tolist()]
    turns = (
        f"{x:g} {y:g}"
        for before, (x, y), after in zip(points[-1:] + points[:-1], points, points[1:] + points[:1], strict=True)
        if not (before[0] == x == after[0] or before[1] == y == after[1])
    )
    return f"M{listed}z" if (listed := " ".join(turns)) else ""
