"""Boosted trees: against scikit-learn's booster, Shapley's own formula, and the promises of their settings."""

import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score

from ml.base.messages import InputError
from ml.evaluation.ties import Ties
from ml.features.schema import Feature, Schema
from ml.models.blend import check as blend_check
from ml.models.params import Shape
from ml.models.problem import Problem
from ml.models.trees.boosted.check import check_fitted
from ml.models.trees.boosted.growing import learner
from ml.models.trees.boosted.params import BoostedParams
from ml.models.trees.boosted.shap import ShapExplainer
from tests.support.data import mixed, numbered
from tests.support.learn import learn

PLAIN = {"early_stopping": False, "row_share": 1.0, "max_features": "all", "split_cost": "none"}


def fitted(matrix, target, classes=0, levels=(), weights=None, ties=None, **params):
    """`levels` has the number of levels of the first few columns."""
    features = [Feature(f"x{at}", "numeric") for at in range(matrix.shape[1])]
    for at, count in enumerate(levels):
        features[at] = Feature(f"x{at}", "categorical", tuple(f"{level:05}" for level in range(count)))
    weights = np.ones(len(target)) if weights is None else weights
    problem = Problem(Schema(features), list(matrix.T.copy()), target * 1.0, weights, classes, ties=ties or Ties())
    shape = Shape("classification" if classes else "regression", len(target), list(problem.schema.names))
    return learner.fit(problem, BoostedParams(**params).filled(shape))


def small_world(rows, seed=0):
    """Two categories, one of them with more levels than fit a word, and three numbers. All have gaps."""
    random = np.random.default_rng(seed)
    matrix = np.column_stack([random.integers(0, 5, rows), random.integers(0, 90, rows), random.normal(size=(rows, 3))])
    score = (matrix[:, 0] % 2) * matrix[:, 2] + (matrix[:, 1] % 3 == 0) + np.sin(2 * matrix[:, 3]) * matrix[:, 4]
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    return matrix, score + 0.3 * random.normal(size=rows)


def expected_score(grove, row, known):
    """The score with only these terms known, by plain recursion."""
    first, weights, owners = grove.first_children, grove.weights, grove.level_owners

    def below(node):
        term, left = grove.feature[node], first[node]
        if term < 0:
            return grove.number[node]
        if term not in known:
            return (weights[left] * below(left) + weights[left + 1] * below(left + 1)) / weights[node]
        if np.isnan(row[term]):
            return below(left + grove.missing_branch[node])
        if grove.level_counts[node]:
            return below(left + (grove.missing_branch[node] ^ (row[term] in grove.levels[owners == node])))
        return below(left + (row[term] > grove.number[node]))

    return sum(map(below, grove.roots))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_without_sampling_it_grows_scikit_learns_trees(classes):
    random = np.random.default_rng(1)
    # Few values, so that both find the same bins.
    matrix = random.integers(0, 12, (3000, 5)).astype(float)
    score = np.sin(matrix[:, 0]) * matrix[:, 1] / 4 + (matrix[:, 2] > 5) + random.normal(size=3000)
    target = np.digitize(score, np.quantile(score, np.arange(1, classes) / classes)) if classes else score
    matrix[random.random(3000) < 0.1, 1] = np.nan
    ours = fitted(matrix, target, classes, trees=8, max_leaves=6, l2=0.0, min_leaf_weight=1.0, **PLAIN).predictor
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    peer = kind(max_iter=8, max_leaf_nodes=6, min_samples_leaf=1, early_stopping=False).fit(matrix, target)
    expected = peer.predict_proba(matrix) if classes else peer.predict(matrix)[:, None]
    np.testing.assert_allclose(ours.predict(matrix), expected, atol=2e-4)


@pytest.mark.parametrize("input_of", [[0, 1, 2, 3, 4], [0, 1, 2, 2, 2]], ids=["terms", "one input of three terms"])
def test_contributions_are_the_shapley_values_of_the_inputs(input_of):
    matrix, target = small_world(1500)
    model = fitted(matrix, target, levels=(5, 90), trees=3, max_leaves=24, **PLAIN).predictor
    input_of, count = np.array(input_of), max(input_of) + 1
    parts = ShapExplainer(model, input_of).explain(matrix[:6], np.zeros(6, np.int64))
    for row, base, by_term in zip(matrix, parts.bases, parts.contributions, strict=False):
        groups = [group for size in range(count + 1) for group in combinations(range(count), size)]
        worth = {group: expected_score(model.grove, row, np.flatnonzero(np.isin(input_of, group))) for group in groups}
        shapley = np.zeros(count)
        for group in groups:
            for player in set(range(count)).difference(group):
                gain = worth[tuple(sorted((*group, player)))] - worth[group]
                shapley[player] += gain / (count * math.comb(count - 1, len(group)))
        np.testing.assert_allclose(np.bincount(input_of, by_term), shapley, atol=1e-12)
        assert base == pytest.approx(model.base[0] + worth[()], abs=1e-12)


