"""A pair's table as a heat map."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.digits import digits_for
from ml.features.schema import Feature
from ml.models.additive.plots.subject import Subject
from ml.models.additive.wording import MISSING, slot_labels
from ml.models.tables import Axis
from ml.plots.axes import LevelAxis
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, SWATCH, VERMILION, Style, tint
from ml.plots.picture import picture
from ml.plots.svg import MUTED, tag, tooltip
from ml.plots.wording import figure, value_of

_LEAST_PITCH, _LEAST_HEIGHT = 15, 160
_RAISING, _LOWERING = VERMILION, BLUE


def heat_map(subject: Subject) -> str:
    rows, values = subject.support.rows, subject.values
    (across, x_labels), (up, y_labels) = (
        _slots(axis, feature, rows.sum(axis=1 - place))
        for place, (axis, feature) in enumerate(zip(subject.table.axes, subject.features, strict=True))
    )
    x_name, y_name = (feature.name for feature in subject.features)
    chart = Chart(LevelAxis(x_name, x_labels), LevelAxis(y_name, y_labels), max(_LEAST_PITCH * len(up), _LEAST_HEIGHT))
    width, height = chart.width / len(across), chart.height / len(up)
    # Cells that hardly any row reached must not set the scale.
    largest = float(np.abs(values[rows >= min(1.0, rows.max())]).max()) or 1.0
    marks = []
    for column, first in enumerate(across.tolist()):
        for row, second in enumerate(up.tolist()):
            value, count = float(values[first, second]), rows[first, second]
            x, y = chart.x(column), chart.y(row)
            words = f"{x_labels[column]} and {y_labels[row]}: {figure(value, 3)}, about {count:,.0f} rows"
            cell = {"x": x - width / 2, "y": y - height / 2, "width": width, "height": height}
            marks.append(tag("rect", tooltip(words), fill=_colour(value / largest), class_="cell", **cell))
            if count >= 0.5:
                radius = 0.6 + 0.25 * min(width, height, 24) * (count / rows.max()) ** 0.5
                marks.append(tag("circle", cx=x, cy=y, r=radius, fill=MUTED, fill_opacity=0.6, pointer_events="none"))
    legend = [(Style(_colour(share), SWATCH), figure(share * largest, 2)) for share in (-1, -0.5, 0.5, 1)]
    note = f"{subject.unit}, on top of each feature's own effect. The cells are the model's knots, not evenly spaced."
    body = chart.body(*marks, grid=False)
    return picture(subject.title, subject.subtitle, body, [*legend, (Style(MUTED), "Training rows")], [note])


def _slots(axis: Axis, feature: Feature, rows: Floats) -> tuple[Ints, list[str]]:
    """With the gaps' only if there were any."""
    if axis.kind == "curve":
        digits = digits_for(axis.points)
        labels = [*(value_of(feature, knot, digits) for knot in axis.points.tolist()), MISSING]
    else:
        labels = slot_labels(axis, feature, most_levels=1)
    count = axis.size if rows[-1] else axis.size - 1
    return np.arange(count), labels[:count]


def _colour(share: float) -> str:
    return tint(_RAISING if share > 0 else _LOWERING, 0.9 * min(abs(share), 1.0))
