"""Held-out scores, and the decisions that rest on them."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm, sem
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from ml.evaluation.comparison import Answers, compare, compare_auc, ranks_too_badly_to_win
from ml.evaluation.ties import Ties
from ml.training.examples import Examples
from ml.training.held_out import HeldOut
from tests.support.data import numbered
from tests.support.learn import learn, unpruned


def both_ends(rows, seed=0):
    """A rare class that is likelier at both ends of one column, and never the likeliest."""
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, 3)).round(2)
    return numbered(matrix, (random.random(rows) < np.where(np.abs(matrix[:, 0]) > 1.6, 0.25, 0.005)).astype(int))


def noise(rows, classes=2, seed=0):
    return numbered(np.random.default_rng(seed).normal(size=(rows, 3)), [f"c{row % classes}" for row in range(rows)])


def answers(target, chances):
    return Answers(target * 1.0, np.c_[1 - chances, chances], (chances > 0.5) * 1)


def warning(learned, code):
    return next(one for one in learned.warnings if one["code"] == code)


@pytest.mark.parametrize("algorithm", ["auto", "logistic", "cart"])
def test_leaving_one_out_does_not_turn_scores_against_their_rows(algorithm):
    column = ["a"] * 20 + ["b"] * 20
    signal = learn({"c": column, "y": [0] * 15 + [1] * 5 + [0] * 5 + [1] * 15}, algorithm, evaluation="loo")
    assert (signal.evaluation["auc"], signal.evaluation["accuracy"]) == pytest.approx((0.75, 0.75), abs=0.06)
    assert signal.codes == []
    nothing = learn({"c": column, "y": [0, 1] * 20}, algorithm, evaluation="loo")
    assert nothing.evaluation["accuracy"] == pytest.approx(0.5)
    assert "no_better_than_baseline" in nothing.codes


@pytest.mark.parametrize("classes", [2, 3])
def test_a_nearly_constant_model_scores_as_chance_does(classes):
    found = [learn(noise(30, classes, seed), "logistic", params={"l2": 1e4}, evaluation="loo") for seed in range(4)]
    scores = [[one.evaluation[name] for name in ("auc", "accuracy")] for one in found]
    assert np.mean(scores, axis=0) == pytest.approx([0.5, 1 / classes], abs=0.12)


def test_predicting_the_mean_explains_nothing_and_no_less():
    table = {"x": [0, 1] * 5, "y": np.random.default_rng(0).normal(size=10)}
    assert learn(table, "cart", params={"max_depth": 0}, evaluation="loo").evaluation["r2"] == pytest.approx(0)


def test_later_periods_are_scored_each_by_itself_and_against_the_past():
    random = np.random.default_rng(0)
    labels = np.r_[np.arange(50) < 5, np.arange(50) < 45] * 1.0
    chances, past = np.repeat([0.1, 0.9], 50), np.array([[0.3, 0.7], [0.8, 0.2]])
    examples = Examples({}, labels, np.ones(100), [0, 1], Ties(times=np.arange(100.0)))
    held = HeldOut(np.arange(100), np.c_[1 - chances, chances], (chances > 0.5) * 1, [50, 50], past)
    metrics = held.measured(examples)
    assert (metrics["auc"], metrics["baseline_accuracy"]) == pytest.approx((0.5, 0.1))
    assert metrics["baseline_log_loss"] == pytest.approx(log_loss(labels, np.repeat(past, 50, axis=0)))

    wobble = random.normal(size=50)
    values = np.r_[wobble, wobble + 100]
    held = HeldOut(np.arange(100), values[:, None] + 0.5, None, [50, 50], np.zeros((2, 1)))
    metrics = held.measured(replace(examples, target=values, classes=[]))
    assert metrics["r2"] == pytest.approx(r2_score(wobble, wobble + 0.5))
    assert metrics["baseline_rmse"] == pytest.approx(np.sqrt(np.mean(values**2)))


def test_standard_errors_count_an_entity_once():
    random = np.random.default_rng(0)
    chances = random.uniform(0.1, 0.9, 200)
    labels = (random.random(200) < chances) * 1.0

    def errors(copies):
        rows = np.repeat(np.arange(200), copies)
        examples = Examples({}, labels[rows], np.ones(len(rows)), [0, 1], Ties(groups=rows))
        held = HeldOut(
            np.arange(len(rows)), *answers(labels[rows], chances[rows])[1:], [len(rows)], np.ones((1, 2)) / 2
        )
        return held.measured(examples)["standard_error"]

    expected = {
        "log_loss": sem(-np.log(np.where(labels, chances, 1 - chances))),
        "brier": sem((labels - chances) ** 2),
        "auc": np.sqrt(delong_covariance(labels, [chances, chances])[0, 0]),
    }
    assert errors(1) == pytest.approx(expected, rel=0.01)
    assert errors(5) == pytest.approx(errors(1))


def test_auto_learns_a_rare_class_that_accuracy_cannot_see():
    learned = learn(both_ends(2000), "auto", evaluation={"folds": 3}, validation=both_ends(3000, seed=1))
    assert learned.trained.metrics["validation"]["auc"] > 0.83
    assert not {"no_better_than_baseline", "overfitting"} & set(learned.codes)


def test_auto_serves_a_constant_if_every_model_is_worse():
    random = np.random.default_rng(0)
    x, day = random.normal(size=300), np.arange(300)
    table = {"day": day, "x": x, "y": (x > 0) ^ (day >= 240)}
    learned = learn(table, "auto", features=["x"], evaluation={"method": "holdout", "order_by": "day"})
    assert np.ptp(learned.outputs({"x": [-2, 2]})[:, 1]) == 0
    assert learned.evaluation["log_loss"] == pytest.approx(learned.evaluation["baseline_log_loss"], rel=0.01)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"oversample": True}, {"threshold": "f1"}])
@pytest.mark.parametrize("judged_by", ["folds", "validation", "bag"])
def test_the_baseline_warning_sees_a_rare_class(options, judged_by):
    table, other = both_ends(800, seed=2), both_ends(800, seed=1)
    how = {"folds": {"evaluation": {"folds": 2}}, "validation": {"validation": other}, "bag": {}}[judged_by]
    for features, warned in ((["x0"], False), (["x1", "x2"], True)):
        params = {"trees": 8, "min_leaf_weight": 20}
        learned = learn(table, "forest", features=features, params=params, **options, **how)
        assert ("no_better_than_baseline" in learned.codes) == warned


def test_a_model_that_is_clearly_worse_than_a_constant_is_told_so():
    for table in (noise(300, classes=4), {**noise(300), "y": np.random.default_rng(1).normal(size=300)}):
        learned = unpruned(table, evaluation="kfold")
        assert "is worse than the baseline" in warning(learned, "no_better_than_baseline")["message"]


def test_memorising_a_rare_class_is_overfitting():
    assert "overfitting" in unpruned(both_ends(1500), features=["x1", "x2"], evaluation="holdout").codes


def test_a_rare_class_that_is_never_predicted_gets_a_threshold_as_its_remedy():
    learned = learn(both_ends(1500), "cart", params={"pruning": "none", "max_depth": 2, "min_leaf_weight": 50})
    assert warning(learned, "single_class_predicted")["remedies"] == [{"option": "threshold", "value": "f1"}]


def delong_covariance(labels, score_sets):
    """From the table of all pairs, as in DeLong, DeLong and Clarke-Pearson (1988)."""
    pairs = np.array([(np.sign(one[labels == 1, None] - one[labels == 0]) + 1) / 2 for one in score_sets])
    return np.cov(pairs.mean(axis=2)) / pairs.shape[1] + np.cov(pairs.mean(axis=1)) / pairs.shape[2]


def test_aucs_are_compared_by_delongs_test():
    random = np.random.default_rng(0)
    labels = (random.random(120) < 0.3) * 1
    first, second = ((random.random(120) + lift * labels).round(1) / 2 for lift in (0.1, 0.5))
    # The second model numbers the classes the other way round.
    found = compare_auc(answers(labels, first), answers(1 - labels, 1 - second))
    areas = [roc_auc_score(labels, scores) for scores in (first, second)]
    error = np.sqrt([-1, 1] @ delong_covariance(labels, [first, second]) @ [-1, 1])
    assert found.scores == pytest.approx(areas)
    assert (found.ci_low, found.ci_high) == pytest.approx(norm.interval(0.95, areas[1] - areas[0], error))
    assert (found.p_value, found.better) == (pytest.approx(2 * norm.sf((areas[1] - areas[0]) / error)), 1)


def test_the_error_of_a_mean_auc_over_classes_agrees_with_the_jackknife():
    random = np.random.default_rng(0)
    labels = np.arange(150) % 3
    votes = [random.random((150, 3)) + lift * np.eye(3)[labels] for lift in (0.2, 0.3)]
    outputs = [one / one.sum(axis=1, keepdims=True) for one in votes]

    def compared(rows):
        return compare_auc(*(Answers(labels[rows] * 1.0, one[rows], None) for one in outputs))

    found = compared(slice(None))
    assert found.scores == pytest.approx([roc_auc_score(labels, one, multi_class="ovr") for one in outputs])
    error = np.sqrt(149 * np.var([compared(np.arange(150) != row).difference for row in range(150)]))
    assert found.ci_high - found.difference == pytest.approx(1.96 * error, rel=0.05)


def test_a_comparison_counts_an_entity_once():
    random = np.random.default_rng(0)
    entities = np.repeat(np.arange(30), random.integers(1, 20, 30))
    gains = random.normal(size=30)[entities] + random.normal(size=len(entities)) / 3
    theirs = sm.OLS(gains, np.ones(len(gains))).fit(cov_type="cluster", cov_kwds={"groups": entities}, use_t=True)
    found = compare("mae", np.full(len(gains), 9.0), 9 + gains, entities)
    assert (found.p_value, found.ci_low, found.ci_high) == pytest.approx((theirs.pvalues[0], *theirs.conf_int()[0]))

    labels, (first, second) = np.arange(60) % 2, random.random((2, 60))
    rows = np.repeat(np.arange(60), 10)
    once = compare_auc(answers(labels, first), answers(labels, second))
    repeated = compare_auc(answers(labels[rows], first[rows]), answers(labels[rows], second[rows]), rows)
    assert repeated.p_value == pytest.approx(once.p_value, abs=0.02)


def test_a_constant_does_not_win_over_a_good_model_that_answers_0_or_1():
    labels = np.arange(200) % 2
    bold, constant = answers(labels, (labels ^ (np.arange(200) < 30)) * 1.0), answers(labels, np.full(200, 0.5))
    assert compare("log_loss", bold.losses("log_loss"), constant.losses("log_loss")).better == 1
    assert ranks_too_badly_to_win(compare_auc(bold, constant), 1, loser_is_shifted=False)
    calibrated = answers(labels, 0.15 + 0.7 * bold.outputs[:, 1])
    assert not ranks_too_badly_to_win(compare_auc(bold, calibrated), 1, loser_is_shifted=True)
