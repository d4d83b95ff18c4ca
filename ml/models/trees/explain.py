"""An ensemble's score, taken apart by feature: each step down changes it, and the step's feature gets that change."""

from typing import Any

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel, routine
from ml.models.problem import Parts
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD
from ml.models.trees.paths import PathWriter
from ml.models.trees.traversal import DETOUR, choose_branch


class TreeExplainer:
    def __init__(self, ensemble: Ensemble[Any]) -> None:
        self._ensemble, self._bases = ensemble, ensemble.root_scores
        self._writer = PathWriter(ensemble.trees[0], ensemble.schema) if len(ensemble.trees) == 1 else None

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        ensemble = self._ensemble
        contributions, ends = np.zeros(matrix.shape), np.empty(len(matrix), np.int64)
        detours = np.empty(ensemble.detours, DETOUR)
        _contribute(*ensemble.paths, ensemble.values, ensemble.divisor, classes, matrix, detours, contributions, ends)
        paths = self._writer.paths(ends, matrix) if self._writer else None
        return Parts(self._bases.take(classes), contributions, paths)


@kernel
def _contribute(
    nodes: Records,
    all_entries: Records,
    starts: Ints,
    categorical: Flags,
    means: Floats,
    values: Floats,
    divisor: int,
    columns: Ints,
    matrix: Floats,
    detours: Records,
    contributions: Floats,
    ends: Ints,
) -> None:
    """`ends` gets each row's leaf, or the node at which it first went down several branches."""
    for tree in range(len(starts)):
        root, entries = starts[tree, 0], all_entries[starts[tree, 1] :]
        for row in range(len(matrix)):
            detours[0]["node"], detours[0]["share"] = root, 1.0 / divisor
            waiting, ends[row], column = 1, -1, columns[row]
            while waiting:
                waiting -= 1
                index, share = detours[waiting]["node"], detours[waiting]["share"]
                node = nodes[index]
                is_leaf = node["feature"] == LEAF
                branch = SPREAD if is_leaf else choose_branch(node, entries, categorical, means, matrix[row])
                if branch == SPREAD and ends[row] < 0:
                    ends[row] = index
                if is_leaf:
                    continue
                first_taken = root + node["first_child"] + max(branch, 0)
                taken = node["children"] if branch == SPREAD else 1
                change = -values[index, column]
                for child in range(first_taken, first_taken + taken):
                    part = nodes[child]["weight"] / node["weight"] if branch == SPREAD else 1.0
                    if part > 0.0:
                        change += part * values[child, column]
                        detours[waiting]["node"], detours[waiting]["share"] = child, share * part
                        waiting += 1
                if node["feature"] == OBLIQUE:
                    terms = entries[node["first_entry"] : node["first_entry"] + node["entries"]]
                    _divide(share * change, terms, means, matrix[row], contributions[row])
                else:
                    contributions[row, node["feature"]] += share * change


@routine
def _divide(change: float, terms: Records, means: Floats, row: Floats, contributions: Floats) -> None:
    """Among the features of a linear combination, by how far each moves it from its mean."""
    total = 0.0
    for index in range(len(terms)):
        total += _pull(terms[index], means, row)
    for index in range(len(terms)):
        part = _pull(terms[index], means, row) / total if total > 0.0 else 1.0 / len(terms)
        contributions[terms[index]["key"]] += part * change


@routine
def _pull(term: np.void, means: Floats, row: Floats) -> float:
    pull = abs(term["value"] * (row[term["key"]] - means[term["key"]]))
    return float(min(pull, 1e300)) if pull == pull else 0.0
