"""How texts travel with a matrix of inputs.

A text's own cell holds its length, which is all that the log, drift and the check for gaps need to know of it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ml.base.arrays import Floats


class _WithTexts(np.ndarray[Any, np.dtype[np.float64]]):
    """A slice or a copy has none."""

    texts: Mapping[int, Sequence[str]] = {}

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return with_texts, (np.asarray(self), self.texts)


def with_texts(matrix: Floats, texts: Mapping[int, Sequence[str]]) -> Floats:
    """`texts` has those of each text input, by its position. Where the cell is missing, any will do."""
    if not texts:
        return matrix
    carrier = matrix.view(_WithTexts)
    carrier.texts = texts
    return carrier


def texts_in(matrix: Floats, position: int) -> Sequence[str]:
    """A matrix that was made up, as for timing a model, needs none for cells of length 0."""
    if (texts := getattr(matrix, "texts", {}).get(position)) is not None:
        return list(texts)
    assert not (matrix[:, position] > 0).any(), "The texts were lost on the way."
    return [""] * len(matrix)
