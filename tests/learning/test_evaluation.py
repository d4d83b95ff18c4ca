"""Resampling, imbalance, calibration, diagnostics and `auto`."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import Field
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ml.base.messages import InputError
from ml.evaluation.resampling import deal
from ml.models.kinds import algorithms, kind_named
from tests.support.data import mixed, numbered, watermelon
from tests.support.learn import learn, unpruned

NO_SIGNAL = {"x": [0, 1] * 50, "y": ["yes"] * 10 + ["no"] * 90}


def rare_positives(rows, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, 3))
    return numbered(matrix, (1.2 * matrix[:, 0] - 3.2 + random.logistic(size=rows) > 0).astype(int))


def test_leave_one_out_on_the_watermelons_is_the_default():
    evaluation = learn(watermelon("3.0a"), "logistic", "好瓜", params={"l2": 0}, evaluation="auto").evaluation
    assert (evaluation["method"], evaluation["accuracy"], evaluation["baseline_accuracy"]) == ("loo", 10 / 17, 9 / 17)


def test_standardisation_is_fitted_inside_each_fold():
    random = np.random.default_rng(0)
    matrix, target = random.lognormal(0, 2, (30, 2)), random.integers(0, 2, 30)
    theirs = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-12))
    expected = log_loss(target, cross_val_predict(theirs, matrix, target, cv=LeaveOneOut(), method="predict_proba"))
    learned = learn(numbered(matrix, target), "logistic", params={"l2": 1}, evaluation="loo")
    assert learned.evaluation["log_loss"] == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "method", "tested"), [(51, "kfold", 51), (20_005, "holdout", 4001)])
def test_the_method_follows_the_size_and_the_model_uses_all_rows(rows, method, tested):
    table = mixed(rows)
    learned = learn(table, "logistic", evaluation="auto")
    assert (learned.evaluation["method"], learned.evaluation["rows"]) == (method, tested)
    assert learned.coefficients == learn(table, "logistic").coefficients


def test_folds_are_stratified():
    labels = np.repeat([0.0, 1.0, 2.0], [53, 11, 6])
    counts = np.bincount(deal(labels, 5, 0) * 3 + labels.astype(int)).reshape(5, 3)
    assert np.ptp(counts, axis=0).max() == 1


def test_a_hold_out_by_time_takes_the_latest_rows():
    random = np.random.default_rng(0)
    day, x = random.permutation(200) // 4, random.normal(size=200)
    table = {"day": day, "x": x, "y": (x > 0) ^ (day >= 40)}
    evaluation = learn(table, "logistic", features=["x"], evaluation={"order_by": "day"}).evaluation
    assert (evaluation["method"], evaluation["rows"]) == ("holdout", 40)
    assert evaluation["accuracy"] < 0.1


@pytest.mark.parametrize("algorithm", ["logistic", "c45", "cart", "auto"])
@pytest.mark.parametrize("others", [["a"], ["a", "b"]])
def test_a_class_with_one_row_trains_and_says_what_cannot_be_measured(algorithm, others):
    table = {**mixed(60), "y": ["lonely", *(others * 59)[:59]]}
    evaluation = learn(table, algorithm, evaluation="kfold", calibration="platt").evaluation
    assert evaluation["accuracy"] < 1
    assert evaluation["log_loss"] is None
    assert "same class" in evaluation["undefined"]["log_loss"]


@pytest.mark.parametrize("target", [[0, 1], [0.5, 1.5, 9.5], ["a", "b", "c"]])
def test_the_smallest_tables_train_with_every_default(target):
    learned = learn({"x": [0.25 * row for row in range(len(target))], "y": target}, "auto", evaluation="auto")
    assert learned.evaluation["rows"] == len(target)


@pytest.mark.parametrize("algorithm", ["logistic", "cart"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 0.1),
        ({"class_weight": "balanced"}, 0.5),
        ({"class_weight": {"yes": 3}}, 0.25),
        ({"oversample": True}, 0.5),
        *(({"class_weight": "balanced", "calibration": method}, 0.1) for method in ("platt", "binning", "isotonic")),
    ],
)
def test_rebalancing_shifts_probabilities_and_calibration_restores_them(algorithm, options, expected):
    chances = learn(NO_SIGNAL, algorithm, **options).outputs({"x": [0, 1]})[:, 1]
    assert chances.mean() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("algorithm", ["logistic", "cart", "auto"])
def test_nothing_leaks_across_folds(algorithm):
    scores = []
    for seed in range(1 if algorithm == "auto" else 3):
        random = np.random.default_rng(seed)
        table = numbered(
            random.normal(size=(300, 50 if algorithm == "auto" else 200)).round(2),
            (random.random(300) < 0.25).astype(int),
        )
        learned = learn(table, algorithm, evaluation={"folds": 3}, oversample=True, threshold="youden")
        is_one_leaf = learned.facts.get("size", {}).get("leaves") == 1
        scores.append([0.5 if is_one_leaf else learned.evaluation["auc"], learned.evaluation["balanced_accuracy"]])
    assert np.mean(scores, axis=0) == pytest.approx([0.5, 0.5], abs=0.07)


def test_a_threshold_is_stored_and_applied():
    table, test = rare_positives(4000), rare_positives(4000, seed=1)
    given = learn(table, "logistic", threshold=0.2)
    assert given.predict(test) == (given.outputs(test)[:, 1] >= 0.2).tolist()
    # With calibrated probabilities, these are the thresholds that theory gives.
    costly = learn(table, "logistic", threshold={"false_positive": 1, "false_negative": 4})
    assert costly.model.threshold == pytest.approx(0.2, abs=0.06)
    assert learn(table, "logistic", threshold="youden").model.threshold == pytest.approx(table["y"].mean(), abs=0.03)
    tuned, plain = (
        learn(table, "logistic", validation=test, threshold=goal).trained.metrics["validation"] for goal in ("f1", None)
    )
    assert tuned["f1"] > 1.5 * plain["f1"]


@pytest.mark.parametrize("method", ["platt", "binning", "isotonic"])
@pytest.mark.parametrize("target", ["y", "colour"])
def test_calibration_mends_an_overconfident_tree_in_any_batch(method, target):
    table, test = mixed(1500), mixed(1500, seed=1)
    raw, mended = (unpruned(table, target=target, calibration=how, validation=test) for how in (None, method))
    assert mended.trained.metrics["validation"]["brier"] < 0.8 * raw.trained.metrics["validation"]["brier"]
    outputs = mended.outputs(test)
    np.testing.assert_allclose(outputs.sum(axis=1), 1)
    assert mended.outputs({name: cells[7:8] for name, cells in test.items()}).tolist() == outputs[7:8].tolist()


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("colour", {"threshold": 0.5}),
        ("age", {"calibration": "platt"}),
        ("age", {"oversample": True}),
        ("y", {"class_weight": {"maybe": 2}}),
        ("y", {"evaluation": {"method": "kfold", "order_by": "age"}}),
        ("y", {"evaluation": {"order_by": "colour"}}),
        ("y", {"evaluation": {"order_by": "income"}}),
        ("y", {"params": {"l1": 1, "max_depth": 2}}),
    ],
)
def test_options_that_do_not_fit_are_refused(target, options):
    with pytest.raises(InputError):
        learn(mixed(), "auto", target, **options)


def test_diagnostics_speak_only_when_there_is_cause():
    table = mixed(1000)
    assert learn(table, "auto", evaluation="auto").codes == []
    assert learn(NO_SIGNAL, "logistic", evaluation="auto").codes == [
        "single_class_predicted",
        "no_better_than_baseline",
    ]
    assert unpruned(table, evaluation="auto").codes == ["no_better_than_baseline", "overfitting"]
    assert "overfitting" in unpruned(table, target="age", evaluation="auto").codes


@pytest.mark.parametrize(("algorithm", "target"), [("logistic", "y"), ("c45", "y"), ("cart", "age")])
def test_a_feature_that_gives_the_target_away_is_named(algorithm, target):
    table = mixed(1000)
    table["after"] = [12 * value if target == "age" else f"closed {value}" for value in table[target]]
    leaks = [
        warning["column"] for warning in learn(table, algorithm, target).warnings if warning["code"] == "target_leak"
    ]
    assert leaks == ["after"]


def test_auto_goes_on_without_an_algorithm_whose_bounds_refuse_a_shared_param(monkeypatch):
    class Shallow(algorithms()["c45"].params):
        max_depth: int | None = Field(None, le=2)

    monkeypatch.setitem(kind_named("trees").algorithms, "c45", replace(algorithms()["c45"], params=Shallow))
    for depth, tried in ((2, {"c45", "cart"}), (3, {"cart"})):
        learned = learn(mixed(90), "auto", evaluation="holdout", params={"max_depth": depth})
        assert {line["algorithm"] for line in learned.facts["leaderboard"]} == tried
    with pytest.raises(InputError, match="For c45, max_depth should be less than or equal to 2"):
        learn(mixed(90), "c45", params={"max_depth": 3})


def test_warnings_about_rows_count_them_all():
    table = mixed(60)
    doubled = {name: list(cells) * 2 for name, cells in table.items()}
    validation = {**table, "y": ["maybe"] * 25 + list(table["y"][25:])}
    learned = unpruned(doubled, evaluation="holdout", validation=validation)
    counts = {warning["code"]: warning.get("count") for warning in learned.warnings}
    assert (counts["duplicate_rows"], counts["unknown_class"]) == (60, 25)


def test_auto_keeps_the_best_and_shows_the_rest():
    matrix = np.random.default_rng(0).normal(size=(600, 4))
    for target, winners in (
        (matrix.sum(axis=1) > 0, {"logistic", "additive"}),
        ((matrix[:, 0] > 0) ^ (matrix[:, 1] > 0.5), {"c45", "cart"}),
    ):
        facts = learn(numbered(matrix, target), "auto", evaluation="auto").facts
        board = facts["leaderboard"]
        assert facts["algorithm"] == board[0]["algorithm"] in winners
        went_on = {line["algorithm"] for line in board if not line["dropped"]}
        blend = {"blend"} if {"additive", "boosted"} <= went_on else set()
        assert {line["algorithm"] for line in board} == {
            "logistic",
            "additive",
            "c45",
            "cart",
            "forest",
            "boosted",
        } | blend
        assert [line["chosen"] for line in board] == [True] + (len(board) - 1) * [False]
    assert learn(mixed(), "auto", params={"l2": 0}).facts["algorithm"] == "logistic"


def test_the_score_of_auto_is_not_flattered_by_its_choice():
    reported, best = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        learned = learn(numbered(random.normal(size=(60, 8)), np.arange(60) % 2), "auto", evaluation="kfold", seed=seed)
        reported.append(learned.evaluation["accuracy"])
        best.append(max(line["metrics"]["accuracy"] for line in learned.facts["leaderboard"]))
    assert np.mean(reported) < 0.515 < np.mean(best)


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_a_table_of_counts_is_evaluated_and_tuned_as_its_rows_would_be(algorithm):
    counts = {"x": [0, 0, 1, 1], "y": [1, 0, 1, 0], "n": [100, 300, 301, 100]}
    learned = learn(counts, algorithm, weight="n", evaluation="auto", calibration="platt")
    assert (learned.evaluation["accuracy"], learned.codes) == (pytest.approx(0.75, abs=0.001), [])
    assert learned.outputs({"x": [0, 1]})[:, 1] == pytest.approx([0.25, 0.75], abs=0.03)


@pytest.mark.parametrize("method", ["kfold", "holdout"])
def test_copies_of_a_row_are_held_out_together(method):
    random = np.random.default_rng(0)
    table = numbered(np.tile(random.normal(size=(200, 4)), (4, 1)), np.tile(random.integers(0, 2, 200), 4))
    learned = unpruned(table, evaluation=method)
    assert learned.evaluation["accuracy"] < 0.65
    assert "duplicate_rows" in learned.codes


def test_calibration_never_turns_a_model_over():
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.normal(size=60)
        learned = learn({"x": x, "y": 0.3 * x + random.logistic(size=60) > 0}, "logistic", calibration="platt")
        assert np.diff(learned.outputs({"x": [-2, 2]})[:, 1])[0] * learned.coefficients["x"] >= 0


def test_a_single_leaf_ranks_as_chance_does_and_is_not_called_overfitted():
    learned = learn({"x": [0, 1] * 20, "y": [0, 0, 1, 1] * 10}, "cart", evaluation="loo")
    assert (len(learned.nodes), learned.evaluation["auc"]) == (1, 0.5)
    assert "overfitting" not in learned.codes
