"""A classifier's decisions over two features, with the rows that it learned from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.threads import spans
from ml.features.labels import encode_labels
from ml.models.kind import Terrain
from ml.models.model import Model
from ml.plots import plane
from ml.plots.axes import Axis, axis_of
from ml.plots.chart import Chart
from ml.plots.palette import COLOURS, class_key, tint
from ml.plots.picture import picture
from ml.plots.points import markers, rows_shown
from ml.plots.regions import Classify, outlines
from ml.plots.svg import MUTED, WHITE, tag, text, tooltip, width_of
from ml.plots.wording import class_names, value_of
from ml.table.cells.columns import Table

_CELLS_AT_ONCE = 500_000
_NANOSECONDS = 40e6
_SAMPLES_A_SIDE = (24, 400)
_EVEN_SAMPLES = 120


class Sample(NamedTuple):
    """Some of a data set's `rows`, with the two features and the target."""

    table: Table
    rows: int


def boundary_plot(model: Model, axes: tuple[int, int], ranked: list[int], sample: Sample | None, subtitle: str) -> str:
    names, terrain = class_names(model.classes), plane.terrain_of(model)
    x, y, actual = _points(model, axes, sample)
    chart = Chart(_axis(model, terrain, axes[0], x), _axis(model, terrain, axes[1], y))
    held = plane.typical_row(model, terrain)
    classify = _classifier(model, axes, held, chart)
    side = int(np.clip((_NANOSECONDS / terrain.nanoseconds) ** 0.5, *_SAMPLES_A_SIDE))
    across = _samples(chart.x(plane.thresholds(terrain, axes[0])), chart.width, side)
    down = _samples(chart.y(plane.thresholds(terrain, axes[1])), chart.height, side)
    labels = classify(np.tile(across, len(down)), np.repeat(down, len(across))).reshape(len(down), len(across))

    prominence = _shares(labels.ravel(), len(names)) + _shares(actual, len(names))
    styles, legend = class_key(names, prominence)
    regions = [
        tag("path", tooltip(names[label]), d=path, fill=tint(styles[label].colour, 0.18))
        for label, path in sorted(outlines(classify, across, down, labels, terrain.has_upright_regions).items())
    ]
    body = chart.body(
        tag("g", *regions, stroke=MUTED, stroke_width=0.9, stroke_linejoin="round", class_="regions"),
        markers(chart.x(x), chart.y(y), actual, styles),
        _region_names(across, down, labels, names) if len(names) > len(COLOURS) else "",
        grid=False,
    )
    others = [index for index in ranked if index not in axes]
    notes = [
        f"Shading: the predicted class. {_about_points(model, sample, len(actual))}",
        _held_at(model, held, others),
    ]
    return picture(f"Decision boundary for {model.target}", subtitle, body, legend, notes)


def _points(model: Model, axes: tuple[int, int], sample: Sample | None) -> tuple[Floats, Floats, Ints]:
    if sample is None:
        return np.empty(0), np.empty(0), np.empty(0, np.int64)
    x, y = (sample.table[model.inputs.names[index]].values for index in axes)
    target = sample.table[model.target]
    rows = np.flatnonzero(~np.isnan(x) & ~np.isnan(y) & ~np.isnan(target.values))
    labels = encode_labels(target.take(rows), model.classes)
    return x[rows[labels >= 0]], y[rows[labels >= 0]], labels[labels >= 0].astype(np.int64)


def _axis(model: Model, terrain: Terrain, index: int, values: Floats) -> Axis:
    feature = model.inputs.features[index]
    if len(values):
        return axis_of(feature, values)
    return axis_of(feature, plane.landmarks(model, terrain, index), padding=0.3)


def _shares(labels: Ints, classes: int) -> Floats:
    return np.bincount(labels, minlength=classes) / max(len(labels), 1)


def _about_points(model: Model, sample: Sample | None, drawn: int) -> str:
    if sample is None:
        return "The training rows are not available."
    sampled = len(sample.table[model.target].values)
    words = f"Points: {rows_shown(drawn, sampled, sample.rows).lower()}"
    if len(model.inputs.features) > 2:
        words += " They differ in other features too, so some may seem misplaced."
    return words


def _classifier(model: Model, axes: tuple[int, int], held: Floats, chart: Chart) -> Classify:
    """The class that prediction gives at each pixel, with calibration and threshold."""
    step = max(_CELLS_AT_ONCE // max(len(held), len(model.classes)), 1)

    def classify(x: Floats, y: Floats) -> Ints:
        labels, matrix = np.empty(len(x), np.int64), np.tile(held, (min(step, len(x)), 1))
        for span in spans(len(x), step):
            rows = matrix[: span.stop - span.start]
            rows[:, axes[0]], rows[:, axes[1]] = chart.values_at(x[span], y[span])
            labels[span] = model.decide(model.outputs(rows))
        return labels

    return classify


def _samples(cuts: Floats, length: float, most: int) -> Floats:
    """Even steps, and if there is time a sample between each two thresholds, so that no thin region is missed."""
    cuts = np.unique(np.round(4 * cuts[(cuts > 0) & (cuts < length)]) / 4)
    if len(cuts) + _EVEN_SAMPLES > most:
        return np.linspace(0, length, most)
    return np.union1d(np.linspace(0, length, _EVEN_SAMPLES), (cuts[:-1] + cuts[1:]) / 2)


def _held_at(model: Model, held: Floats, others: list[int]) -> str:
    features = model.inputs.features
    values = ", ".join(f"{features[i].name}={value_of(features[i], held[i], 6)}" for i in others[:100])
    if len(others) < 2:
        return values and f"The other feature is held at {values}."
    return f"The other {len(others):,} features are held at typical values: {values}."


def _region_names(across: Floats, down: Floats, labels: Ints, names: Sequence[str]) -> str:
    """Where colours repeat, each region with room for it has its class written in it."""
    step, written = 4, []
    rows, columns = (np.searchsorted(at, np.arange(0, at[-1], step)) for at in (down, across))
    even = labels[np.ix_(rows, columns)]
    for label in np.flatnonzero(np.bincount(even.ravel()) >= 20).tolist():
        room = min(width_of(names[label], bold=True), 120)
        reach = int(room / 2 / step) + 1
        is_tall_enough = _surrounded(even == label, 2)
        places = np.argwhere(_surrounded(is_tall_enough.T, reach).T)
        if len(places):
            from_middle = np.abs(places - np.median(places, axis=0)).sum(axis=1)
            row, column = places[from_middle.argmin()].tolist()
            written.append(text(column * step, row * step, names[label], room, "middle", bold=True))
    return tag("g", *written, stroke=WHITE, stroke_width=3, stroke_linejoin="round", paint_order="stroke")


def _surrounded(inside: Flags, reach: int) -> Flags:
    """Where so many rows on either side are inside too."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(inside, ((reach, reach), (0, 0))), 2 * reach + 1, axis=0)
    return np.asarray(windows.all(axis=-1))
