"""A linear model in ONNX."""

import numpy as np

from ml.base.arrays import Records
from ml.base.moments import EXTREME
from ml.export.onnx.graph import Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.links import linked
from ml.models.linear.basis import CATEGORY, GAP, NUMBER, ONE
from ml.models.linear.model import LinearModel


def linear_outputs(op: Graph, fitted: LinearModel, inputs: Inputs) -> str:
    return linked(op, fitted.link, _scores(op, fitted, inputs))


def _scores(op: Graph, fitted: LinearModel, inputs: Inputs) -> str:
    basis = fitted.basis
    kinds, dense, wide = basis.factors["kind"], basis.blocks[: basis.dense_count], basis.blocks[basis.dense_count :]
    amounts = _factor_amounts(op, basis.factors, inputs)
    design = op("Gather", amounts, dense["first"], axis=1)
    if dense["second"].any():
        design = op("Mul", design, op("Gather", amounts, dense["second"], axis=1))
    scores = op("MatMul", design, fitted.coefficients[: len(dense)])
    for first, second, offset, width in wide.tolist():
        slot, *second_slots = (inputs.slots[factor - 1] for factor in (first, second) if kinds[factor] == CATEGORY)
        if second_slots:
            slot = op("Add", op("Mul", slot, basis.factors["width"][second]), second_slots[0])
        part = op("Gather", fitted.coefficients[offset : offset + width], slot)
        for factor in (first, second):
            if kinds[factor] == NUMBER:
                part = op("Mul", part, op("Gather", amounts, [factor], axis=1))
        scores = op("Add", scores, part)
    return scores


def _factor_amounts(op: Graph, factors: Records, inputs: Inputs) -> str:
    """A column for each factor, as `read_factor` gives it. A category's is not used."""
    kinds = factors["kind"]
    values = op("Gather", inputs.matrix, factors["feature"], axis=1)
    half_centred = op("Sub", op("Mul", values, 0.5), 0.5 * factors["mean"])
    standardised = op("Clip", op("Mul", half_centred, 2.0 * factors["inverse_scale"]), -EXTREME, EXTREME)
    if_known = op("Where", kinds == NUMBER, standardised, (kinds == ONE).astype(np.float64))
    if_missing = np.isin(kinds, (ONE, GAP)).astype(np.float64)
    return op("Where", op("IsNaN", values), if_missing, if_known)
