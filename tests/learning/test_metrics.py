import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from ml.evaluation.metrics import measure
from ml.evaluation.scores import Scored, intervals_of, scores, shortfalls


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([2, 4]), st.booleans())
def test_classification_metrics_equal_scikit_learn(seed, classes, weighted):
    random = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), random.integers(0, classes, 60))
    votes = random.integers(1, 6, (len(labels), classes)) + 2 * np.eye(classes)[labels]
    chances = votes / votes.sum(axis=1, keepdims=True)
    decisions = chances.argmax(axis=1)
    weights = random.uniform(0.5, 3, len(labels)) if weighted else np.ones(len(labels))
    ours = measure(labels.astype(float), weights, chances, decisions)

    by = {"sample_weight": weights}
    average = {"average": "binary" if classes == 2 else "macro", "zero_division": 0, **by}
    scores = chances[:, 1] if classes == 2 else chances
    expected = {
        "accuracy": oracle.accuracy_score(labels, decisions, **by),
        "baseline_accuracy": max(oracle.accuracy_score(labels, labels * 0 + label, **by) for label in range(classes)),
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, decisions, **by),
        "precision": oracle.precision_score(labels, decisions, **average),
        "recall": oracle.recall_score(labels, decisions, **average),
        "f1": oracle.f1_score(labels, decisions, **average),
        "auc": oracle.roc_auc_score(labels, scores, multi_class="ovr", **by),
        "log_loss": oracle.log_loss(labels, chances, **by),
        "baseline_log_loss": oracle.log_loss(
            labels, [np.bincount(labels, weights) / weights.sum()] * len(labels), **by
        ),
        "brier": oracle.brier_score_loss(labels, scores, **by),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)
    np.testing.assert_allclose(ours["confusion_matrix"], oracle.confusion_matrix(labels, decisions, **by))
    if classes == 2:
        false, true, _ = oracle.roc_curve(labels, scores, drop_intermediate=False, **by)
        np.testing.assert_allclose(
            [ours["roc"]["false_positive_rate"], ours["roc"]["true_positive_rate"]], [false, true]
        )
        assert ours["average_precision"] == pytest.approx(oracle.average_precision_score(labels, scores, **by))
        assert ours["gini"] == pytest.approx(2 * expected["auc"] - 1)


def of_two_classes(labels, weights, scores, *folds):
    return measure(labels * 1.0, weights * 1.0, np.c_[1 - scores, scores], (scores > 0.5) * 1, *folds)


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_ks_equals_scipy_with_weights_as_repeats(seed):
    random = np.random.default_rng(seed)
    labels, weights, scores = np.arange(40) % 2, random.integers(1, 4, 40), random.integers(0, 9, 40) / 8
    sides = (np.repeat(scores, weights * (labels == label)) for label in (0, 1))
    assert of_two_classes(labels, weights, scores)["ks"] == pytest.approx(ks_2samp(*sides, method="asymp").statistic)


def test_the_bins_of_the_calibration_curve_hold_equal_shares():
    random = np.random.default_rng(0)
    scores = random.beta(1, 30, 2000)
    labels = random.random(2000) < scores
    curve = of_two_classes(labels, np.ones(2000), scores)["calibration"]
    expected = calibration_curve(labels, scores, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([curve["observed"], curve["predicted"]], expected)
    weighted = of_two_classes(labels, 1 + 100 * scores, scores)["calibration"]["weight"]
    assert weighted == pytest.approx([np.mean(weighted)] * 10, rel=0.03)


def test_a_row_is_ranked_only_within_its_fold():
    random = np.random.default_rng(0)
    labels = np.tile(np.arange(30) < 9, 3)
    scores = (random.random(90) + 0.4 * labels).round(1) / 5 + np.repeat([0.0, 0.3, 0.6], 30)
    folds = [slice(start, start + 30) for start in (0, 30, 60)]
    ours = of_two_classes(labels, np.ones(90), scores, folds)
    for name, function in (("auc", oracle.roc_auc_score), ("average_precision", oracle.average_precision_score)):
        assert ours[name] == pytest.approx(np.mean([function(labels[fold], scores[fold]) for fold in folds]))
    curve = ours["roc"]
    assert np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"]) == pytest.approx(ours["auc"])


def test_regression_metrics_equal_scikit_learn():
    target, predicted, weights = np.random.default_rng(0).uniform(1, 5, (3, 50))
    ours = measure(target, weights, predicted[:, None], None)
    functions = {"rmse": oracle.root_mean_squared_error, "mae": oracle.mean_absolute_error, "r2": oracle.r2_score}
    for name, function in functions.items():
        assert ours[name] == pytest.approx(function(target, predicted, sample_weight=weights))


def test_a_metric_that_cannot_be_computed_is_null_with_a_reason():
    ours = measure(np.zeros(3), np.ones(3), np.array([[0.9, 0.1]] * 3), np.zeros(3, int))
    for name in ("precision", "recall", "f1", "auc", "roc", "ks", "gini", "average_precision"):
        assert ours[name] is None
        assert ours["undefined"][name]


def test_live_intervals_hold_the_truth_and_an_unchanged_model_is_not_marked():
    def measured(seed, rows):
        random = np.random.default_rng(seed)
        chance = random.beta(2, 6, rows)
        outputs, target = np.column_stack([1 - chance, chance]), (random.random(rows) < chance) * 1.0
        return scores(Scored(target, np.ones(rows), outputs, outputs.argmax(axis=1)))

    truth, samples = measured(0, 500_000), [measured(seed, 400) for seed in range(1, 301)]
    for name in ("log_loss", "brier", "auc", "accuracy"):
        held = [low < truth[name] < high for low, high in (intervals_of(sample)[name] for sample in samples)]
        assert 0.91 < np.mean(held) < 0.985, name
    assert sum(bool(shortfalls(sample, truth, 1)) for sample in samples) <= 6
