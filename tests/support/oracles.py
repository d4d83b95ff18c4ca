"""Independent fits to hold ours against."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def converged_scikit_learn(design, target, l2, weights=None):
    return LogisticRegression(C=1 / l2, solver="newton-cholesky", tol=1e-12, max_iter=500).fit(design, target, weights)


def by_hand(table, weights=None):
    """The design that the docs describe: z-scores with gap indicators, and a 0/1 column for each level and for gaps."""
    design = []
    weights = np.ones(len(next(iter(table.values())))) if weights is None else weights
    for cells in table.values():
        if any(isinstance(cell, str) for cell in cells):
            design += [[cell == level for cell in cells] for level in set(cells)]
            continue
        values = np.array(cells, float)
        known = ~np.isnan(values)
        mean = np.average(values[known], weights=weights[known])
        deviation = np.sqrt(np.average((values[known] - mean) ** 2, weights=weights[known]))
        design += [np.nan_to_num((values - mean) / deviation), *([~known] if not known.all() else [])]
    return np.array(design, float).T
