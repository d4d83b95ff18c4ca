"""Whether one way to hold rows out flatters a model, beside a stricter one."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.threads import run_each
from ml.evaluation.metrics import row_losses
from ml.evaluation.ties import Ties
from ml.features.schema import Feature, Schema
from ml.models.params import Shape
from ml.models.problem import Problem
from ml.training.candidates import probe
from ml.training.examples import Examples
from ml.training.tying.likeness import telling_classes

_FOLDS = 3
_ROWS_FOR_RESIDUALS = 2000
_STANDARD_ERRORS = 3.0
# Beside a loss of nearly nothing, any difference is a large share. So the loss counts as at least this of the spread.
_LEAST_LOSS = 0.05


class Probe:
    """A quick and flexible learner on a sample of the rows. It is the same learner whatever ties them."""

    def __init__(self, sample: Examples, seed: int) -> None:
        self._seed, self._classes = seed, len(sample.classes)
        self._schema = Schema([Feature.of(column) for column in sample.features.values()])
        self._matrix = sample.matrix(self._schema) if sample.features else np.empty((len(sample.target), 0))
        self._target = sample.target if sample.classes else _tamed(sample.target)
        self._learner = probe(Shape(sample.task, len(sample.target), list(self._schema.names)))

    def flattery(self, loose: Ties, strict: Ties) -> float:
        """By what share the loose ties understate the loss, or 0 if that could be chance."""
        strict_splits = self._splits(strict)
        # With more rows to learn from, the loose split would be better for that alone.
        learned = int(np.mean([len(fitting) for fitting, _ in strict_splits]))
        random = np.random.default_rng(self._seed)
        loose_splits = [(random.permutation(fitting)[:learned], testing) for fitting, testing in self._splits(loose)]

        strict_losses, loose_losses = self._losses(strict_splits), self._losses(loose_splits)
        in_both = ~np.isnan(strict_losses + loose_losses)
        gains = (strict_losses - loose_losses)[in_both]
        if not gains.any():
            return 0.0
        share = gains.mean() / max(strict_losses[in_both].mean(), _LEAST_LOSS * self._spread())
        standard_error = loose.take(np.flatnonzero(in_both)).standard_error(gains, np.ones(len(gains)))
        return float(share) if gains.mean() > _STANDARD_ERRORS * standard_error else 0.0

    def residuals(self, ties: Ties) -> Floats:
        """What the features leave unexplained in each row: a column for the value, or for each of the main classes."""
        truth = self._target[:, None] == np.arange(self._classes) if self._classes else self._target[:, None]
        residuals, random = truth.astype(np.float64), np.random.default_rng(self._seed)
        for fitting, testing in self._splits(ties, 2):
            residuals[testing] -= self._outputs(random.permutation(fitting)[:_ROWS_FOR_RESIDUALS], testing)
        return residuals[:, telling_classes(self._target.astype(np.int64))] if self._classes else residuals

    def _splits(self, ties: Ties, count: int = _FOLDS) -> list[tuple[Ints, Ints]]:
        folds = ties.folds(self._target, count, self._seed)
        return [(np.flatnonzero(ties.learnable(tested, len(self._target))), tested) for tested in folds]

    def _losses(self, splits: list[tuple[Ints, Ints]]) -> Floats:
        """For each row, or NaN if it was not tested."""
        losses = np.full(len(self._target), np.nan)

        def test(split: tuple[Ints, Ints]) -> None:
            fitting, testing = split
            if len(fitting):
                outputs = self._outputs(fitting, testing)
                losses[testing] = row_losses("brier" if self._classes else "rmse", self._target[testing], outputs, None)

        run_each(test, splits)
        return losses

    def _outputs(self, fitting: Ints, testing: Ints) -> Floats:
        if not self._schema.names:
            return np.zeros(1)
        columns, weights = list(self._matrix[fitting].T.copy()), np.ones(len(fitting))
        problem = Problem(self._schema, columns, self._target[fitting], weights, self._classes, self._seed, trial=True)
        return self._learner.algorithm.fit(problem, self._learner.params).predictor.predict(self._matrix[testing])

    def _spread(self) -> float:
        """About the loss of a constant."""
        if not self._classes:
            return float(self._target.var())
        shares = np.bincount(self._target.astype(np.int64)) / len(self._target)
        return float(1.0 - shares @ shares) / 2


def _tamed(target: Floats) -> Floats:
    """A few extreme values would drown what all the others show."""
    least, most = np.quantile(target, [0.01, 0.99])
    return np.clip(target, least, most) if least < most else target
