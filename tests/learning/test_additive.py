"""Additive models, against the functions that their tables were made from."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from ml.base.messages import InputError
from tests.support.learn import learn

EFFECT_OF_KIND = {"a": -1.0, "b": 0.0, "c": 1.5}


def world(rows, seed):
    """The columns, and each row's true score: a wave, a step, a category and one product."""
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(-2, 2, rows).round(3) for name in ("wave", "step", "left", "right", "noise")}
    columns["kind"] = random.choice(list(EFFECT_OF_KIND), rows).tolist()
    columns["colour"] = random.choice(["red", "green", "blue"], rows).tolist()
    scores = np.sin(2 * columns["wave"]) + 1.5 * (columns["step"] > 0.5) + 0.6 * columns["left"] * columns["right"]
    return columns, scores + [EFFECT_OF_KIND[kind] for kind in columns["kind"]]


@cache
def of_numbers():
    columns, scores = world(4000, 0)
    return learn({**columns, "y": scores + np.random.default_rng(1).normal(0, 0.5, 4000)}, "additive")


def test_it_recovers_curves_levels_and_the_one_pair():
    columns, scores = world(2000, 2)
    assert np.sqrt(np.mean((of_numbers().predict(columns) - scores) ** 2)) < 0.15
    shapes = of_numbers().shapes
    assert [name for name in shapes if "×" in name] == ["left × right"]
    value_of = dict(zip(shapes["kind"].axes[0].labels, shapes["kind"].values, strict=True))
    assert (value_of["b"] - value_of["a"], value_of["c"] - value_of["a"]) == pytest.approx((1.0, 2.5), abs=0.06)


def test_it_drops_what_adds_nothing():
    assert {"noise", "colour"} <= set(of_numbers().facts["unused"])
    columns, draws = world(500, 3)[0], np.random.default_rng(4).normal(size=(8, 500))
    invented = [np.var(learn({**columns, "y": noise}, "additive").predict(columns)) for noise in draws]
    assert np.mean(invented) < 0.02


def test_a_band_of_two_errors_mostly_holds_the_true_curve():
    wave = of_numbers().shapes["wave"]
    truth, rows = np.sin(2 * np.array(wave.axes[0].knots)), wave.rows[:-1]
    misses = np.array(wave.values[:-1]) - (truth - np.average(truth, weights=rows))
    assert np.mean(np.abs(misses) < 2 * np.array(wave.errors[:-1])) >= 0.8
    assert np.median(wave.errors[:-1]) < 0.05


def test_beyond_the_training_range_it_keeps_the_value_at_the_edge():
    row = {name: [values[0]] * 4 for name, values in world(1, 4)[0].items()}
    beyond, far, below, far_below = of_numbers().predict({**row, "wave": [2.5, 50.0, -2.5, -50.0]})
    assert (beyond, below) == (far, far_below)


def test_the_shapes_document_is_the_model():
    columns = world(50, 5)[0]

    def shares(axis, value):
        if axis.knots:
            return [*(np.interp(value, axis.knots, unit) for unit in np.eye(len(axis.knots))), 0.0]
        return [*(float(value in levels) for levels in axis.levels), 0.0]

    totals = np.full(50, of_numbers().explained(columns).bases[0])
    for shape in of_numbers().shapes.values():
        for row in range(50):
            values = np.array(shape.values)
            for axis in shape.axes:
                values = np.array(shares(axis, columns[axis.feature][row])) @ values
            totals[row] += values
    np.testing.assert_allclose(of_numbers().predict(columns), totals, atol=1e-10)


def test_two_classes_and_three_get_nearly_their_true_probabilities():
    def chances_of_three(columns, scores):
        return softmax(np.column_stack([0 * scores, scores, columns["wave"] ** 2 - 1]), axis=1)

    (columns, scores), (new, new_scores), draws = world(6000, 6), world(2000, 7), np.random.default_rng(8).random(6000)
    two = learn({**columns, "y": draws < expit(scores)}, "additive")
    assert np.abs(two.outputs(new)[:, 1] - expit(new_scores)).mean() < 0.04
    labels = (draws[:, None] > chances_of_three(columns, scores).cumsum(axis=1)).sum(axis=1)
    three = learn({**columns, "y": labels}, "additive")
    assert np.abs(three.outputs(new) - chances_of_three(new, new_scores)).mean() < 0.04


