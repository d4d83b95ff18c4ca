"""The output of trees, taken apart by feature: each step down changes it, and the step's feature gets that change."""

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel, routine
from ml.models.problem import Parts
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD
from ml.models.trees.model import TreeModel
from ml.models.trees.paths import PathWriter
from ml.models.trees.traversal import DETOUR, choose_branch


class TreeExplainer:
    def __init__(self, model: TreeModel) -> None:
        self._model = model
        self._bases = model.node_outputs[model.roots].mean(axis=0)
        self._writer = PathWriter(model.trees[0], model.schema) if len(model.trees) == 1 else None

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        model, contributions, ends = self._model, np.zeros(matrix.shape), np.empty(len(matrix), np.int64)
        detours = np.empty(model.detours, DETOUR)
        _contribute(*model.paths, model.roots, model.node_outputs, classes, matrix, detours, contributions, ends)
        return Parts(
            self._bases.take(classes), contributions, self._writer.paths(ends, matrix) if self._writer else None
        )


@kernel
def _contribute(
    nodes: Records,
    entries: Records,
    categorical: Flags,
    means: Floats,
    roots: Ints,
    outputs: Floats,
    classes: Ints,
    matrix: Floats,
    detours: Records,
    contributions: Floats,
    ends: Ints,
) -> None:
    """`ends` gets each row's leaf, or the node at which it first went down several branches."""
    for root in roots:
        for row in range(len(matrix)):
            detours[0]["node"], detours[0]["share"] = root, 1.0 / len(roots)
            waiting, ends[row] = 1, -1
            while waiting:
                waiting -= 1
                index, share = detours[waiting]["node"], detours[waiting]["share"]
                node = nodes[index]
                branch = (
                    SPREAD if node["feature"] == LEAF else choose_branch(node, entries, categorical, means, matrix[row])
                )
                if branch == SPREAD and ends[row] < 0:
                    ends[row] = index
                if node["feature"] == LEAF:
                    continue
                first, change = node["first_child"] + max(branch, 0), -outputs[index, classes[row]]
                for child in range(first, first + (node["children"] if branch == SPREAD else 1)):
                    part = nodes[child]["weight"] / node["weight"] if branch == SPREAD else 1.0
                    if part > 0.0:
                        change += part * outputs[child, classes[row]]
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
