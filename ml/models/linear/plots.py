"""A linear model's coefficients and its loss by iteration, and what its boundary is drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.messages import counted
from ml.models.kind import Outline, Terrain
from ml.models.linear.coefficients import Slot, named_terms, shown_lines, term_name
from ml.models.linear.model import LinearModel
from ml.models.linear.references import measured_coefficients, reference_levels
from ml.models.linear.report import Convergence, Inference
from ml.models.linear.wald import Wald
from ml.models.links import output_count
from ml.models.model import Model
from ml.models.params import QueryOptions
from ml.plots.axes import Axis
from ml.plots.bars import MOST_BARS, Bar, bar_chart
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, STROKE, WHISKER, Style, class_key
from ml.plots.picture import picture
from ml.plots.svg import INK, WHITE
from ml.plots.wording import class_names, figure, not_in_file

_MOST_STEPS = 1000
_MOST_DOTS = 40


class _Shown(NamedTuple):
    """A coefficient that gets a bar."""

    slots: list[Slot]
    line: int
    value: float
    interval: tuple[float, float] | None


def coefficient_plot(model: Model, outline: Outline, options: QueryOptions) -> str:
    fitted: LinearModel = model.predictor
    names, binary = class_names(model.classes), fitted.coefficients.shape[1] == 1
    # Standard errors are stored in the columns' units, and a product's cannot be converted term by term.
    own_units = bool(fitted.basis.pairs) and fitted.standard_errors is not None
    shown, total = _largest_coefficients(fitted, own_units)
    bars, legend = _bars_and_legend(shown, names or (f"lower {model.target}", f"higher {model.target}"), binary)

    ends = [0.0]
    for bar in bars:
        ends += [bar.value, *(bar.interval or ())]
    changed = model.target if not names else "log-odds" if binary else "the class's score"
    axis = Axis(f"Change in {changed}", min(ends), max(ends), 0.05)
    extent = [f"The largest {len(bars)} of {total:,} coefficients."] if total > len(bars) else []
    notes = [
        " ".join(extent + _how_to_read(fitted, shown, names, own_units)),
        *_about_intervals(outline.facts.inference, bars),
    ]
    title = f"Coefficients for {model.target}" + (f" = {names[1]}" if len(names) == 2 else "")
    return picture(title, outline.title, bar_chart(bars, axis, marked=True), legend, notes)


def _largest_coefficients(fitted: LinearModel, own_units: bool) -> tuple[list[_Shown], int]:
    """And how many there are in all, without the intercepts."""
    standardised = measured_coefficients(fitted)
    values = fitted.basis.in_original_units(standardised) if own_units else standardised
    named, lines = [(term, slots) for term, slots in named_terms(fitted) if slots], shown_lines(fitted)
    sizes = np.abs(values[[term for term, _ in named], lines.start :])
    shown = []
    for row, column in _largest(sizes):
        (term, slots), line = named[row], lines[column]
        value, interval = float(values[term, line]), None
        if fitted.standard_errors is not None:
            unit = 1.0 if own_units else _standard_unit(fitted, slots[0])
            error = float(fitted.standard_errors[term, line]) * unit
            interval = Wald(fitted.residual_freedom).interval(value, error) if 0 < error < 1e300 else None
        shown.append(_Shown(slots, line, value, interval))
    return shown, sizes.size


def _standard_unit(fitted: LinearModel, slot: Slot) -> float:
    if slot.level is not None:
        return 1.0
    return float(fitted.basis.scales[fitted.basis.schema.names.index(slot.feature)])


def _bars_and_legend(
    shown: list[_Shown], names: Sequence[str], binary: bool
) -> tuple[list[Bar], list[tuple[Style, str]]]:
    """A bar has the colour of its class: with two classes, of the one that it speaks for."""
    bars_of_class = np.bincount([one.line for one in shown], minlength=len(names))
    styles, key = class_key(names, bars_of_class.astype(np.float64))
    bars = []
    for slots, line, value, interval in shown:
        label = term_name(slots) if binary else f"{names[line]}: {term_name(slots)}"
        style = styles[int(value > 0) if binary else line]
        bars.append(Bar(label, value, figure(value, 3), style, interval))
    if binary:
        legend = [(style, f"Towards {name}") for style, name in key]
    else:
        used = {bar.style for bar in bars}
        legend = [(style, name) for style, name in key if style in used]
    if any(bar.interval for bar in bars):
        legend.append((Style(INK, WHISKER), "95% interval"))
    return bars, legend


def _how_to_read(fitted: LinearModel, shown: list[_Shown], names: Sequence[str], own_units: bool) -> list[str]:
    sentences = ["A number's coefficient is for one " + ("of its own units." if own_units else "standard deviation.")]
    if fitted.has_reference_class:
        sentences.append(f"Classes are measured against {names[0]}.")
    drawn = {slot.feature for one in shown for slot in one.slots}
    if levels := [f"{name}={level}" for name, level in reference_levels(fitted).items() if name in drawn]:
        sentences.append(f"Levels are measured against {', '.join(levels)}.")
    return sentences


def _about_intervals(inference: Inference | None, bars: list[Bar]) -> list[str]:
    if not inference:
        return []
    has_some, clusters = any(bar.interval for bar in bars), inference.get("clusters")
    notes = [f"Intervals are clustered over {clusters:,} groups."] if has_some and clusters else []
    # A penalty is the default, and goes without saying.
    if reasons := [reason for reason in inference["withheld"] if reason["code"] != "penalty"]:
        notes.append(f"{'Some intervals' if has_some else 'Intervals'} are withheld. {reasons[0]['message']}")
    return notes


def _largest(sizes: Floats) -> list[tuple[int, int]]:
    """Their rows and columns, in order."""
    places = np.flatnonzero(np.isfinite(sizes))
    if len(places) > MOST_BARS:
        places = places[np.argpartition(-sizes.ravel()[places], MOST_BARS)[:MOST_BARS]]
    largest_first = sorted(places.tolist(), key=lambda place: (-sizes.flat[place], place))
    return [divmod(place, sizes.shape[1]) for place in largest_first]


def loss_plot(model: Model, outline: Outline, options: QueryOptions) -> str:
    convergence: Convergence | None = outline.facts.convergence
    if not convergence:
        raise not_in_file("losses")
    losses = np.array(convergence["losses"])
    steps = _steps_to_draw(losses)
    x, y = steps.astype(np.float64), losses[steps]
    across = Axis("Iteration", 0, max(x[-1], 1), 0.03, whole=True)
    chart = Chart(
        across,
        Axis(f"{'Log-loss' if model.classes else 'Half the squared errors'} plus penalty", y.min(), y.max(), 0.06),
    )
    dotted = zip(x, y, strict=True) if len(x) <= _MOST_DOTS else ()
    dots = [Style(BLUE).marker(chart.x(step), chart.y(loss), stroke=WHITE) for step, loss in dotted]
    status, iterations = convergence["status"].replace("_", " "), counted(convergence["iterations"], "iteration")
    legend = [(Style(BLUE, STROKE), f"From {figure(y[0])} to {figure(y[-1])}")]
    subtitle = f"{outline.title} · solver {convergence['solver']}, {iterations}: {status}"
    return picture("Training loss", subtitle, chart.body(chart.curve(x, y, BLUE), *dots), legend)


def _steps_to_draw(losses: Floats) -> Ints:
    steps = np.flatnonzero(np.isfinite(losses))
    if len(steps) <= _MOST_STEPS:
        return steps
    # The extremes of each stretch, so that no spike is lost.
    stretches = np.array_split(steps, _MOST_STEPS // 2)
    extremes = [part[pick(losses[part])] for part in stretches for pick in (np.argmin, np.argmax)]
    return np.unique([steps[0], *extremes, steps[-1]])


def terrain(fitted: LinearModel) -> Terrain:
    basis, outputs = fitted.basis, output_count(fitted.link, fitted.coefficients.shape[1])
    largest = [np.abs(basis.grid(fitted.coefficients, index + 1)).max() for index in range(len(basis.means))]
    nanoseconds = 12 * outputs + len(basis.blocks) * (3 + outputs / 2)
    return Terrain(nanoseconds, basis.means, np.array(largest), basis.scales)
