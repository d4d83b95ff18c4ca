"""What counts as drift. benchmarks/alarms.py measures the same on 200 pairs for every algorithm."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.alarms import drifted, trial
from ml.evaluation.homogeneity import differ, lean
from tests.support.learn import learn


@pytest.mark.parametrize("algorithm", ["logistic", "id3", "forest", "boosted"])
def test_one_source_raises_no_alarm_and_half_a_standard_deviation_does(algorithm):
    assert {trial(algorithm, seed) for seed in range(3)} == {(False, False)}


def test_levels_that_are_all_new_have_drifted_however_many_there_are():
    def shops(seed, prefix="S"):
        random = np.random.default_rng(seed)
        return {
            "shop": [f"{prefix}{shop}" for shop in random.integers(0, 500, 2000)],
            "y": random.integers(0, 2, 2000).tolist(),
        }

    learned = learn(shops(0), "logistic")
    assert (drifted(learned, shops(1)), drifted(learned, shops(1, "T"))[0]) == ([], "shop")


def test_time_passing_is_not_drift_but_dates_that_go_missing_are():
    def table(start, days):
        times, random = pd.date_range(start, periods=24 * days, freq="h"), np.random.default_rng(days)
        x = random.normal(size=len(times))
        return {"time": times.astype(str).tolist(), "x": x.tolist(), "y": (x + times.day_of_year / 20).tolist()}

    learned, next_week = learn(table("2024-01-01", 90), "linear"), table("2024-04-01", 7)
    assert drifted(learned, next_week) == []
    assert drifted(learned, next_week | {"time": [None] * 168})[0] == "time"


def test_the_tests_of_counts_agree_with_scipy():
    counts = np.array([[30.0, 50, 40, 10], [20, 45, 60, 25]])
    any_way = stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue
    one_way = stats.mannwhitneyu(*(np.repeat(range(4), row.astype(int)) for row in counts), use_continuity=False).pvalue
    assert [differ(counts, 3, any_way * factor) for factor in (0.8, 1.25)] == [False, True]
    assert [lean(counts, one_way * factor) for factor in (0.8, 1.25)] == [False, True]
