"""Which rows, columns, task and classes a training uses."""

import pytest

from ml.base.messages import InputError
from tests.support.data import mixed, watermelon
from tests.support.learn import learn

ALGORITHMS = ["logistic", "cart"]


def left_out(learned):
    return {warning["column"]: warning["code"] for warning in learned.warnings if warning["code"].endswith("_column")}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_copied_constant_and_empty_columns_are_left_out(algorithm):
    table = mixed()
    learned = learn({**table, "again": table["size"], "one": [1] * 300, "none": [None] * 300}, algorithm)
    assert left_out(learned) == {"again": "duplicate_column", "one": "constant_column", "none": "empty_column"}
    assert learned.facts["left_out"] == ["one", "none"]
    assert learned.outputs(table).tolist() == learn(table, algorithm).outputs(table).tolist()


@pytest.mark.parametrize(
    "ids",
    [
        [None, 7, *range(2, 300)],
        list(range(300)),
        list(range(5000, 4100, -3)),
        [f"c-{row * 7919 % 1009}" for row in range(300)],
    ],
)
def test_an_id_is_left_out_unless_it_is_named_or_alone(ids):
    table = {"who": ids, **mixed()}
    assert left_out(learn(table, "cart")) == {"who": "id_column"}
    assert learn(table, "cart", features=["who", "age"]).model.inputs.names == ("who", "age")
    assert learn({"who": ids, "y": table["y"]}, "cart").model.inputs.names == ("who",)


def test_a_row_counter_with_gaps_is_an_id():
    renamed = watermelon("2.0_train").replace("编号".encode(), b"n")
    assert left_out(learn(renamed, "cart", "好瓜")) == {"n": "id_column"}


def test_a_sorted_measurement_is_not_an_id():
    table = {"age": [21, 25, 28, 33, 40, 41, 52, 60], "c": list("abababab"), "y": list("nnnnyyyy")}
    assert left_out(learn(table, "cart")) == {}
    assert left_out(learn({"hours": range(1, 9), "c": table["c"], "y": table["y"]}, "cart")) == {}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_rows_without_a_target_are_dropped_and_counted(algorithm):
    table = mixed()
    table["y"][3:6] = None, "?", " "
    table["colour"][3] = "only here"
    learned = learn(table, algorithm)
    [warning] = [warning for warning in learned.warnings if warning["code"] == "missing_target"]
    assert warning["rows"] == [3, 4, 5]
    assert "3 rows" in warning["message"]
    assert learned.trained.metrics["training"]["rows"] == 297
    assert learned.model.inputs.features[2].levels == ("blue", "green", "red")


@pytest.mark.parametrize(
    ("table", "code"),
    [
        ({"x": [1, 2, 4], "y": ["a", "a", None]}, "single_class"),
        ({"x": [1, 1, 1], "z": [None] * 3, "y": [0, 1, 0]}, "no_features"),
        ({"x": [1, 1, 2], "y": [0, 1, None]}, "no_features"),
        ({"y": [0, 1]}, "no_features"),
    ],
)
def test_nothing_to_learn_is_refused(table, code):
    with pytest.raises(InputError) as refusal:
        learn(table, "cart")
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("weights", "code"),
    [
        ([1, -1, 1], "invalid_weight"),
        ([1, None, 1], "invalid_weight"),
        ([0, 0, 0], "invalid_weight"),
        ([1, 0, 1], "single_class"),
    ],
)
def test_unusable_weights_are_refused(weights, code):
    with pytest.raises(InputError) as refusal:
        learn({"x": [1, 2, 4], "w": weights, "y": [0, 1, 0]}, "cart", weight="w")
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("values", "algorithm", "task", "warned"),
    [
        ([0.5, 2.5], "cart", "classification", False),
        (range(10), "cart", "classification", True),
        (range(11), "cart", "regression", True),
        ([0.5, 1.5, 2.5], "cart", "regression", False),
        (range(11), "logistic", "classification", True),
    ],
)
def test_the_task_follows_from_the_target(values, algorithm, task, warned):
    target = list(values) * 3
    learned = learn({"x": [value / 3 for value in range(len(target))], "y": target}, algorithm)
    assert learned.trained.request.task == task
    assert ("task_chosen" in learned.codes) == warned


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "1.0", "1", "0"], [0, 1]),
        (["TRUE", "TRUE", "TRUE", "FALSE"], [False, True]),
        (["Yes", "Yes", "Yes", "No"], ["No", "Yes"]),
        (["+", "+", "+", "-"], ["-", "+"]),
        (["stay", "stay", "stay", "churn"], ["stay", "churn"]),
        (["c", "b", "a", "a"], ["a", "b", "c"]),
        (["10", "9", "-1", "9"], [-1, 9, 10]),
        (["01", "1", "01", "02"], ["01", "02", "1"]),
    ],
)
def test_labels_keep_their_type_and_the_positive_one_is_last(labels, classes):
    learned = learn({"x": [0.1, 0.2, 0.3, 0.4], "y": labels}, "cart")
    assert repr(learned.model.classes) == repr(classes)


@pytest.mark.parametrize("named", [0, "0", 0.0])
def test_the_positive_class_can_be_named(named):
    assert learn({"x": [0.1, 0.2], "y": [0, 1]}, "cart", positive_class=named).model.classes == [1, 0]
