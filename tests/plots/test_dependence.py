"""Partial dependence, read back from the picture and held to scikit-learn's."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.inspection import partial_dependence

from melonserve_client import Client
from tests.support.data import mixed
from tests.support.server import KEY, problem


def test_the_means_are_scikit_learns(api, name):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"flag": random.integers(0, 2, 250) * 1.0, "size": random.lognormal(size=250).round(2)})
    estimator = GradientBoostingRegressor(n_estimators=30).fit(data, 100 + 40 * data["flag"] * data["size"])
    with Client(str(api.base_url), KEY) as client:
        client.import_model(name, estimator, target="price", data=data)
        picture = client.plot(name, "dependence", feature="flag")
    drawn = [float(mean) for mean in re.findall(r"<title>[01]: ([\d.]+)</title>", picture)]
    assert drawn == pytest.approx(partial_dependence(estimator, data, ["flag"], method="brute")["average"][0], abs=0.05)


def test_it_is_drawn_for_any_feature_and_class_and_without_the_data_set(api, name):
    version = api.train(name, mixed(), target="colour", algorithm="boosted", evaluation={"method": "none"})
    path = f"/v1/models/{name}/versions/1/plots/dependence.svg"
    assert api.get(path, params={"feature": "age"}).text.count('class="curve"') == 3
    of_one_class = api.get(path, params={"feature": "income", "label": "red"}).text
    assert "Mean probability of red" in of_one_class
    assert "A missing value gives" in of_one_class
    assert api.get(path, params={"feature": "size"}).text.count('class="bar"') == 2
    problem(api.get(path, params={"feature": "nothing"}), 422, "unknown_column")
    problem(api.get(path, params={"label": "mauve"}), 422, "unknown_class")
    assert api.delete(f"/v1/datasets/{version['dataset']}?force=true").is_success
    assert "not at hand" in api.get(path).text
