"""Pruning, oblique trees, forests, and what the defaults promise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from ml.base.messages import InputError
from ml.models.trees.exact import workspace
from tests.support.data import mixed, numbered
from tests.support.learn import learn, unpruned

TREES = ["id3", "c45", "cart", "oblique", "forest"]


def noisy(rows, features=5, seed=0, gaps=0.0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, features)).round(3)
    target = (matrix[:, 0] > 0) ^ (matrix[:, 1] > 0.5) ^ (random.random(rows) < 0.15)
    matrix[random.random(matrix.shape) < gaps] = np.nan
    return matrix, target.astype(int)


def accuracy(learned, table):
    return np.mean(np.array(learned.predict(table)) == table["y"])


def leaves_under(nodes, index):
    return [leaf for child in nodes[index]["children"] for leaf in leaves_under(nodes, child)] or [nodes[index]]


def test_id3_makes_one_four_way_split():
    colours = [colour for colour in "abcd" for _ in range(10)]
    nodes = learn({"colour": colours, "y": [colour in "ac" for colour in colours]}, "id3").nodes
    assert [(node["levels"], node["prediction"]) for node in nodes[1:]] == [([c], c in "ac") for c in "abcd"]


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from(["pre", "post"]), st.sampled_from(["id3", "cart"]))
def test_validation_pruning_reports_the_real_accuracy_and_changes_only_for_the_better(seed, pruning, algorithm):
    table, validation = numbered(*noisy(120, seed=seed)), numbered(*noisy(60, seed=seed + 1))
    learned = learn(table, algorithm, validation=validation, params={"pruning": pruning})
    record = learned.facts["pruning"]
    assert record["before"] == pytest.approx(accuracy(unpruned(table, algorithm), validation))
    assert record["after"] == pytest.approx(accuracy(learned, validation))
    for step in record["decisions"]:
        assert (step["after"] > step["before"] + 1e-9) == (step["decision"] in ("split", "prune"))


def test_post_pruning_of_a_regression_tree_reports_the_real_error():
    learned = learn(mixed(400), "cart", "age", validation=mixed(200, seed=1), params={"pruning": "post"})
    record = learned.facts["pruning"]
    assert record["before"] > record["after"] == pytest.approx(learned.trained.metrics["validation"]["rmse"])


def test_without_a_validation_set_a_stratified_quarter_is_held_out():
    learned = learn({"x": np.arange(101) / 2, "y": ["a"] * 80 + ["b"] * 20 + ["c"]}, "cart", params={"pruning": "post"})
    assert learned.nodes[0]["class_weights"] == [60, 15, 1]
    assert learned.facts["pruning"]["measured_on"] == "held_out"


def test_pessimistic_pruning_follows_the_binomial_bound():
    table = numbered(*noisy(400))
    whole = unpruned(table, "c45").nodes

    def prune(index):
        weight, errors = whole[index]["weight"], whole[index]["weight"] - max(whole[index]["class_weights"])
        as_leaf = weight * beta.ppf(0.75, errors + 1, weight - errors)
        below = [prune(child) for child in whole[index]["children"]]
        as_subtree = sum(estimate for estimate, _ in below)
        return (
            (as_leaf, 1)
            if not below or as_leaf <= as_subtree + 0.1
            else (as_subtree, 1 + sum(size for _, size in below))
        )

    estimate, size = prune(0)
    learned = learn(table, "c45", params={"min_leaf_weight": 0, "split_cost": "none"})
    assert len(learned.nodes) == size < len(whole)
    assert learned.facts["pruning"]["after"] == pytest.approx(1 - estimate / 400)


def test_cost_complexity_gives_scikit_learns_tree_for_the_chosen_alpha():
    random = np.random.default_rng(0)
    matrix = np.stack([random.permutation(2000) / 512 for _ in range(3)], axis=1)
    table = numbered(matrix, np.sin(2 * matrix[:, 0]) + matrix[:, 1] + random.normal(0, 0.5, 2000))
    learned = learn(table, "cart", params={"split_cost": "none", "min_leaf_weight": 10})
    record = learned.facts["pruning"]
    theirs = DecisionTreeRegressor(min_samples_leaf=10, ccp_alpha=record["alpha"]).fit(matrix, table["y"])
    np.testing.assert_allclose(learned.predict(table), theirs.predict(matrix))
    importances = sorted(theirs.feature_importances_, reverse=True)
    assert list(learned.facts["importances"].values()) == pytest.approx(importances, abs=0.03)
    assert record["after"] == min(step["score"] for step in record["path"]) < record["before"]


@pytest.mark.parametrize("algorithm", TREES)
def test_defaults_generalise_on_noisy_rows(algorithm):
    learned = learn(numbered(*noisy(3000)), algorithm)
    # The best possible is 85%; a whole tree gets about 73%.
    assert accuracy(learned, numbered(*noisy(3000, seed=1))) > 0.82
    assert set(list(learned.facts["importances"])[:2]) == {"x0", "x1"}


def test_cart_finds_an_exclusive_or():
    matrix = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    table = numbered(matrix, (matrix[:, 0] > 0) ^ (matrix[:, 1] > 0))
    assert accuracy(learn(table, "cart"), table) > 0.99


@pytest.mark.parametrize("algorithm", TREES)
def test_a_small_leaf_does_not_claim_certainty(algorithm):
    learned = learn({"x": [0.5, 1.5, 2.5, 3.5], "y": [0, 0, 1, 1]}, algorithm)
    chances = learned.outputs({"x": [0, 4]})
    assert chances.argmax(axis=1).tolist() == [0, 1]
    assert chances.max() < 0.98


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_many_levels_win_only_by_merit(algorithm, classes):
    random = np.random.default_rng(0)
    level, x = random.integers(0, 400, 3000), random.random(3000).round(3)
    table = {"shop": [f"s{code}" for code in level], "x": x}
    weak = np.where(random.random(3000) < 0.25, (x * classes).astype(int) % classes, random.integers(0, classes, 3000))
    assert unpruned({**table, "y": weak}, "id3", {"max_depth": 1}).nodes[0]["feature"] == "shop"
    assert learn({**table, "y": weak}, algorithm).nodes[0]["feature"] == "x"
    assert accuracy(learn({**table, "y": level % classes}, algorithm), {**table, "y": level % classes}) > 0.99


def test_weights_that_sum_to_one_give_the_same_tree():
    table = mixed()
    shares = learn({**table, "w": [1 / 512] * 300}, "c45", weight="w")
    assert shares.outputs(table).tolist() == learn(table, "c45").outputs(table).tolist()


@pytest.mark.parametrize("params", [{}, {"pruning": "none"}])
@pytest.mark.parametrize("rows", [200, 5000])
def test_a_slanted_plane_takes_one_oblique_node_in_original_units(params, rows):
    matrix = np.random.default_rng(0).uniform(0, 1, (rows, 3)) * [1, 1000, 10] + [0, 0, 1e6]
    table = numbered(matrix, matrix @ [2, -0.001, 0.1] > 1e5 + 1)
    learned = learn(table, "oblique", params=params)
    root, *leaves = learned.nodes
    assert (len(leaves), accuracy(learned, table)) == (2, 1)
    assert root["coefficients"] == pytest.approx({"x0": 1, "x1": -0.0005, "x2": 0.05}, rel=0.1)
    np.testing.assert_array_equal(matrix @ list(root["coefficients"].values()) > root["threshold"], table["y"])


def test_an_ordinary_split_is_used_where_it_is_as_good():
    matrix = np.random.default_rng(0).normal(size=(300, 3))
    assert [node.get("split") for node in unpruned(numbered(matrix, matrix[:, 1] > 0), "oblique").nodes] == [
        "threshold",
        None,
        None,
    ]


@pytest.mark.parametrize("missing", ["branch", "fractional"])
@pytest.mark.parametrize("target", ["y", "age", "colour"])
def test_rows_reach_the_leaves_of_an_oblique_tree_that_they_trained(target, missing):
    table, noise = mixed(), np.random.default_rng(1).normal(0, 10, 300)
    table |= {"z": noise + table["age"], "noise": noise}
    learned = unpruned(table, "oblique", {"missing": missing, "max_depth": 6}, target=target)
    assert any(node.get("split") == "linear" for node in learned.nodes)
    assert sum(leaf["weight"] for leaf in leaves_under(learned.nodes, 0)) == pytest.approx(300)
    if missing == "branch":
        root = learned.nodes[0]
        np.testing.assert_allclose(learned.outputs(table).mean(axis=0), root.get("probabilities", root["prediction"]))


def test_a_forest_is_level_with_scikit_learns_and_its_out_of_bag_score_is_honest():
    matrix, target = noisy(1500, 10)
    test = numbered(*noisy(5000, 10, seed=1))
    learned = learn(numbered(matrix, target), "forest")
    theirs = RandomForestClassifier(random_state=0).fit(matrix, target).score(*noisy(5000, 10, seed=1))
    assert accuracy(learned, test) > theirs - 0.01
    assert learned.facts["oob_score"] == pytest.approx(accuracy(learned, test), abs=0.025)
    trees = learned.model.predictor.trees
    assert {tree.nodes["weight"][0] for tree in trees} == {1500}
    assert len({tree.nodes["feature"][0] for tree in trees}) > 5


@pytest.mark.parametrize(("wanted", "count"), [(None, 4), ("all", 10), (0.3, 3), (1, 1), (1.0, 10)])
def test_max_features_becomes_a_count(wanted, count):
    learned = learn(numbered(*noisy(50, 10)), "forest", params={"max_features": wanted, "trees": 2})
    assert learned.trained.request.params.max_features == count


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("oblique", {"pruning": "post"}),
        ("forest", {"trees": 4, "missing": "fractional"}),
    ],
)
def test_the_model_depends_on_the_seed_and_not_on_the_threads(monkeypatch, algorithm, params):
    table = numbered(*noisy(12_000, 10, gaps=0.1))

    def stored(threads, seed=0):
        monkeypatch.setenv("MELONSERVE_THREADS", str(threads))
        return learn(table, algorithm, params=params, seed=seed).model.dump()

    assert stored(1) == stored(3)
    if algorithm == "forest":
        assert stored(3) != stored(3, seed=1)


def test_running_out_of_buffers_changes_nothing(monkeypatch):
    table = {**numbered(*noisy(2000, gaps=0.5)), "c": mixed(2000)["size"]}
    expected = unpruned(table, "id3").model.dump()
    monkeypatch.setattr(workspace, "_NODES_AT_ONCE", 8)
    assert unpruned(table, "id3").model.dump() == expected


@pytest.mark.parametrize(
    ("algorithm", "target", "params"),
    [("forest", "y", {"pruning": "post"}), ("cart", "age", {"pruning": "pessimistic"}), ("cart", "y", {"trees": 3})],
)
def test_settings_that_do_not_fit_are_refused(algorithm, target, params):
    with pytest.raises(InputError) as refusal:
        learn(mixed(), algorithm, target, params=params)
    assert refusal.value.code == "invalid_params"


@pytest.mark.parametrize(
    ("algorithm", "target", "setting", "value"),
    [
        ("forest", "y", "pruning", "post"),
        ("cart", "age", "pruning", "pessimistic"),
        ("cart", "age", "criterion", "gini"),
    ],
)
def test_the_remedy_for_an_unsuitable_setting_settles_it(algorithm, target, setting, value):
    with pytest.raises(InputError) as refusal:
        learn(mixed(40), algorithm, target, params={setting: value})
    [remedy] = refusal.value.advised["remedies"]
    assert remedy["option"] == f"params.{setting}"
    learn(mixed(40), algorithm, target, params={setting: remedy["value"]})
