"""The ROC and calibration curves."""

from ml.evaluation.metrics import Metrics
from ml.models.model import Model
from ml.plots.axes import PercentAxis
from ml.plots.chart import Chart
from ml.plots.palette import BLUE, DASHES, GREY, SHAPES, STROKE, VERMILION, Style
from ml.plots.picture import picture
from ml.plots.svg import WHITE, line, tag, tooltip
from ml.plots.wording import class_names, figure, percent

_CURVE, _DIAGONAL, _POINT = Style(BLUE, STROKE), Style(GREY, DASHES), Style(VERMILION, SHAPES[3])


def roc_plot(model: Model, metrics: Metrics, subtitle: str) -> str:
    curve, confusion = metrics["roc"], metrics["confusion_matrix"]
    assert curve
    assert confusion
    false, true = curve["false_positive_rate"], curve["true_positive_rate"]
    chart, diagonal = _square("False positive rate", "True positive rate")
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
    # A rare class's bins would otherwise all lie in one corner.
    highest = max(curve["predicted"] + curve["observed"])
    chart, diagonal = _square(
        "Predicted probability" if binary else "Probability of the predicted class",
        "Observed share" if binary else "Share predicted rightly",
        min(1.1 * highest, 1.0) if 0 < highest < 0.5 else 1.0,
    )
    dots = [
        tag(
            "circle",
            tooltip(f"Predicted {predicted:.1%}, observed {observed:.1%}, n = {figure(weight)}"),
            cx=chart.x(predicted),
            cy=chart.y(observed),
            r=2.5 + 3 * (weight / max(curve["weight"])) ** 0.5,
            fill=BLUE,
            stroke=WHITE,
            stroke_width=1.5,
        )
        for predicted, observed, weight in zip(curve["predicted"], curve["observed"], curve["weight"], strict=True)
    ]
    body = chart.body(diagonal, chart.curve(curve["predicted"], curve["observed"], BLUE), *dots)
    legend = [(Style(BLUE), "Bins of rows, larger with more"), (_DIAGONAL, "Perfect calibration")]
    title = f"Calibration for {_positive(model)}" if binary else "Calibration"
    note = f"Brier score {figure(metrics['brier'], 3)}. Below the diagonal, the model's probabilities are too high."
    return picture(title, subtitle, body, legend, [note])


def _square(x_title: str, y_title: str, top: float = 1.0) -> tuple[Chart, str]:
    chart = Chart(PercentAxis(x_title, 0, top, 0.03), PercentAxis(y_title, 0, top, 0.035))
    ends = chart.x(0), chart.y(0), chart.x(top), chart.y(top)
    return chart, line(*ends, GREY, stroke_width=1.5, stroke_dasharray="5 4")


def _positive(model: Model) -> str:
    return f"{model.target} = {class_names(model.classes)[1]}"
