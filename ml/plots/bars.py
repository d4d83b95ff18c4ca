"""Importances and coefficients, as bars with the largest on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.models.linear.coefficients import named_terms, wald
from ml.models.linear.model import LogisticModel
from ml.models.linear.report import Inference
from ml.models.model import Model
from ml.plots.axes import Axis, LevelAxis, PercentAxis
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, SWATCH, WHISKER, Style, class_key, tint
from ml.plots.picture import Body, picture
from ml.plots.svg import INK, MUTED, WHITE, line, pixels, tag, text, tooltip, width_of
from ml.plots.wording import class_names, figure

_MOST_BARS = 20


class _Bar(NamedTuple):
    label: str
    value: float
    shown: str
    style: Style
    interval: tuple[float, float] | None = None


def importance_plot(model: Model, importances: dict[str, float], subtitle: str) -> str:
    ranked, style = sorted(importances.items(), key=lambda item: -item[1]), Style(BLUE, SWATCH)
    bars = [_Bar(name, share, f"{share:.1%}", style) for name, share in ranked[:_MOST_BARS]]
    whole = "the spread of the scores" if isinstance(model.predictor, LogisticModel) else "the impurity removed"
    axis = PercentAxis(f"Share of {whole}", 0, min(1.04 * bars[0].value, 1) or 1)
    rest = ranked[_MOST_BARS:]
    note = f"Not shown: {len(rest):,} more, with {sum(share for _, share in rest):.1%} in all." if rest else ""
    return picture(
        f"Feature importance for {model.target}", subtitle, _bars(bars, axis), [(style, "Importance")], [note]
    )


def coefficient_plot(model: Model, fitted: LogisticModel, inference: Inference | None, subtitle: str) -> str:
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
    scales = dict(zip(model.schema.names, fitted.terms.scales.tolist(), strict=True))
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
        bars.append(
            _Bar(label if binary else f"{names[class_line]}: {label}", value, figure(value, 3), style, interval)
        )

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
    return picture(title, subtitle, _bars(bars, axis, marked=True), legend, notes)


def _largest(sizes: Floats) -> list[tuple[int, int]]:
    """Their rows and columns, in order."""
    places = np.flatnonzero(np.isfinite(sizes))
    if len(places) > _MOST_BARS:
        places = places[np.argpartition(-sizes.ravel()[places], _MOST_BARS)[:_MOST_BARS]]
    return [divmod(at, sizes.shape[1]) for at in sorted(places.tolist(), key=lambda at: (-sizes.flat[at], at))]


def _references(model: Model, fitted: LogisticModel) -> str:
    features = (feature for feature in model.schema.features if feature.name in fitted.references)
    levels = ", ".join(f"{f.name}={f.levels[fitted.references[f.name]]}" for f in features)
    return levels and f"Levels are measured against {levels}."


def _bars(bars: Sequence[_Bar], axis: Axis, marked: bool = False) -> Body:
    pitch = 24 if len(bars) > 6 else 36
    spare = max((width_of(bar.shown) for bar in bars), default=0) + 10
    chart = Chart(axis, LevelAxis("", [bar.label for bar in reversed(bars)]), pitch * max(len(bars), 1), spare)
    zero, marks = chart.x(0), []
    for row, bar in enumerate(bars):
        x, y = chart.x(bar.value), (row + 0.5) * pitch
        fill = tint(bar.style.colour, 0.3) if marked else bar.style.colour
        parts = [
            tooltip(f"{bar.label}: {bar.shown}"),
            tag("rect", x=min(x, zero), y=y - 0.3 * pitch, width=abs(x - zero), height=0.6 * pitch, fill=fill),
            text(chart.width + spare, y, bar.shown, anchor="end", fill=MUTED),
        ]
        if bar.interval:
            low, high = map(pixels, chart.x(bar.interval))
            outline = f"M{low} {pixels(y - 4)}v8m0-4H{high}m0-4v8"
            parts.append(tag("path", d=outline, fill="none", stroke=INK, stroke_width=1.25, class_="interval"))
        if marked:
            parts.append(bar.style.marker(x, y, scale=1.15, stroke=WHITE, stroke_width=0.75))
        marks.append(tag("g", *parts, class_="bar"))
    return chart.body(line(zero, 0, zero, chart.height, MUTED), *marks)
