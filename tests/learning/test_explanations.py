from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from ml.features.gaps import Gaps
from ml.models.explanations import Explanations
from ml.table.batches.json_batch import BatchDecoder
from tests.support.data import TWO_BY_TWO, as_rows, mixed, numbered, watermelon
from tests.support.learn import learn, unpruned

RECIPES = {
    "logistic": ("logistic", {"calibration": "platt", "params": {"interactions": "all"}}),
    "softmax": ("logistic", {"target": "colour", "params": {"l2": 0}}),
    "id3": ("id3", {"params": {"pruning": "none", "missing": "branch"}}),
    "c45": ("c45", {"target": "colour"}),
    "cart": ("cart", {"calibration": "isotonic", "class_weight": "balanced"}),
    "oblique": ("oblique", {"params": {"pruning": "none"}}),
    "forest": ("forest", {"params": {"trees": 7}}),
    "regression": ("cart", {"target": "age", "params": {"pruning": "none"}}),
}
ROWS = st.fixed_dictionaries(
    {
        "age": st.none() | st.floats(0, 90),
        "income": st.none() | st.floats(0, 1e5),
        "colour": st.sampled_from([None, "red", "green", "blue", "pink"]),
        "size": st.sampled_from([None, "S", "L", "XL"]),
        "y": st.sampled_from([None, "yes", "no"]),
    }
)


@cache
def fitted(name):
    return learn(mixed(), RECIPES[name][0], **RECIPES[name][1])


def explain(learned, rows):
    model = learned.model
    matrix = BatchDecoder(model.inputs).named(rows)
    Gaps(model.inputs).settle(matrix)
    return matrix, Explanations(model).of(matrix, model.outputs(matrix)).as_json()[:]


@pytest.mark.parametrize("name", RECIPES)
@settings(max_examples=50)
@given(rows=st.lists(ROWS, min_size=1, max_size=4))
def test_the_parts_add_up_to_the_output_before_calibration(name, rows):
    model = fitted(name).model
    matrix, explanations = explain(fitted(name), rows)
    raw = model.predictor.predict(matrix)
    if RECIPES[name][0] == "logistic":
        # The first class's score is 0 in both models.
        raw = np.log(raw) - np.log(raw[:, :1])
    columns = model.decide(model.outputs(matrix)) if len(model.classes) > 2 else [-1] * len(rows)
    for outputs, column, found in zip(raw, columns, explanations, strict=True):
        assert list(found["contributions"]) == list(model.inputs.names)
        assert abs(found["base"] + sum(found["contributions"].values()) - outputs[column]) < 1e-9
    assert explain(fitted(name), rows[-1:])[1] == explanations[-1:]


@pytest.mark.parametrize("values", [(0, 1), ("low", "high")])
def test_a_logistic_contribution_counts_from_the_training_average(values):
    data = {**TWO_BY_TWO, "x": [values[x] for x in TWO_BY_TWO["x"]]}
    found = explain(learn(data, "logistic", params={"l2": 0}), [{"x": value} for value in (*values, None)])[1]
    assert [one["contributions"]["x"] for one in found] == pytest.approx([-np.log(3), np.log(3), 0], abs=1e-7)


def test_a_trees_contributions_are_the_changes_along_scikit_learns_path():
    matrix = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32).astype(float)
    target = (matrix @ [1, -2, 0.5] + np.random.default_rng(1).normal(size=400) > 0).astype(int)
    peer = DecisionTreeClassifier(max_depth=3, random_state=0).fit(matrix, target)
    data = numbered(matrix, target)
    found = explain(unpruned(data, params={"max_depth": 3}), as_rows(data))[1]
    for row, one in zip(matrix, found, strict=True):
        way = peer.decision_path([row]).indices
        expected = np.bincount(peer.tree_.feature[way[:-1]], np.diff(peer.tree_.value[way, 0, 1]), 3)
        assert list(one["contributions"].values()) == pytest.approx(expected, abs=1e-12)


def test_a_path_is_in_words_and_says_where_a_value_was_missing():
    learned = unpruned(watermelon("3.0"), "id3", {"missing": "branch"}, target="好瓜", ignore=["编号"])
    row = {
        "色泽": "青绿",
        "根蒂": "蜷缩",
        "敲声": "浊响",
        "纹理": "清晰",
        "脐部": "凹陷",
        "触感": "硬滑",
        "密度": 0.697,
        "含糖率": 0.46,
    }
    assert [one["path"] for one in explain(learned, [row, {**row, "密度": None}, {**row, "纹理": "新"}, row])[1]] == [
        ["纹理 = 清晰", "密度 > 0.3815"],
        ["纹理 = 清晰", "密度 is missing (taken as 密度 > 0.3815)"],
        ["纹理 is missing (its branches are blended)"],
        ["纹理 = 清晰", "密度 > 0.3815"],
    ]


def test_a_path_names_the_rows_own_level_in_a_long_set():
    shops = [f"s{shop:02}" for shop in range(40)]
    learned = unpruned({"shop": shops * 5, "y": [shop % 2 for shop in range(40)] * 5})
    [[step]] = [one["path"] for one in learned.explained({"shop": ["s38"]}).as_json()[:]]
    assert step.startswith("shop = s38 (so shop ∈ {s00, s02, ")
