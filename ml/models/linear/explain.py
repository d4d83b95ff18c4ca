"""A linear model's score, taken apart by feature."""

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.linear.basis import read_block
from ml.models.linear.model import LinearModel
from ml.models.problem import Parts


class LinearExplainer:
    """A number counts from its training mean, and a category from the average of its levels."""

    def __init__(self, model: LinearModel) -> None:
        self._basis, self._centred = model.basis, model.coefficients.copy()
        support = model.support
        for span in model.basis.category_spans():
            average = support[span] @ self._centred[span] / (support[span].sum() or 1.0)
            self._centred[span] -= average
            self._centred[0] += average

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        lines = classes if self._centred.shape[1] > 1 else np.zeros(len(matrix), np.int64)
        contributions = np.zeros(matrix.shape)
        _contribute(self._basis.factors, self._basis.blocks, self._centred, lines, matrix, contributions)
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