def test_one_row_and_many_take_the_same_way_down():
    matrix, target = small_world(3000)
    model = fitted(matrix, target, levels=(5, 90), trees=12, **PLAIN).predictor
    rows = small_world(1100, seed=1)[0]
    thresholds = model.grove.number[model.grove.feature == 3]
    rows[: len(thresholds), 3] = thresholds
    at_once = model.predict(rows)
    assert np.array_equal(at_once, np.vstack([model.predict(row[None]) for row in rows]))
    by_hand = [model.base[0] + expected_score(model.grove, row, range(5)) for row in rows[:80]]
    np.testing.assert_allclose(at_once[:80, 0], by_hand, atol=1e-12)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(2, 400),
    classes=st.sampled_from([0, 2, 4]),
    scale=st.sampled_from([1e-300, 1.0, 1e300]),
    uneven=st.booleans(),
    params=st.fixed_dictionaries(
        {
            "trees": st.integers(1, 12),
            "early_stopping": st.booleans(),
            "learning_rate": st.sampled_from([None, 1.0]),
            "max_leaves": st.integers(2, 40),
            "max_depth": st.integers(1, 8),
            "min_leaf_weight": st.sampled_from([0.0, 1.0, 7.0, 1e30]),
            "l2": st.sampled_from([0.0, 1.0, 1e15]),
            "row_share": st.sampled_from([1e-9, 0.5, 1.0]),
            "split_cost": st.sampled_from(["none", "all"]),
        }
    ),
)
def test_any_settings_give_a_sound_model_within_them(seed, rows, classes, scale, uneven, params):
    matrix, score = small_world(rows, seed)
    matrix[:, 2] *= scale
    target = np.argsort(np.argsort(score)) * classes // rows if classes else score
    weights = np.random.default_rng(seed).lognormal(0, 3, rows) if uneven else None
    model = fitted(matrix, target, classes, (5, 90), weights, **params).predictor
    stored = model.to_json()
    trees = {name: values.tolist() for name, values in stored["trees"].items()}
    check_fitted({"base": model.base.tolist(), "means": model.means.tolist(), "trees": trees}, model.schema, classes)
    grove = model.grove
    assert np.isfinite(model.predict(matrix)).all()
    assert len(grove.sizes) <= params["trees"] * len(model.base)
    assert grove.sizes.max() < 2 * params["max_leaves"]
    assert grove.depths.max() <= params["max_depth"]
    assert np.all(grove.weights[grove.depths > 0] >= params["min_leaf_weight"] * (1 - 1e-6))


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), classes=st.sampled_from([0, 2]), way=st.sampled_from(["increasing", "decreasing"]))
def test_a_monotone_feature_never_turns(seed, classes, way):
    matrix, score = small_world(600, seed)
    target = score > 0.3 if classes else score
    model = fitted(matrix, target, classes, (5, 90), trees=30, monotone={"x3": way}, **PLAIN).predictor
    rows = np.repeat(matrix[:40], 60, axis=0)
    rows[:, 3] = np.tile(np.linspace(-3, 3, 60), 40)
    steps = np.diff(model.scores(rows).reshape(40, 60)) * (1 if way == "increasing" else -1)
    assert steps.min() >= 0
    assert steps.max() > 0


def test_a_weight_counts_as_that_many_rows_in_any_unit():
    matrix, target = small_world(800)
    counts, params = (
        np.random.default_rng(0).integers(1, 4, 800),
        PLAIN | {"trees": 3, "l2": 0.0, "max_leaves": 5, "min_leaf_weight": 0.0},
    )
    matrix = matrix[:, 2:].round(1)
    repeated = fitted(matrix.repeat(counts, axis=0), target.repeat(counts), **params).predictor
    for unit in (1.0, 1e-9):
        weighted = fitted(matrix, target, weights=counts * unit, **params).predictor
        np.testing.assert_allclose(weighted.predict(matrix), repeated.predict(matrix), atol=1e-4)


def test_it_stops_soon_on_noise_and_goes_on_while_there_is_more_to_learn():
    random = np.random.default_rng(0)
    matrix, coins = random.normal(size=(6000, 8)), random.random(6000)
    noise = fitted(matrix[:3000], coins[:3000] < 0.3, 2)
    assert log_loss(coins[3000:] < 0.3, noise.predictor.predict(matrix[3000:])) < 0.62
    assert not noise.importances.any()

    chances = expit(3 * matrix[:, 0] * matrix[:, 1] + 2 * np.sin(2 * matrix[:, 2]))
    signal = fitted(matrix[:3000], (coins < chances)[:3000], 2)
    peer = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(
        matrix[:3000], (coins < chances)[:3000]
    )
    peers_loss = log_loss((coins < chances)[3000:], peer.predict_proba(matrix[3000:]))
    assert log_loss((coins < chances)[3000:], signal.predictor.predict(matrix[3000:])) < 1.01 * peers_loss
    assert signal.facts.boosting["trees"] > 3 * noise.facts.boosting["trees"]
    assert signal.importances[3:].sum() < 0.02 * signal.importances.sum()


