import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ml.models.trees.words import MISSING_RANK, RANK_SHIFT, ROW_MASK, sort_feature, tag_rows
from tests.support.data import mixed, numbered
from tests.support.learn import unpruned


def assert_same_tree(nodes, theirs, index=0, their_index=0):
    node = nodes[index]
    assert node["weight"] == pytest.approx(theirs.weighted_n_node_samples[their_index])
    if theirs.children_left[their_index] < 0:
        assert node["children"] == []
        return
    assert node["feature"] == f"x{theirs.feature[their_index]}"
    assert node.get("threshold", np.inf) == pytest.approx(theirs.threshold[their_index], rel=1e-12)
    assert_same_tree(nodes, theirs, node["children"][0], theirs.children_left[their_index])
    assert_same_tree(nodes, theirs, node["children"][1], theirs.children_right[their_index])


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "classes"), [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3), ("squared_error", 0)]
)
def test_cart_equals_scikit_learn_on_data_without_ties(criterion, classes, weighted, gaps):
    random = np.random.default_rng(classes)
    # Scikit-learn rounds to float32, and merges values closer than 1e-7.
    matrix = np.stack([random.permutation(30_000) / 4096 for _ in range(4)], axis=1)
    signal = matrix @ [1.0, -1.0, 0.5, 0.0] + 2 * np.sin(2 * matrix[:, 3]) + random.normal(0, 4, len(matrix))
    target = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes)) if classes else signal
    if gaps:
        matrix[random.random(matrix.shape) < 0.1] = np.nan
    weights = random.uniform(1, 3, len(matrix)) if weighted else np.ones(len(matrix))
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    least = 100.5
    theirs = kind(criterion=criterion, max_depth=5, min_weight_fraction_leaf=least / weights.sum(), random_state=0)
    theirs.fit(matrix, target, sample_weight=weights)

    params = {"criterion": criterion, "max_depth": 5, "min_leaf_weight": least}
    ours = unpruned({**numbered(matrix, target), "w": weights}, params=params, weight="w")

    assert_same_tree(ours.nodes, theirs.tree_)
    expected = theirs.predict_proba(matrix[:2000]) if classes else theirs.predict(matrix[:2000])[:, None]
    np.testing.assert_allclose(ours.outputs(numbered(matrix[:2000], target[:2000])), expected, atol=1e-9)


def test_categories_split_into_the_best_two_sets():
    colours = [colour for colour in "abcd" for _ in range(10)]
    nodes = unpruned({"colour": colours, "y": [colour in "ac" for colour in colours]}, params={"max_depth": 1}).nodes
    assert [(node["levels"], node["prediction"]) for node in nodes[1:]] == [(["a", "c"], True), (["b", "d"], False)]


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1e-7),
        (16777216, 16777217),
        (1700000000, 1700000001),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1.0000000000000002, 1.0000000000000004),
        (0, 5e-324),
    ],
)
def test_any_two_different_numbers_are_separated(pair):
    learned = unpruned({"x": pair, "y": [0, 1]}, reading={"numeric": ["x"]})
    assert [node["weight"] for node in learned.nodes] == [2, 1, 1]
    assert learned.predict({"x": pair}) == [0, 1]


@pytest.mark.parametrize("target", ["y", "age"])
def test_whole_number_weights_equal_repeated_rows(target):
    table = mixed(120)
    counts = np.random.default_rng(1).integers(0, 4, 120)
    repeated = {
        name: [cell for cell, count in zip(cells, counts, strict=True) for _ in range(count)]
        for name, cells in table.items()
    }
    weighted, plain = unpruned({**table, "w": counts}, target=target, weight="w"), unpruned(repeated, target=target)
    shape = [[(node["condition"], node["weight"]) for node in learned.nodes] for learned in (weighted, plain)]
    assert shape[0] == shape[1]
    np.testing.assert_allclose(weighted.outputs(table), plain.outputs(table))


def test_a_split_without_gain_is_made_when_the_tree_is_whole():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    assert unpruned(table).predict(table) == table["y"]


def test_small_differences_between_large_targets_are_learned():
    table = {"x": [0.5, 1.5, 2.5, 3.5], "y": [1e12, 1e12 + 0.25, 1e12 + 0.5, 1e12 + 0.75]}
    assert unpruned(table).predict(table) == table["y"]


def test_a_tied_vote_goes_to_the_class_seen_first():
    for labels in (["b", "a"], ["a", "b"]):
        learned = unpruned({"x": [0, 0, 1], "y": [*labels, "c"]})
        assert learned.predict({"x": [0]}) == labels[:1]


def test_a_gap_that_training_never_had_gets_the_average():
    by_colour = unpruned({"colour": ["red"] * 3 + ["blue"], "y": [0, 0, 0, 1]})
    np.testing.assert_allclose(by_colour.outputs({"colour": [None, "rde"]}), [[0.75, 0.25]] * 2)
    by_number = unpruned({"x": [0.5, 1.5, 2.5, 100.5], "y": [0, 0, 1, 1]})
    assert by_number.predict({"x": [None]}) == by_number.predict({"x": [26.25]}) == [1]


def test_missingness_alone_can_split():
    learned = unpruned({"x": [1, 1, None, None], "y": [0, 0, 1, 1]})
    assert [node["condition"] for node in learned.nodes[1:]] == ["x is known", "x is missing"]
    assert learned.predict({"x": [1.7e308, None]}) == [0, 1]


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=30), st.sampled_from([50, 3000]), st.booleans())
def test_ranks_order_any_doubles(pool, size, crowded):
    random = np.random.default_rng(size)
    values = random.choice(np.array(pool), size)
    if crowded:
        # Neighbouring doubles share every bit that the first sort looks at.
        values = np.where(random.random(size) < 0.5, np.nextafter(values, 0), values)
    words = np.empty(size, np.int64)
    sort_feature(values, tag_rows(np.zeros(size, np.int64)), False, words)
    ordered, ranks = values[words & ROW_MASK], words >> RANK_SHIFT
    np.testing.assert_array_equal(ordered, np.sort(values))
    known = ~np.isnan(ordered)
    np.testing.assert_array_equal(np.diff(ranks[known]) > 0, ordered[known][1:] > ordered[known][:-1])
    assert (ranks[~known] == MISSING_RANK).all()


def test_over_a_million_rows_are_sorted():
    values = np.random.default_rng(0).normal(size=(1 << 20) + 5)
    words = np.empty(len(values), np.int64)
    sort_feature(values, tag_rows(np.zeros(len(values), np.int64)), False, words)
    np.testing.assert_array_equal(values[words & ROW_MASK], np.sort(values))
