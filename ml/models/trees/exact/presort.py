"""The work that all the trees grown on one table share: sorting each feature once."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.moments import mean_and_deviation
from ml.base.threads import run_each
from ml.models.problem import Problem
from ml.models.trees.layout import Arena
from ml.models.trees.words import keep_rows, sort_feature, tag_rows

# Below this many cells, handing work to threads costs more than it saves.
PARALLEL_CELLS = 100_000


@dataclass(frozen=True)
class Presorted:
    problem: Problem
    lists: Ints
    tags: Ints
    level_counts: Ints
    means: Floats
    deviations: Floats

    def arena(self, weights: Floats) -> Arena:
        """A copy of the lists with only the rows that have weight."""
        size = np.count_nonzero(weights)
        lists, tags = np.empty((len(self.lists), size + 1), np.int64), np.empty(size + 1, np.int64)
        for words, kept in zip((self.tags, *self.lists), (tags, *lists), strict=True):
            keep_rows(words, weights, kept)
        return Arena(lists, tags, np.ones(size))

    def whole_arena(self) -> Arena:
        """The lists themselves, which growing a tree uses up."""
        return Arena(self.lists, self.tags, np.ones(len(self.tags)))


def presort(problem: Problem) -> Presorted:
    schema = problem.schema
    tags = tag_rows(problem.labels)
    lists = np.empty((len(problem.columns), problem.rows), np.int64)

    def prepare(index: int) -> tuple[float, float]:
        column, categorical = problem.columns[index], bool(schema.categorical[index])
        sort_feature(column, tags, categorical, lists[index])
        return (0.0, 0.0) if categorical else mean_and_deviation(column, problem.weights)

    means, deviations = np.array(run_each(prepare, range(len(lists)), lists.size >= PARALLEL_CELLS)).T.copy()
    level_counts = np.array([len(feature.levels) for feature in schema.features], np.int64)
    return Presorted(problem, lists, tags, level_counts, means, deviations)