def test_early_stopping_is_not_fooled_by_rows_of_one_entity():
    random = np.random.default_rng(0)
    members = np.repeat(np.arange(150), 10)
    matrix, target = random.normal(size=(150, 6))[members], (random.random(150) < 0.5)[members]
    newcomers = random.normal(size=(500, 6))
    tied, shuffled = (fitted(matrix, target, 2, ties=ties).predictor for ties in (Ties.of_entities(members), None))
    assert tied.predict(newcomers)[:, 1].std() < 0.15
    assert shuffled.predict(newcomers)[:, 1].std() > 0.3


def test_a_category_with_more_levels_than_a_byte_holds_is_learned_whole():
    random = np.random.default_rng(0)
    codes, effects = random.integers(0, 700, 14_000), random.choice([-2.0, 2.0], 700)
    model = fitted(codes[:, None] * 1.0, effects[codes] + random.normal(size=14_000), levels=(700,)).predictor
    errors = model.predict(np.arange(700.0)[:, None])[:, 0] - effects
    assert np.sqrt(np.mean(errors**2)) < 0.35


def test_two_telling_levels_are_found_among_many_that_tell_nothing():
    random = np.random.default_rng(0)
    codes = random.integers(0, 200, 8000)
    model = fitted(codes[:, None] * 1.0, 1.5 * (codes < 2) + random.normal(size=8000), levels=(200,)).predictor
    effects = model.predict(np.arange(200.0)[:, None])[:, 0]
    assert effects[:2].min() > 0.9
    assert effects[2:].std() < 0.06


def test_a_large_table_keeps_its_one_pilot(monkeypatch):
    monkeypatch.setattr(learner, "_ROWS_WITHOUT_REFIT", 4000)
    matrix, score = small_world(9000)
    fit = fitted(matrix[:6000], score[:6000] > 0.3, 2, (5, 90))
    assert fit.facts.boosting["learning_rate"] == 0.1
    assert roc_auc_score(score[6000:] > 0.3, fit.predictor.predict(matrix[6000:])[:, 1]) > 0.88


def test_the_model_is_bounded_in_size_and_says_so(monkeypatch):
    monkeypatch.setattr(learner, "_USUAL_NODES", 2000)
    matrix = np.random.default_rng(0).normal(size=(3000, 4))
    facts = fitted(matrix, np.sin(3 * matrix).prod(axis=1) + matrix[:, 0]).facts
    assert facts.boosting["cut_short"]
    assert facts.size["nodes"] < 3000


def test_a_model_that_could_not_be_stored_is_refused_before_it_is_grown():
    matrix = np.random.default_rng(0).normal(size=(5000, 3))
    with pytest.raises(InputError, match="Lower trees or max_leaves"):
        learn(numbered(matrix, matrix[:, 0]), "boosted", params={"trees": 10_000, "max_leaves": 1024, **PLAIN})


def test_a_blend_is_the_mean_of_its_two_models_scores():
    data, rows = mixed(400), {name: cells for name, cells in mixed(50, 1).items() if name != "y"}
    additive, boosted, blend = (learn(data, name).outputs(rows) for name in ("additive", "boosted", "blend"))
    odds = np.sqrt(additive * boosted)
    np.testing.assert_allclose(blend, odds / odds.sum(axis=1, keepdims=True), atol=1e-12)


def test_any_max_features_above_the_number_of_features_means_all():
    data = mixed(100)
    vast, every = (learn(data, "boosted", params={**PLAIN, "trees": 3, "max_features": n}) for n in (10**9, "all"))
    assert vast.model.dump() == every.model.dump()


def test_rows_of_next_to_no_weight_do_not_hide_a_rare_effect():
    random = np.random.default_rng(0)
    flag, is_light = np.arange(400) % 80 == 0, np.arange(400) % 2 == 1
    target = np.where(is_light, random.normal(0, 100, 400), 10.0 * flag)
    fit = fitted(flag[:, None] * 1.0, target, weights=np.where(is_light, 1e-9, 1.0), min_leaf_weight=0, l2=0)
    assert fit.importances[0] > 0


def test_a_fault_in_a_blends_tables_is_reported_at_its_own_place():
    stored = {"additive": {"tables": [], "base": [0.0, 0.0]}, "boosted": {}}
    with pytest.raises(InputError, match=r"fitted\.additive\.base"):
        blend_check.check_fitted(stored, Schema([Feature("x", "numeric")]), 2)
