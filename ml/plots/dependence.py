"""Partial dependence: the mean answer over some rows, as one feature is set to each of its values in all of them."""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.base.digits import digits_for, percentage
from ml.base.messages import counted, quote, unknown_column
from ml.evaluation.drift import Spread
from ml.features.labels import find_label
from ml.features.schema import Feature
from ml.models.model import Model
from ml.plots.axes import Axis, PercentAxis, axis_of
from ml.plots.bars import MOST_BARS, Bar, bar_chart
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, COLOURS, STROKE, SWATCH, Legend, Style
from ml.plots.picture import Body, picture
from ml.plots.svg import MUTED, line, tag, tooltip
from ml.plots.wording import class_names, figure, not_applicable, value_of

ROWS = 300
_POINTS = 25
# Beyond these shares of the rows, there are too few to say what is usual.
_ENDS = (0.01, 0.99)


class Background(NamedTuple):
    """The rows that are averaged over, and what to say of them."""

    matrix: Floats
    note: str


def from_training(matrix: Floats) -> Background:
    return Background(
        matrix, f"Each value was put into {counted(len(matrix), 'training row')}, and the answers averaged."
    )


def from_profile(model: Model) -> Background:
    """Where the training rows are not at hand."""
    if model.profile is None:
        raise not_applicable("This version knows nothing of its training rows. Import it again with dataset.")
    random = np.random.default_rng(0)
    columns = [_drawn(*pair, random) for pair in zip(model.profile.features, model.inputs.features, strict=True)]
    note = "The training rows are not at hand, so the answers were averaged over rows whose features are independent."
    return Background(np.column_stack(columns), note)


def _drawn(spread: Spread, feature: Feature, random: np.random.Generator) -> Floats:
    if feature.levels:
        values = [*map(feature.code, spread.levels), np.nan, np.nan]
    else:
        values = [*spread.edges, *(spread.edges[-1:] or [np.nan]), np.nan]
    counts = np.array(spread.counts, np.float64) + 1e-9
    return np.asarray(random.choice(values, ROWS, p=counts / counts.sum()))


def choose_feature(model: Model, ranked: list[int], name: str | None) -> int:
    """By default, the most important."""
    inputs = model.inputs
    if name is not None and name not in inputs.positions:
        raise unknown_column(name, "feature", inputs.names, "feature")
    wanted = ranked if name is None else [inputs.positions[name]]
    usable = [position for position in wanted if position not in inputs.texts]
    if not usable:
        raise not_applicable(
            f"{quote(inputs.names[wanted[0]])} is free text. The version lists the words that weigh most."
        )
    return usable[0]


def dependence_plot(model: Model, background: Background, position: int, label: str | None, subtitle: str) -> str:
    feature, matrix = model.inputs.features[position], background.matrix.copy()
    matrix[:, model.inputs.texts] = np.nan
    own = background.matrix[:, position]
    known = own[~np.isnan(own)]
    if not len(known):
        raise not_applicable(f"{quote(feature.name)} is missing in nearly all rows. Choose another feature.")
    grid = _grid(feature, known)

    def mean_at(value: float) -> Floats:
        matrix[:, position] = value
        return np.asarray((model.outputs(matrix) / len(matrix)).sum(axis=0))

    means, notes = np.array([mean_at(value) for value in grid]), [background.note]
    as_bars = bool(feature.levels) or len(grid) <= 2
    shown = _outputs_shown(model, means, label, 1 if as_bars else len(COLOURS))
    if len(known) < len(own) and len(shown) == 1:
        # Worded together with the others, so that it has the digits to tell it from them.
        with_gap = np.append(means[:, shown[0]], mean_at(np.nan)[shown[0]])
        for_a_gap = _answers(model, with_gap)[-1]
        notes.append(f"A missing value gives {for_a_gap}.")
    if model.inputs.texts:
        notes.append("Texts were taken as missing.")
    if as_bars:
        body, legend = _bars(model, feature, grid, means[:, shown[0]], shown[0])
        hidden = len(feature.levels) - len(grid)
        if hidden > 0:
            notes.append(f"Not shown: {counted(hidden, 'rarer level')}.")
    else:
        body, legend = _curves(model, feature, grid, known, {output: means[:, output] for output in shown})
        notes.append("The ticks below divide the rows into tenths.")
    return picture(f"How {model.target} depends on {feature.name}", subtitle, body, legend, notes)


def _grid(feature: Feature, known: Floats) -> Floats:
    distinct, counts = np.unique(known, return_counts=True)
    if feature.levels:
        return distinct[np.argsort(-counts, kind="stable")[:MOST_BARS]]
    if len(distinct) <= 2 * _POINTS:
        return distinct
    # Some by the rows and some by the width, so that neither a crowd nor a tail is passed over.
    by_rows = np.quantile(known, np.linspace(*_ENDS, _POINTS), method="nearest")
    shares = np.linspace(0, 1, _POINTS)
    by_width = by_rows[0] * (1 - shares) + by_rows[-1] * shares
    return np.unique([by_rows, by_width.round() if np.all(known == known.round()) else by_width])


def _outputs_shown(model: Model, means: Floats, label: str | None, most: int) -> list[int]:
    """Of many classes, those whose probability moves most."""
    if label is not None and model.classes:
        return [find_label(label, model.classes, "label")]
    if len(model.classes) <= 2:
        return [means.shape[1] - 1]
    return sorted(np.argsort(-np.ptp(means, axis=0), kind="stable")[:most].tolist())


def _answers(model: Model, means: Floats) -> list[str]:
    return [percentage(mean) if model.classes else figure(mean, digits_for(means)) for mean in means]


def _answer_axis(model: Model, outputs: list[int], low: float, high: float) -> Axis:
    if not model.classes:
        return Axis(f"Mean predicted {model.target}", low, high, 0.05)
    of_what = f" of {class_names(model.classes)[outputs[0]]}" if len(outputs) == 1 else ""
    return PercentAxis(f"Mean probability{of_what}", low, max(high, low + 0.01), 0.05)


def _bars(model: Model, feature: Feature, grid: Floats, means: Floats, output: int) -> tuple[Body, Legend]:
    style = Style(BLUE, SWATCH)
    order = np.argsort(-means, kind="stable") if feature.levels else range(len(grid))
    answers = _answers(model, means)
    bars = [Bar(value_of(feature, grid[at], digits_for(grid)), means[at], answers[at], style) for at in order]
    axis = _answer_axis(model, [output], min(means.min(), 0.0), max(means.max(), 0.0))
    return bar_chart(bars, axis), [(style, "Mean answer")]


def _curves(
    model: Model, feature: Feature, grid: Floats, known: Floats, means: dict[int, Floats]
) -> tuple[Body, Legend]:
    heights = np.array(list(means.values()))
    chart = Chart(axis_of(feature, grid, 0.02), _answer_axis(model, list(means), heights.min(), heights.max()))
    deciles = chart.x(np.quantile(known, np.arange(1, 10) / 10, method="nearest"))
    marks, legend = [line(x, chart.height - 9, x, chart.height, MUTED, stroke_width=1.5) for x in deciles], []
    for colour, (output, own) in zip(COLOURS, means.items(), strict=False):
        name = class_names(model.classes)[output] if len(means) > 1 else "Mean answer"
        marks.append(tag("g", tooltip(name), chart.curve(grid, own, colour)))
        legend.append((Style(colour, STROKE), name))
    return chart.body(*marks), legend
