"""The ensemble under exact trees and under the exports of all trees, built by hand."""

import numpy as np
import pytest

from ml.export.onnx.model import to_onnx
from ml.features.schema import Feature, Schema
from ml.features.terms import Terms
from ml.models.model import Model
from ml.models.trees.branching import Branching
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.explain import TreeExplainer
from ml.models.trees.export.onnx import tree_outputs
from ml.models.trees.layout import ENTRY, LEAF, NODE, SPREAD
from tests.exports.running import in_onnx, types_of
from tests.support.data import mixed
from tests.support.learn import learn

COLOURS = ("blue", "green", "red")
SCHEMA = Schema([Feature("x", "numeric"), Feature("colour", "categorical", COLOURS)])
X, COLOUR = (grid.ravel() for grid in np.meshgrid([-2, 0.5, 0.6, 3, np.nan], [0, 1, 2, np.nan]))
MATRIX = np.stack([X, COLOUR], axis=1)
LEAF_NODE = {"feature": LEAF}


def tree(nodes, entries=()):
    records = np.zeros(len(nodes), NODE)
    for record, fields in zip(records, nodes, strict=True):
        for name, value in fields.items():
            record[name] = value
    return Branching(records, np.array(list(entries), ENTRY))


def three_trees(spread):
    """Nodes 0 to 4 ask x ≤ 0.5 and then for red, nodes 5 to 7 ask for blue, and node 8 is a whole tree."""
    by_x = {"feature": 0, "threshold": 0.5, "first_child": 1, "children": 2, "missing_branch": 1}
    by_colour = {"feature": 1, "children": 2, "entries": 1}
    for_red = by_colour | {"first_child": 3}
    for_blue = by_colour | {"first_child": 1, "other_branch": 1, "missing_branch": SPREAD if spread else 0, "weight": 4}
    return [
        tree([by_x, LEAF_NODE, for_red, LEAF_NODE, LEAF_NODE], [(2, 1)]),
        tree([for_blue, LEAF_NODE | {"weight": 1}, LEAF_NODE | {"weight": 3}], [(0, 0)]),
        tree([LEAF_NODE]),
    ]


@pytest.mark.parametrize("spread", [False, True])
def test_summed_trees_predict_explain_and_export(spread):
    values = np.random.default_rng(0).normal(size=(9, 1))
    ensemble = Ensemble(SCHEMA, np.zeros(2), three_trees(spread), values, combine="sum")

    after_x = values[np.where(X <= 0.5, 1, 2)]
    first = values[np.select([X <= 0.5, COLOUR == 2], [1, 4], 3)]
    second = values[np.where(COLOUR == 0, 6, 7)]
    second[np.isnan(COLOUR)] = (values[6] + 3 * values[7]) / 4 if spread else values[6]
    expected = first + second + values[8]
    assert ensemble.predict(MATRIX) == pytest.approx(expected, abs=1e-14)

    parts = TreeExplainer(ensemble).explain(MATRIX, np.zeros(len(MATRIX), np.int64))
    by_feature = np.hstack([after_x - values[0], first - after_x + second - values[5]])
    assert parts.bases == pytest.approx((values[0] + values[5] + values[8])[0], abs=1e-14)
    assert parts.contributions == pytest.approx(by_feature, abs=1e-14)

    model = Model(Terms.from_json(SCHEMA, ()), "y", [], np.arange(0), ensemble)
    table = {
        "x": [None if np.isnan(x) else x for x in X],
        "colour": [None if np.isnan(code) else COLOURS[int(code)] for code in COLOUR],
    }
    exported = in_onnx(to_onnx(model, tree_outputs), table, types_of(model))
    assert np.reshape(exported[0], expected.shape) == pytest.approx(expected, abs=1e-14)


def test_a_loaded_forest_holds_each_node_once():
    forest = learn(mixed(), "forest", params={"trees": 3}).model.predictor
    for one in forest.trees:
        assert np.shares_memory(one.nodes, forest.nodes)
        assert np.shares_memory(one.entries, forest.entries)
