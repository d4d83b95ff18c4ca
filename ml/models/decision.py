"""From probabilities to a class."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.kernels import kernel

TIED_WITHIN = 1e-12


def decide(probabilities: Floats, tie_order: Ints, threshold: float | None) -> Ints:
    if threshold is not None:
        return (probabilities[:, 1] >= threshold).astype(np.int64)
    return most_probable(probabilities, tie_order)


def most_probable(probabilities: Floats, tie_order: Ints) -> Ints:
    winners = np.empty(len(probabilities), np.int64)
    _vote(probabilities, tie_order, winners)
    return winners


@kernel
def _vote(probabilities: Floats, tie_order: Ints, winners: Ints) -> None:
    for row in range(len(probabilities)):
        winner = tie_order[0]
        for label in tie_order:
            if probabilities[row, label] > probabilities[row, winner] + TIED_WITHIN:
                winner = label
        winners[row] = winner
