"""Scorecards, against counts made by pandas."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from ml.base.messages import InputError
from ml.models.additive.export.card import to_csv
from tests.support.learn import learn

ROWS = 6000


def loans(seed=0):
    random = np.random.default_rng(seed)
    income, age = random.lognormal(10.5, 0.5, ROWS).round(), random.uniform(18, 80, ROWS).round(1)
    job, has_no_income = random.integers(0, 12, ROWS), random.random(ROWS) < 0.03
    scores = -1.8 + np.where(has_no_income, 1.5, 1.2 * (10.5 - np.log(income))) + ((age - 45) / 22) ** 2 + (job < 4) - 1
    frame = {
        "income": np.where(has_no_income, None, income).tolist(),
        "age": age,
        "job": [f"=job {code}" for code in job],
        "noise": random.normal(size=ROWS),
    }
    return frame, random.random(ROWS) < expit(scores), scores


@cache
def card(**points):
    columns, defaults, _ = loans()
    return learn({**columns, "y": defaults}, "scorecard", params={"points": points})


def rows_in(one, values):
    if one.missing:
        return values.isna()
    if one.levels:
        return values.isin(one.levels)
    return values.between(-np.inf if one.low is None else one.low, np.inf if one.high is None else one.high, "left")


def test_each_bins_figures_are_those_of_its_rows():
    columns, defaults, _ = loans()
    for name, shape in card().shapes.items():
        information = 0.0
        for one in (one for one in shape.bins if one.rows):
            inside = defaults[rows_in(one, pd.Series(columns[name]))]
            goods, bads = (~inside).sum() / (~defaults).sum(), inside.sum() / defaults.sum()
            information += (goods - bads) * np.log(goods / bads)
            expected = (len(inside), inside.mean(), np.log(goods / bads))
            assert (one.rows, one.event_rate, one.weight_of_evidence) == pytest.approx(expected)
            assert one.missing or one.rows >= 0.05 * ROWS
        assert shape.information_value == pytest.approx(information)
        assert sum(one.rows for one in shape.bins) == ROWS


def test_bins_are_few_round_and_monotone_or_single_peaked():
    shapes = card().shapes
    for name, turns in (("income", 0), ("age", 1)):
        bins = shapes[name].bins[:-1]
        assert 3 <= len(bins) <= 8
        assert np.count_nonzero(np.diff(np.sign(np.diff([one.event_rate for one in bins])))) == turns
        assert all(one.low == float(f"{one.low:.2g}") for one in bins[1:])
    assert len(shapes["job"].bins) <= 4
    assert shapes["income"].bins[-1].points < np.median([one.points for one in shapes["income"].bins])


@pytest.mark.parametrize("points", [{}, {"base": 100, "odds": 2, "double": 50}])
def test_a_rows_points_are_its_bins_sum_and_give_its_odds(points):
    (columns, defaults, scores), learned = loans(1), card(**points)
    totals = sum(
        one.points * rows_in(one, pd.Series(columns[name])).to_numpy()
        for name, shape in learned.shapes.items()
        for one in shape.bins
    )
    assert learned.model.points(learned.matrix(columns)).tolist() == totals.tolist()
    base, odds, double = ({"base": 600, "odds": 50, "double": 20} | points).values()
    chances = learned.outputs(columns)[:, 1]
    np.testing.assert_allclose(-logit(chances), np.log(odds) + (totals - base) / double * np.log(2), atol=1e-9)
    assert chances.mean() == pytest.approx(defaults.mean(), abs=0.02)
    assert roc_auc_score(defaults, chances) > roc_auc_score(defaults, scores) - 0.02


def test_the_file_has_every_bin_and_no_formula():
    sheet = pd.read_csv(io.BytesIO(to_csv(card().model, None, None)))
    assert sheet["points"].tolist() == [one.points for shape in card().shapes.values() for one in shape.bins]
    assert not sheet["bin"].str.startswith("=").any()


def test_noise_is_seldom_on_the_card():
    cards = [learn({**columns, "y": defaults}, "scorecard").shapes for columns, defaults, _ in map(loans, range(10))]
    assert all({"age", "income", "job"} <= shapes.keys() for shapes in cards)
    assert sum("noise" in shapes for shapes in cards) <= 2


def test_more_than_two_classes_are_refused():
    with pytest.raises(InputError, match="3"):
        learn({"x": np.arange(90) % 7, "y": np.arange(90) % 3}, "scorecard")
