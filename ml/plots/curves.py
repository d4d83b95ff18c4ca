"""The ROC, calibration and loss curves."""

import numpy as np

from ml.base.messages import counted
from ml.evaluation.metrics import Metrics
from ml.models.linear.report import Convergence
from ml.models.model import Model
from ml.plots.axes import Axis, PercentAxis
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, DASHES, GREY, SHAPES, STROKE, VERMILION, Style
from ml.plots.picture import picture
from ml.plots.svg import WHITE, line, tag, tooltip
from ml.plots.wording import class_names, figure, percent

_MOST_STEPS = 1000
_CURVE, _DIAGONAL, _POINT = Style(BLUE, STROKE), Style(GREY, DASHES), Style(VERMILION, SHAPES[3])


def roc_plot(model: Model, metrics: Metrics, subtitle: str) -> str:
    curve, confusion = metrics["roc"], metrics["confusion_matrix"]
    assert curve
    assert confusion
    false, true = curve["false_positive_rate"], curve["true_positive_rate"]
    chart, diagonal = _unit_square("False positive rate", "True positive rate")
    false_rate, true_rate = (called / (missed + called) for missed, called in confusion)
    body = chart.body(
        tag("polygon", points=chart.points([*false, 1], [*true, 0]), fill=BLUE, fill_opacity=0.08),
        diagonal,
        chart.curve(false, true, BLUE),
        _POINT.marker(chart.x(false_rate), chart.y(true_rate), scale=1.4, stroke=WHITE, class_="decision"),
    )
    decisions = f"Its decisions (TPR {percent(true_rate)}, FPR {percent(false_rate)})"
    legend = [(_CURVE, f"AUC {metrics['auc']:.3f}"), (_POINT, decisions), (_DIAGONAL, "Chance")]
    return picture(f"ROC curve for {_positive(model)}", subtitle, body, legend)


def calibration_plot(model: Model, metrics: Metrics, subtitle: str) -> str:
    curve, binary = metrics["calibration"], len(model.classes) == 2
    chart, diagonal = _unit_square(
        "Predicted probability" if binary else "Probability of the predicted class",
        "Observed share" if binary else "Share predicted rightly",
    )
    dots = [
        tag(
            "circle",
            tooltip(f"Predicted {predicted:.1%}, observed {observed:.1%}, n = {figure(weight)}"),
            cx=chart.x(predicted),
            cy=chart.y(observed),
            r=3 + 6 * (weight / max(curve["weight"])) ** 0.5,
            fill=BLUE,
            stroke=WHITE,
            stroke_width=1.5,
        )
        for predicted, observed, weight in zip(curve["predicted"], curve["observed"], curve["weight"], strict=True)
    ]
    body = chart.body(diagonal, chart.curve(curve["predicted"], curve["observed"], BLUE), *dots)
    legend = [(Style(BLUE), "Bins of 10%, larger with more rows"), (_DIAGONAL, "Perfect calibration")]
    title = f"Calibration for {_positive(model)}" if binary else "Calibration"
    note = f"Brier score {figure(metrics['brier'], 3)}. Below the diagonal, the model's probabilities are too high."
    return picture(title, subtitle, body, legend, [note])


def loss_plot(convergence: Convergence, subtitle: str) -> str:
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
    legend = [(_CURVE, f"From {figure(y[0])} to {figure(y[-1])}")]
    subtitle = f"{subtitle} · solver {convergence['solver']}, {iterations}: {status}"
    return picture("Training loss", subtitle, chart.body(chart.curve(x, y, BLUE), *dots), legend)


def _unit_square(x_title: str, y_title: str) -> tuple[Chart, str]:
    chart = Chart(PercentAxis(x_title, 0, 1, 0.03), PercentAxis(y_title, 0, 1, 0.035))
    return chart, line(chart.x(0), chart.y(0), chart.x(1), chart.y(1), GREY, stroke_width=1.5, stroke_dasharray="5 4")


def _positive(model: Model) -> str:
    return f"{model.target} = {class_names(model.classes)[1]}"
