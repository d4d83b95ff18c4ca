"""A logistic model's linear score, taken apart by feature."""

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.linear.basis import read_block
from ml.models.linear.model import LogisticModel
from ml.models.problem import Parts


class LinearExplainer:
    """A number counts from its training mean, and a category from the average of its levels."""

    def __init__(self, model: LogisticModel) -> None:
        self._terms, self._centred = model.terms, model.coefficients.copy()
        support = np.array(model.stored_memory.get("support", np.ones(model.terms.count)), np.float64)
        for span in model.terms.category_spans():
            average = support[span] @ self._centred[span] / (support[span].sum() or 1.0)
            self._centred[span] -= average
            self._centred[0] += average

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        lines = classes if self._centred.shape[1] > 1 else np.zeros(len(matrix), np.int64)
        contributions = np.zeros(matrix.shape)
        _contribute(self._terms.factors, self._terms.blocks, self._centred, lines, matrix, contributions)
        return Parts(self._centred[0].take(lines), contributions, None)


@kernel
def _contribute(
    factors: Records, blocks: Records, coefficients: Floats, lines: Ints, matrix: Floats, contributions: Floats
) -> None:
    """The two features of a product get half of it each, as their Shapley values do."""
    for row in range(len(matrix)):
        for index in range(1, len(blocks)):
            block = blocks[index]
            term, amount = read_block(factors, block, matrix[row])
            part = amount * coefficients[term, lines[row]]
            if block["second"]:
                part *= 0.5
                contributions[row, factors[block["second"]]["feature"]] += part
            contributions[row, factors[block["first"]]["feature"]] += part
