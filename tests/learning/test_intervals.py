"""Intervals, by how many new rows they hold."""

import numpy as np
import pytest

from ml.base.messages import InputError
from tests.support.learn import learn


def fanning(rows, seed):
    """The errors are five times as large at one end of `x` as at the other."""
    random = np.random.default_rng(seed)
    x, other = random.uniform(0, 1, (2, rows))
    return {"x": x, "other": other, "y": 4 * other + (0.2 + 0.8 * x) * random.standard_t(5, rows)}


def held_and_widths(learned, new, level=0.9):
    matrix = learned.matrix(new)
    low, high = learned.model.bounds(matrix, learned.model.outputs(matrix), level).T
    return (low <= new["y"]) & (new["y"] <= high), high - low


@pytest.mark.parametrize("algorithm", ["linear", "additive", "cart"])
def test_they_cover_at_both_ends_and_widen_with_the_errors(algorithm):
    learned, new = learn(fanning(5000, 0), algorithm, evaluation="kfold"), fanning(20_000, 1)
    held, widths = held_and_widths(learned, new)
    calm, wild = new["x"] < 0.25, new["x"] > 0.75
    assert held.mean() == pytest.approx(0.9, abs=0.02)
    assert (held[calm].mean(), held[wild].mean()) == pytest.approx((0.9, 0.9), abs=0.04)
    assert widths[wild].mean() > 2 * widths[calm].mean()
    assert held_and_widths(learned, new, 0.5)[0].mean() == pytest.approx(0.5, abs=0.03)


def test_they_cover_new_entities_though_the_model_knows_the_old_ones_by_heart():
    def visits(seed):
        random = np.random.default_rng(seed)
        height, effect = random.normal(size=(2, 400)).repeat(6, axis=1)
        people = [f"p{seed}-{row // 6}" for row in range(2400)]
        return {"person": people, "height": height, "y": height + effect + random.normal(0, 0.1, 2400)}

    learned = learn(visits(0), "cart", params={"pruning": "none"}, evaluation={"method": "kfold", "group_by": "person"})
    assert held_and_widths(learned, visits(1))[0].mean() == pytest.approx(0.9, abs=0.06)


def test_few_rows_allow_no_high_level_and_no_evaluation_allows_none():
    few = learn(fanning(19, 0), "linear", evaluation="loo")
    assert few.model.highest_interval == pytest.approx(19 / 20, abs=2e-6)
    with pytest.raises(InputError, match="too few rows"):
        held_and_widths(few, fanning(5, 1), 0.99)
    with pytest.raises(InputError, match="no held-out errors"):
        held_and_widths(learn(fanning(100, 0), "linear"), fanning(5, 1))
