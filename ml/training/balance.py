"""Class weights and oversampling, both as row weights: copies of a row can then never fall into different folds."""

import numpy as np

from ml.base.arrays import Floats
from ml.features.labels import label_feature
from ml.features.schema import UNSEEN
from ml.training.examples import Examples
from ml.training.options import TrainingOptions


def rebalance(examples: Examples, request: TrainingOptions) -> tuple[Floats, list[float] | None]:
    """The weights to fit with, and by what factor each class's grew, if any did."""
    if request.class_weight is None and not request.oversample:
        return examples.weights, None
    labels, weights = examples.labels, examples.weights.copy()
    totals = np.bincount(labels, weights)
    if request.oversample:
        random = np.random.default_rng(request.seed)
        for label, total in enumerate(totals):
            rows = np.flatnonzero(labels == label)
            copies = round(min(len(rows) * (totals.max() / total - 1), 1e15))
            weights[rows] *= 1 + random.multinomial(copies, np.full(len(rows), 1 / len(rows)))
    if request.class_weight == "balanced":
        even_total = weights.mean() * len(weights) / len(totals)
        weights *= (even_total / np.bincount(labels, weights))[labels]
    elif request.class_weight is not None:
        reader = label_feature("", examples.classes)
        for name, factor in request.class_weight.items():
            # A fold may lack the class.
            if (code := reader.code(name)) != UNSEEN:
                weights[labels == code] *= factor
    return weights, (np.bincount(labels, weights) / totals).tolist()
