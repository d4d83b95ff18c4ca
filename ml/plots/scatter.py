"""A data set's rows over two columns, coloured by a third."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.digits import digits_for
from ml.base.messages import quote, unknown_column
from ml.features.classes import encode_classes
from ml.features.schema import Feature
from ml.plots.axes import Axis, LevelAxis, axis_of
from ml.plots.chart import Chart
from ml.plots.lumping import lumped
from ml.plots.palette import BLUE, GREY, MOST_STYLES, SHAPES, Key, Style, class_key, ramp
from ml.plots.picture import picture
from ml.plots.points import markers, rows_shown
from ml.plots.wording import class_names, not_applicable, value_of
from ml.table.cells.columns import Column
from ml.table.inference.profile import ColumnProfile

_TARGET_NAMES = ("class", "label", "target", "y", "outcome")
_MOST_NUMBERED_CLASSES = 10
_MOST_LEVELS = 16
_BANDS = 5


def choose_columns(
    profiles: Sequence[ColumnProfile], x: str | None, y: str | None, color: str | None
) -> tuple[ColumnProfile, ColumnProfile, ColumnProfile | None]:
    """By default the colour is what looks most like a class, and the axes are the first columns of measurements."""
    by_name = {profile.name: profile for profile in profiles}
    for role, name in (("x", x), ("y", y), ("color", color)):
        if name is not None and name not in by_name:
            raise unknown_column(name, role, list(by_name))
    if color is None:
        color = _likeliest_class(profiles, x, y)
    free = [profile for profile in profiles if profile.name not in (x, y)]
    free.sort(key=lambda profile: _drawbacks_as_axis(profile, color))
    if len(free) < (x is None) + (y is None):
        raise not_applicable("A scatter plot needs two columns, and this data set has one. See its histogram instead.")
    across, down = (free.pop(0) if name is None else by_name[name] for name in (x, y))
    return across, down, None if color is None else by_name[color]


def _likeliest_class(profiles: Sequence[ColumnProfile], x: str | None, y: str | None) -> str | None:
    def merits(profile: ColumnProfile) -> tuple[bool, bool, int]:
        return profile.name.lower() in _TARGET_NAMES, profile.name not in (x, y), profile.position

    likely = [one for one in profiles if _has_classes(one) and 2 <= one.distinct <= MOST_STYLES and not one.identifier]
    return sorted(likely, key=merits)[-1].name if likely else None


def _drawbacks_as_axis(profile: ColumnProfile, color: str | None) -> tuple[bool, ...]:
    """The worst first."""
    return (
        profile.distinct < 2,
        profile.name == color,
        profile.identifier or profile.type == "text",
        _has_classes(profile),
        profile.type != "numeric",
    )


def scatter_plot(x: Column, y: Column, color: Column | None, rows: int, subtitle: str) -> str:
    drawn = np.flatnonzero(~np.isnan(x.values) & ~np.isnan(y.values))
    if not len(drawn):
        among = "row" if len(x.values) == rows else f"row in a sample of {len(x.values):,}"
        raise not_applicable(
            f"No {among} has both {quote(x.name)} and {quote(y.name)}. Choose other columns as x and y."
        )
    random = np.random.default_rng(0)
    (x_axis, across), (y_axis, down) = (_placed(column.take(drawn), random) for column in (x, y))
    labels, key = _colours(color) if color else _one_colour(len(x.values))
    chart = Chart(x_axis, y_axis)
    body = chart.body(markers(chart.x(across), chart.y(down), labels[drawn], key.styles))
    note = rows_shown(len(drawn), len(x.values), rows)
    if "categorical" in (x.type, y.type):
        note += " Rows of one level are spread out a little."
    subtitle += f" · coloured by {color.name}" if color else ""
    return picture(f"{y.name} against {x.name}", subtitle, body, key.legend, [note])


def _has_classes(profile: ColumnProfile) -> bool:
    return profile.type == "categorical" or (bool(profile.whole_numbers) and profile.distinct <= _MOST_NUMBERED_CLASSES)


def _placed(column: Column, random: np.random.Generator) -> tuple[Axis, Floats]:
    if column.type != "categorical":
        return axis_of(Feature.of(column), column.values), column.values
    codes = column.values.astype(np.int64)
    # The others need a place too.
    room = _MOST_LEVELS - 1 if len(column.levels) > _MOST_LEVELS else _MOST_LEVELS
    places, names = lumped(column.levels, np.bincount(codes), room)
    axis = LevelAxis(column.name, names)
    return axis, places[codes] + random.uniform(-0.28, 0.28, len(codes))


def _one_colour(rows: int) -> tuple[Ints, Key]:
    style = Style(BLUE)
    return np.zeros(rows, np.int64), Key([style], [(style, "A row")])


def _colours(column: Column) -> tuple[Ints, Key]:
    known = np.flatnonzero(~np.isnan(column.values))
    labels, present = np.full(len(column.values), -1), column.take(known)
    few = column.type == "numeric" and len(np.unique(present.values)) <= _MOST_NUMBERED_CLASSES
    if not len(known):
        key = Key([], [])
    elif column.type == "categorical" or few:
        # In a model's order, so that a class has the same colour there.
        classes, labels[known] = encode_classes(present, np.ones(len(known)), None, ())
        key = class_key(class_names(classes), np.bincount(labels[known], minlength=len(classes)).astype(np.float64))
    else:
        labels[known], key = _bands(present)
    missing = Style(GREY, SHAPES[-1])
    legend = [*key.legend, (missing, "(missing)")] if len(known) < len(labels) else key.legend
    # The label -1 picks the last style.
    return labels, Key([*key.styles, missing], legend)


def _bands(column: Column) -> tuple[Ints, Key]:
    """Ranges that hold about as many rows each."""
    ordered, feature = np.sort(column.values), Feature.of(column)
    starts = np.unique(ordered[np.arange(_BANDS) * len(ordered) // _BANDS])
    limits = [*np.searchsorted(ordered, starts).tolist(), len(ordered)]
    digits = digits_for(ordered[[0, -1]])
    names = [
        " to ".join(dict.fromkeys(value_of(feature, ordered[row], digits) for row in (start, end - 1)))
        for start, end in pairwise(limits)
    ]
    styles = [Style(ramp(band / max(len(names) - 1, 1)), SHAPES[band]) for band in range(len(names))]
    return np.searchsorted(starts, column.values, "right") - 1, Key(styles, list(zip(styles, names, strict=True)))
