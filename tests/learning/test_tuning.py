"""Calibrators, thresholds and paired tests against independent ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score
from statsmodels.stats.contingency_tables import mcnemar

from ml.evaluation.comparison import compare
from ml.training.options import Costs
from ml.training.tuning import fit_calibrator, tune_threshold


def scored(seed, rows=400):
    random = np.random.default_rng(seed)
    chances = random.uniform(0.01, 0.99, rows)
    return np.stack([1 - chances, chances], axis=1), (random.random(rows) < chances**2).astype(float)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_calibrators_equal_scikit_learns(seed):
    (chances, labels), (other, _), weights = scored(seed), scored(seed + 1), np.ones(400)

    def ours(method, on):
        return fit_calibrator(method, chances, labels, weights).apply(on)[:, 1]

    isotonic = IsotonicRegression(out_of_bounds="clip").fit(chances[:, 1], labels)
    np.testing.assert_allclose(ours("isotonic", other), isotonic.predict(other[:, 1]), atol=1e-12)

    rates, _ = calibration_curve(labels, chances[:, 1], n_bins=10, strategy="quantile")
    np.testing.assert_allclose(ours("binning", chances[np.argsort(chances[:, 1])]), np.repeat(rates, 40))

    identity = LogisticRegression().fit([[0], [1]], [0.0, 1.0])
    identity.coef_, identity.intercept_ = np.ones((1, 1)), np.zeros(1)
    platt = CalibratedClassifierCV(FrozenEstimator(identity), method="sigmoid").fit(np.diff(np.log(chances)), labels)
    np.testing.assert_allclose(ours("platt", other), platt.predict_proba(np.diff(np.log(other)))[:, 1], atol=1e-4)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_no_other_threshold_is_better(seed):
    chances, labels = scored(seed, 60)
    chances = chances[:, 1].round(1)
    merits = [
        ("f1", lambda said: f1_score(labels, said, zero_division=0)),
        ("youden", lambda said: balanced_accuracy_score(labels, said)),
        (Costs(false_positive=50, false_negative=1), lambda said: -50 * np.sum(said > labels) - np.sum(said < labels)),
        (Costs(false_positive=1, false_negative=50), lambda said: -np.sum(said > labels) - 50 * np.sum(said < labels)),
    ]
    for goal, merit in merits:
        threshold = tune_threshold(goal, chances, labels == 1, np.ones(60))
        assert merit(chances >= threshold) == pytest.approx(
            max(merit(chances >= cut) for cut in [*np.unique(chances), 2])
        )


@pytest.mark.parametrize(
    ("gained", "lost", "better"), [(0, 0, None), (5, 0, None), (6, 0, 1), (10, 25, 0), (20, 25, None)]
)
def test_accuracies_are_compared_by_mcnemars_exact_test(gained, lost, better):
    first, second = np.repeat([[0.0, 1, 1], [1, 0, 1]], [gained, lost, 50], axis=1)
    found = compare("accuracy", first, second)
    assert found.p_value == pytest.approx(mcnemar([[50, lost], [gained, 0]], exact=True).pvalue)
    assert found.ci_low < found.difference == pytest.approx((gained - lost) / len(first))
    assert found.better == better


def test_losses_are_compared_by_a_paired_t_test():
    first, noise = np.random.default_rng(0).exponential(size=(2, 40))
    found, theirs = compare("mae", first, first + noise - 0.5), ttest_rel(first + noise - 0.5, first)
    assert (found.p_value, found.ci_low, found.ci_high) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))
    assert found.better == 0
    roots = compare("rmse", first, first / 4)
    assert roots.ci_low < roots.difference == pytest.approx(-np.sqrt(first.mean()) / 2)
    assert roots.difference < roots.ci_high < 0
