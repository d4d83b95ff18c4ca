"""Drawing some of the rows at random, to bound the cost of a step."""

import numpy as np

from ml.base.arrays import Ints


def sampled_rows(rows: int, most: int, seed: int) -> Ints:
    """Places among so many rows, in rising order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])
