"""Linear regression, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import Lasso, Ridge

from tests.support.learn import learn

NUMBERS = ["area", "age", "noise"]
FORMULA = "y ~ area * age + noise + C(zone, Treatment('north'))"
EXACT = {"l2": 0, "interactions": [["area", "age"]], "reference": {"zone": "north"}}


def houses(rows=300, seed=0):
    random = np.random.default_rng(seed)
    street = random.integers(0, 30, rows)
    frame = pd.DataFrame({"area": random.normal(90, 25, rows), "age": random.uniform(0, 60, rows)})
    frame = frame.assign(noise=random.normal(size=rows), zone=random.choice(["north", "south", "west"], rows))
    price = 2e5 + 3e3 * frame["area"] - 9 * frame["area"] * frame["age"] + 4e4 * (frame["zone"] == "south")
    price += random.normal(0, 2e4, 30)[street] + random.normal(0, 3e4, rows)
    return frame.assign(y=price, street=[f"s{code}" for code in street], w=random.integers(1, 4, rows))


def fitted(frame, features=(*NUMBERS, "zone"), **request):
    return learn(frame.to_dict("list"), "linear", features=list(features), **request)


def assert_agrees(learned, theirs):
    ours = sorted(learned.terms, key=lambda term: term.coefficient)
    table = theirs.summary2().tables[1].sort_values("Coef.").to_numpy()
    figures = [[term.coefficient, term.std_error, term.p_value, term.ci_low, term.ci_high] for term in ours]
    np.testing.assert_allclose(figures, table[:, [0, 1, 3, 4, 5]], rtol=1e-6, atol=1e-12)


def test_least_squares_with_its_inference():
    learned, theirs = fitted(houses(), params=EXACT), smf.ols(FORMULA, houses()).fit()
    assert_agrees(learned, theirs)
    summary = learned.facts["inference"]
    assert (summary["log_likelihood"], summary["aic"]) == pytest.approx((theirs.llf, theirs.aic))
    np.testing.assert_allclose(learned.predict(houses(20, 1).to_dict("list")), theirs.predict(houses(20, 1)))


def test_whole_weights_count_as_repeated_rows():
    frame = houses()
    theirs = smf.ols(FORMULA, frame.loc[frame.index.repeat(frame["w"])]).fit()
    assert_agrees(fitted(frame, params=EXACT, weight="w"), theirs)


def test_errors_are_clustered_by_group():
    frame = houses()
    theirs = smf.ols(FORMULA, frame).fit("pinv", "cluster", {"groups": frame["street"].factorize()[0]})
    assert_agrees(fitted(frame, params=EXACT, evaluation={"method": "kfold", "group_by": "street"}), theirs)


@pytest.mark.parametrize(
    ("params", "peer"), [({"l2": 40}, Ridge(40)), ({"l2": 0, "l1": 1.5e6}, Lasso(1.5e6 / 300, tol=1e-12))]
)
def test_ridge_and_lasso_on_standardised_columns(params, peer):
    frame = houses()[[*NUMBERS, "y"]]
    spreads = frame[NUMBERS].std(ddof=0)
    slopes = peer.fit(frame[NUMBERS] / spreads, frame["y"]).coef_ / spreads.to_numpy()
    ours = fitted(frame, NUMBERS, params=params).coefficients
    assert [ours[name] for name in NUMBERS] == pytest.approx(slopes, rel=1e-5)


def test_an_update_equals_a_fit_to_all_the_rows():
    frame = houses(600)[[*NUMBERS, "zone", "y"]]
    updated = fitted(frame[:300], params=EXACT).updated(frame[300:].to_dict("list"))
    np.testing.assert_allclose(updated.predict(frame.to_dict("list")), smf.ols(FORMULA, frame).fit().fittedvalues, 1e-6)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e6, 1e14)])
def test_the_targets_unit_changes_nothing(unit, origin):
    frame = houses()
    rows = frame.to_dict("list")
    scaled = np.array(fitted(frame.assign(y=frame["y"] * unit + origin)).predict(rows))
    np.testing.assert_allclose((scaled - origin) / unit, fitted(frame).predict(rows), rtol=1e-6)
