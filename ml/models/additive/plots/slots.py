"""A category's levels or a scorecard's bins, as bars."""

import numpy as np

from ml.base.digits import percentage
from ml.models.additive.plots.subject import BAND, Subject
from ml.models.additive.wording import slot_labels
from ml.plots.axes import Axis
from ml.plots.bars import MOST_BARS, Bar, bar_chart
from ml.plots.palette import BLUE, SWATCH, WHISKER, Style
from ml.plots.picture import picture
from ml.plots.svg import INK
from ml.plots.wording import figure

_STYLE = Style(BLUE, SWATCH)


def slots_plot(subject: Subject) -> str:
    [axis], [feature], values = subject.table.axes, subject.features, subject.values
    rows, errors, events = subject.support
    slots = held = np.flatnonzero(rows)
    if len(held) > MOST_BARS + 1:
        slots = np.sort(held[np.argsort(-rows[held] * values[held] ** 2, kind="stable")[:MOST_BARS]])
    # Bins and the calendar's parts have an order of their own.
    if axis.kind == "groups" and feature.name in subject.model.inputs.positions:
        slots = slots[np.argsort(-values[slots], kind="stable")]
    labels, bars, ends = slot_labels(axis, feature), [], [0.0]
    for slot in slots.tolist():
        value = float(values[slot])
        interval = None if errors is None else (value - BAND * errors[slot], value + BAND * errors[slot])
        rate = "" if events is None else f", {percentage(events[slot] / rows[slot])} positive"
        shown = f"{figure(value, 3)} ({figure(rows[slot])} {'row' if rows[slot] == 1 else 'rows'}{rate})"
        bars.append(Bar(labels[slot], value, shown, _STYLE, interval))
        ends += [value, *(interval or ())]
    legend = [(_STYLE, "Points")] if errors is None else [(_STYLE, "Effect"), (Style(INK, WHISKER), "95% interval")]
    note = f"The {len(slots)} of {len(held):,} levels that matter most." if len(slots) < len(held) else ""
    body = bar_chart(bars, Axis(subject.unit, min(ends), max(ends), 0.05), marked=errors is not None)
    return picture(subject.title, subject.subtitle, body, legend, [note])
