"""From a predictor's outputs to the packed answer: the class's position and the probabilities, or the one value."""

from ml.evaluation.calibration import LEAST_CHANCE, Calibrator, Curve
from ml.export.curves import pieces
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
    number, curves = steps.dialect.number, calibrator.curves
    own = list(zip(curves, chances[-len(curves) :], strict=True))
    if calibrator.method == "platt":
        scores = steps.add_numbered("platt", "u", (_platt_score(steps.dialect, *pair) for pair in own), keep=True)
        values = [f"{case([(f'{u} < 0', exp(u))], '1')} / (1 + {exp(f'-abs({u})')})" for u in scores]
    else:
        values = []
        for curve, chance in own:
            ends, *lines = pieces(calibrator.method, curve)
            *results, last = (
                f"{number(slope)} * ({chance} - {number(start)}) + {number(value)}" if slope else number(value)
                for start, slope, value in zip(*lines, strict=True)
            )
            values.append(case(zip((f"{chance} < {number(end)}" for end in ends[:-1]), results, strict=True), last))
    mapped = steps.add_numbered("mapped", "m", values, keep=True)
    if len(mapped) == 1:
        return steps.add_numbered("calibrated", "c", [f"1 - {mapped[0]}", mapped[0]])
    steps.add("mapped_total", {"total": chain(" + ", mapped)}, keep=True)
    scaled = (case([("total > 0", f"{value} / total")], chance) for value, chance in zip(mapped, chances, strict=True))
    return steps.add_numbered("calibrated", "c", scaled)


def _platt_score(dialect: Dialect, curve: Curve, chance: str) -> str:
    least, most = dialect.number(LEAST_CHANCE), dialect.number(1 - LEAST_CHANCE)
    held = case([(f"{chance} < {least}", least), (f"{chance} > {most}", most)], chance)
    return f"{dialect.number(curve.x[0])} * ln({held} / (1 - {held})) + {dialect.number(curve.y[0])}"