def test_a_gap_has_its_own_effect_and_rare_levels_are_drawn_to_the_middle():
    random = np.random.default_rng(9)
    effects, shop = random.normal(size=300), np.minimum(random.geometric(0.02, 3000), 299)
    x, is_missing = random.normal(size=3000), random.random(3000) < 0.2
    y = np.where(is_missing, 3.0, x) + effects[shop] + random.normal(0, 2, 3000)
    data = {"x": np.where(is_missing, None, x).tolist(), "shop": [f"s{code}" for code in shop], "y": y}
    learned = learn(data, "additive", features=["x", "shop"])
    with_gap, at_zero = learned.predict({"x": [None, 0.0], "shop": ["s1", "s1"]})
    assert with_gap - at_zero == pytest.approx(3, abs=0.3)
    seen = np.unique(shop)
    ours = np.array(learned.predict({"x": [0.0] * len(seen), "shop": [f"s{code}" for code in seen]}))
    plain_means = np.array([(y - np.where(is_missing, 3.0, x))[shop == code].mean() for code in seen])
    assert np.std(ours - effects[seen]) < 0.75 * np.std(plain_means - effects[seen])


def test_weights_decide_whose_curve_it_is():
    x, is_heavy = np.random.default_rng(10).uniform(-1, 1, 2000), np.arange(2000) % 2 == 0
    learned = learn({"x": x, "w": np.where(is_heavy, 9, 1), "y": np.where(is_heavy, x, -x)}, "additive", weight="w")
    assert learned.predict({"x": [-0.5, 0.5]}) == pytest.approx([-0.4, 0.4], abs=0.06)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(30, 600),
    ways=st.tuples(*[st.sampled_from(["increasing", "decreasing"])] * 2),
    model=st.sampled_from([("additive", False), ("additive", True), ("scorecard", True)]),
)
def test_monotone_holds_for_the_whole_output_whatever_the_data_say(seed, rows, ways, model):
    (algorithm, has_classes), (columns, scores) = model, world(rows, seed)
    columns["left"] = np.where(np.arange(rows) % 9, columns["left"], None).tolist()
    params = {"monotone": dict(zip(("wave", "left"), ways, strict=True))}
    if algorithm == "additive":
        params["interactions"] = [["left", "right"], ["wave", "left"], ["kind", "wave"]]
    learned = learn({**columns, "y": scores > np.median(scores) if has_classes else scores}, algorithm, params=params)
    sweep, others = np.linspace(-2.5, 2.5, 60), world(12, seed + 1)[0]
    others = {name: [None, *values[1:]] for name, values in others.items()}
    for feature, way in params["monotone"].items():
        grid = {name: [cell for cell in values for _ in sweep] for name, values in others.items()}
        outputs = learned.outputs({**grid, feature: np.tile(sweep, 12)})[:, -1].reshape(12, -1)
        assert (np.diff(outputs) * (1 if way == "increasing" else -1) >= -1e-12).all()


def test_monotone_costs_nothing_where_it_is_true():
    (columns, scores), (new, new_scores) = world(3000, 11), world(1000, 12)
    y = scores + np.random.default_rng(0).normal(0, 0.5, 3000)
    learned = learn({**columns, "y": y}, "additive", params={"monotone": {"step": "increasing"}})
    assert np.sqrt(np.mean((learned.predict(new) - new_scores) ** 2)) < 0.17


@pytest.mark.parametrize(
    ("classes", "monotone", "calibration", "cause"),
    [
        (2, "kind", None, "no order"),
        (2, "absent", None, "absent"),
        (3, "wave", None, "two classes"),
        (2, "wave", "binning", "binning"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(classes, monotone, calibration, cause):
    data = {**world(90, 0)[0], "y": np.arange(90) % classes}
    with pytest.raises(InputError, match=cause):
        learn(data, "additive", params={"monotone": {monotone: "increasing"}}, calibration=calibration)


def test_auto_tries_only_algorithms_that_keep_a_constraint():
    columns, scores = world(400, 13)
    learned = learn({**columns, "y": scores}, "auto", params={"monotone": {"wave": "increasing"}})
    assert learned.facts["algorithm"] == "additive"


def test_a_pair_holds_nothing_that_either_feature_does_alone():
    random = np.random.default_rng(14)
    distance = random.uniform(0, 2, 4000)
    tolls = distance + random.normal(0, 0.4, 4000)
    data = {"distance": distance, "tolls": tolls, "y": np.sin(2 * distance * tolls) + random.normal(0, 0.2, 4000)}
    pair = learn(data, "additive").shapes["distance × tolls"]
    for axis in (0, 1):
        sums = np.sum(np.multiply(pair.values, pair.rows), axis=axis)
        assert np.abs(sums).sum() / 4000 < 0.01
