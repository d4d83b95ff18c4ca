"""Which rows a tree learns from and which it is judged on, when it is tried inside its own training."""

from collections.abc import Callable
from typing import NamedTuple

from ml.base.arrays import Floats, Ints
from ml.evaluation.ties import Ties
from ml.models.problem import Problem, Validation


class Fold(NamedTuple):
    """`weights` are those to grow a tree with: 0 for each row that it must not see."""

    tested: Ints
    weights: Floats

    def tested_rows(self, problem: Problem) -> Validation:
        return Validation(problem.matrix(self.tested), problem.target[self.tested], problem.weights[self.tested])


def folds_of(problem: Problem, count: int) -> list[Fold]:
    """At most so many, and none if there is no row to spare."""
    return _usable(problem, lambda ties: ties.folds(problem.target, count, problem.seed))


def held_out_share(problem: Problem, share: float) -> Fold | None:
    folds = _usable(problem, lambda ties: [ties.hold_out(problem.target, share, problem.seed, bool(problem.classes))])
    return folds[0] if folds else None


def _usable(problem: Problem, divide: Callable[[Ties], list[Ints]]) -> list[Fold]:
    """The folds with weight on both sides. If the ties leave none, as with one group, the rows count as untied."""
    for ties in (problem.ties, Ties()):
        folds = [Fold(tested, problem.weights * ties.learnable(tested, problem.rows)) for tested in divide(ties)]
        if usable := [fold for fold in folds if fold.weights.any() and problem.weights[fold.tested].any()]:
            return usable
    return []
