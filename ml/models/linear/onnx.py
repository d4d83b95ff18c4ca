"""Logistic regression in ONNX."""

import numpy as np

from ml.base.moments import EXTREME
from ml.export.onnx.graph import Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.links import linked
from ml.models.linear.basis import CATEGORY, GAP, NUMBER, ONE
from ml.models.linear.model import LogisticModel


def logistic_outputs(op: Graph, fitted: LogisticModel, inputs: Inputs) -> str:
    return linked(op, fitted.link, _scores(op, fitted, inputs))


def _scores(op: Graph, fitted: LogisticModel, inputs: Inputs) -> str:
    terms, factors = fitted.terms, fitted.terms.factors
    kinds, dense = factors["kind"], terms.blocks[: terms.dense_count]
    values = op("Gather", inputs.matrix, factors["feature"], axis=1)
    centred = op("Sub", op("Mul", values, 0.5), 0.5 * factors["mean"])
    standardised = op("Clip", op("Mul", centred, 2.0 * factors["inverse_scale"]), -EXTREME, EXTREME)
    known = op("Where", kinds == NUMBER, standardised, (kinds == ONE).astype(np.float64))
    amounts = op("Where", op("IsNaN", values), np.isin(kinds, (ONE, GAP)).astype(np.float64), known)

    design = op("Gather", amounts, dense["first"], axis=1)
    if dense["second"].any():
        design = op("Mul", design, op("Gather", amounts, dense["second"], axis=1))
    scores = op("MatMul", design, fitted.coefficients[: len(dense)])
    for first, second, offset, width in terms.blocks[len(dense) :].tolist():
        slot, *more = (inputs.slots[factor - 1] for factor in (first, second) if kinds[factor] == CATEGORY)
        if more:
            slot = op("Add", op("Mul", slot, factors["width"][second]), more[0])
        part = op("Gather", fitted.coefficients[offset : offset + width], slot)
        for factor in (first, second):
            if kinds[factor] == NUMBER:
                part = op("Mul", part, op("Gather", amounts, [factor], axis=1))
        scores = op("Add", scores, part)
    return scores
