"""A linear model's coefficients and its loss by iteration, and what its boundary is drawn from."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import counted
from ml.models.kind import Outline, Terrain
from ml.models.linear.coefficients import named_terms, wald
from ml.models.linear.model import LogisticModel
from ml.models.linear.report import Convergence, Inference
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


def coefficient_plot(model: Model, outline: Outline, options: QueryOptions) -> str:
    fitted: LogisticModel = model.predictor
    inference: Inference | None = outline.facts.inference
    names, binary = class_names(model.classes), fitted.coefficients.shape[1] == 1
    # Standard errors are stored in the columns' units, and a product's cannot be converted term by term.
    own_units = bool(fitted.terms.pairs) and fitted.standard_errors is not None
    values = fitted.terms.in_original_units(fitted.coefficients) if own_units else fitted.coefficients
    terms = [(term, slots) for term, slots in named_terms(fitted) if slots]
    first_line = int(fitted.has_reference_class)
    sizes = np.abs(values[[term for term, _ in terms], first_line:])
    chosen = _largest(sizes)
    lines = [column + first_line for _, column in chosen]
    styles, legend = class_key(names, np.bincount(lines, minlength=len(names)).astype(np.float64))
    scales = dict(zip(model.terms.schema.names, fitted.terms.scales.tolist(), strict=True))
    bars = []
    for (row, _), class_line in zip(chosen, lines, strict=True):
        term, slots = terms[row]
        value, interval = float(values[term, class_line]), None
        if fitted.standard_errors is not None:
            scale = 1.0 if own_units or slots[0].level is not None else scales[slots[0].feature]
            if 0 < (error := float(fitted.standard_errors[term, class_line]) * scale) < 1e300:
                test = wald(value, error)
                interval = test["coefficient_ci_low"], test["coefficient_ci_high"]
        label = ":".join(slot.name for slot in slots)
        style = styles[int(value > 0) if binary else class_line]
        bars.append(Bar(label if binary else f"{names[class_line]}: {label}", value, figure(value, 3), style, interval))

    used = {bar.style for bar in bars}
    legend = [(style, f"Towards {name}" if binary else name) for style, name in legend if binary or style in used]
    legend += [(Style(INK, WHISKER), "95% interval")] if any(bar.interval for bar in bars) else []
    ends = [0.0, *(end for bar in bars for end in (bar.value, *(bar.interval or ())))]
    axis = Axis("Change in log-odds" if binary else "Change in the class's score", min(ends), max(ends), 0.05)
    notes = [
        f"The largest {len(bars)} of {sizes.size:,} coefficients." if sizes.size > len(bars) else "",
        "A number's coefficient is for one " + ("of its own units." if own_units else "standard deviation."),
        f"Classes are measured against {names[0]}." if fitted.has_reference_class else "",
        _references(model, fitted),
    ]
    # A penalty is the default, and goes without saying.
    reasons = [why["message"] for why in (inference["withheld"] if inference else ()) if why["code"] != "penalty"]
    notes = [" ".join(filter(None, notes)), *(f"Intervals are withheld. {reason}" for reason in reasons[:1])]
    title = f"Coefficients for {model.target}" + (f" = {names[1]}" if binary else "")
    return picture(title, outline.title, bar_chart(bars, axis, marked=True), legend, notes)


def _largest(sizes: Floats) -> list[tuple[int, int]]:
    """Their rows and columns, in order."""
    places = np.flatnonzero(np.isfinite(sizes))
    if len(places) > MOST_BARS:
        places = places[np.argpartition(-sizes.ravel()[places], MOST_BARS)[:MOST_BARS]]
    return [divmod(at, sizes.shape[1]) for at in sorted(places.tolist(), key=lambda at: (-sizes.flat[at], at))]


def _references(model: Model, fitted: LogisticModel) -> str:
    features = (feature for feature in model.terms.schema.features if feature.name in fitted.references)
    levels = ", ".join(f"{f.name}={f.levels[fitted.references[f.name]]}" for f in features)
    return levels and f"Levels are measured against {levels}."


def loss_plot(model: Model, outline: Outline, options: QueryOptions) -> str:
    convergence: Convergence | None = outline.facts.convergence
    if not convergence:
        raise not_in_file("losses")
    losses = np.array(convergence["losses"])
    steps = np.flatnonzero(np.isfinite(losses))
    if len(steps) > _MOST_STEPS:
        # The extremes of each stretch, so that no spike is lost.
        stretches = np.array_split(steps, _MOST_STEPS // 2)
        extremes = [part[pick(losses[part])] for part in stretches for pick in (np.argmin, np.argmax)]
        steps = np.unique([steps[0], *extremes, steps[-1]])
    x, y = steps.astype(np.float64), losses[steps]
    chart = Chart(
        Axis("Iteration", 0, max(x[-1], 1), 0.03, whole=True), Axis("Log-loss plus penalty", y.min(), y.max(), 0.06)
    )
    dots = [Style(BLUE).marker(chart.x(a), chart.y(b), stroke=WHITE) for a, b in zip(x, y, strict=True) if len(x) <= 40]
    status, iterations = convergence["status"].replace("_", " "), counted(convergence["iterations"], "iteration")
    legend = [(Style(BLUE, STROKE), f"From {figure(y[0])} to {figure(y[-1])}")]
    subtitle = f"{outline.title} · solver {convergence['solver']}, {iterations}: {status}"
    return picture("Training loss", subtitle, chart.body(chart.curve(x, y, BLUE), *dots), legend)


def terrain(fitted: LogisticModel) -> Terrain:
    terms, classes = fitted.terms, max(fitted.coefficients.shape[1], 2)
    largest = [np.abs(terms.grid(fitted.coefficients, index + 1)).max() for index in range(len(terms.means))]
    nanoseconds = 12 * classes + len(terms.blocks) * (3 + classes / 2)
    return Terrain(nanoseconds, terms.means, np.array(largest), terms.scales)
