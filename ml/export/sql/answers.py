"""From a predictor's outputs to the packed answer: the class's position and the probabilities, or the one value."""

from ml.evaluation.calibration import LEAST_CHANCE, Calibrator, Curve
from ml.export.curves import Pieces, pieces
from ml.export.sql.dialect import Dialect
from ml.export.sql.expressions import case, chain, exp
from ml.export.sql.steps import Steps
from ml.models.decision import TIED_WITHIN
from ml.models.model import Model


def select_answer(steps: Steps, model: Model, outputs: list[str]) -> str:
    dialect = steps.dialect
    if not model.classes:
        return steps.select(dialect.packed(outputs))
    if model.calibrator:
        outputs = _calibrate(steps, model.calibrator, outputs)
    if model.threshold is not None:
        decision = case([(f"{outputs[1]} >= {dialect.number(model.threshold)}", "1")], "0")
    else:
        steps.add("voted", {"highest": dialect.greatest(outputs)}, keep=True)
        decision = case((f"highest <= {outputs[label]} + {TIED_WITHIN}", str(label)) for label in model.tie_order)
    return steps.select(dialect.packed([decision, *outputs]))


def _calibrate(steps: Steps, calibrator: Calibrator, chances: list[str]) -> list[str]:
    curves = calibrator.curves
    own = list(zip(curves, chances[-len(curves) :], strict=True))
    if calibrator.method == "platt":
        scores = steps.add_numbered("platt", "u", (_platt_score(steps.dialect, *pair) for pair in own), keep=True)
        values = [_sigmoid(score) for score in scores]
    else:
        values = [_piecewise(steps.dialect, pieces(calibrator.method, curve), chance) for curve, chance in own]
    mapped = steps.add_numbered("mapped", "m", values, keep=True)
    if len(mapped) == 1:
        return steps.add_numbered("calibrated", "c", [f"1 - {mapped[0]}", mapped[0]])
    steps.add("mapped_total", {"total": chain(" + ", mapped)}, keep=True)
    scaled = (case([("total > 0", f"{value} / total")], chance) for value, chance in zip(mapped, chances, strict=True))
    return steps.add_numbered("calibrated", "c", scaled)


def _sigmoid(score: str) -> str:
    """Written so that no power is above 0."""
    numerator = case([(f"{score} < 0", exp(score))], "1")
    lesser_odds = exp(f"-abs({score})")
    return f"{numerator} / (1 + {lesser_odds})"


def _piecewise(dialect: Dialect, curve: Pieces, chance: str) -> str:
    number = dialect.number
    *lines, last = (
        f"{number(slope)} * ({chance} - {number(start)}) + {number(value)}" if slope else number(value)
        for start, slope, value in zip(curve.starts, curve.slopes, curve.values, strict=True)
    )
    conditions = (f"{chance} < {number(end)}" for end in curve.ends[:-1])
    return case(zip(conditions, lines, strict=True), last)


def _platt_score(dialect: Dialect, curve: Curve, chance: str) -> str:
    least, most = dialect.number(LEAST_CHANCE), dialect.number(1 - LEAST_CHANCE)
    held = case([(f"{chance} < {least}", least), (f"{chance} > {most}", most)], chance)
    return f"{dialect.number(curve.x[0])} * ln({held} / (1 - {held})) + {dialect.number(curve.y[0])}"
