import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from ml.evaluation.metrics import measure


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
        "brier": oracle.brier_score_loss(labels, scores, **by),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)
    np.testing.assert_allclose(ours["confusion_matrix"], oracle.confusion_matrix(labels, decisions, **by))
    if classes == 2:
        false, true, _ = oracle.roc_curve(labels, scores, drop_intermediate=False, **by)
        np.testing.assert_allclose(
            [ours["roc"]["false_positive_rate"], ours["roc"]["true_positive_rate"]], [false, true]
        )
    if classes == 2 and not weighted:
        curve = ours["calibration"]
        np.testing.assert_allclose(
            [curve["observed"], curve["predicted"]], calibration_curve(labels, scores, n_bins=10)
        )


def test_regression_metrics_equal_scikit_learn():
    target, predicted, weights = np.random.default_rng(0).uniform(1, 5, (3, 50))
    ours = measure(target, weights, predicted[:, None], None)
    functions = {"rmse": oracle.root_mean_squared_error, "mae": oracle.mean_absolute_error, "r2": oracle.r2_score}
    for name, function in functions.items():
        assert ours[name] == pytest.approx(function(target, predicted, sample_weight=weights))


def test_a_metric_that_cannot_be_computed_is_null_with_a_reason():
    ours = measure(np.zeros(3), np.ones(3), np.array([[0.9, 0.1]] * 3), np.zeros(3, int))
    for name in ("precision", "recall", "f1", "auc", "roc"):
        assert ours[name] is None
        assert ours["undefined"][name]
