from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.data import mixed, watermelon
from tests.support.server import codes, expect, problem

ROW = {"age": 40, "income": 20_000, "colour": "red", "size": "S"}


def update(api, model, data, ref="latest"):
    return api.post(f"/v1/models/{model}/versions/{ref}/update?wait=120", json={"dataset": api.upload(data)["id"]})


def compare(api, model, data, **more):
    body = {"versions": ["production", 2], "dataset": api.upload(data)["id"], **more}
    return api.post(f"/v1/models/{model}/compare?wait=120", json=body)


def joined(*tables):
    return {name: [cell for table in tables for cell in table[name]] for name in tables[0]}


def test_every_default_gives_an_evaluated_model(api, name):
    body = {"dataset": api.upload(watermelon("3.0"))["id"], "target": "好瓜"}
    expect(api.post(f"/v1/models/{name}/train?wait=120", json=body), 201)
    version = api.fetch(f"/v1/models/{name}/versions/1")
    assert (version["request"]["algorithm"], version["metrics"]["evaluation"]["method"]) == ("auto", "loo")
    assert version["algorithm"] == version["leaderboard"][0]["algorithm"]
    again = api.train(
        name, version["dataset"], **{key: value for key, value in version["request"].items() if key != "dataset"}
    )
    assert (again["metrics"], again["leaderboard"]) == (version["metrics"], version["leaderboard"])


def test_calibration_and_threshold_are_served_and_outlive_an_update(api, name):
    version = api.train(name, mixed(), calibration="isotonic", threshold=0.99, class_weight="balanced")
    assert (version["calibration"], version["threshold"]) == ("isotonic", 0.99)
    expect(update(api, name, mixed(seed=1)), 201)
    for number in (1, 2):
        answer = api.predict(name, [{**ROW, "age": 50}], version=number)
        assert 0.5 < answer["probabilities"][0][1] < 0.99
        assert answer["predictions"] == ["no"]
    assert api.fetch(f"/v1/models/{name}/versions/2/coefficients")["inference"]["withheld"]


def test_concurrent_updates_of_the_latest_lose_no_batch(server):
    api = server.start(job_processes=2).api
    batches = [mixed(200, seed) for seed in range(9)]
    first = api.train("stream", batches[0])
    expect(api.delete(f"/v1/datasets/{first['dataset']}?force=true"), 204)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda batch: expect(update(api, "stream", batch), 201), batches[1:]))
    versions = api.fetch("/v1/models/stream/versions")["items"]
    assert [version["parent"] for version in versions] == [None, *range(1, 9)]
    assert len(versions[-1]["seen_datasets"]) == 9
    api.train("whole", joined(*batches))
    streamed, whole = (api.predict(model, [ROW], version="latest")["probabilities"][0] for model in ("stream", "whole"))
    assert streamed == pytest.approx(whole, abs=0.01)


def test_an_update_that_cannot_work_says_why(api, name):
    api.train(name, mixed())
    assert "'size'" in problem(update(api, name, {"age": [1], "y": ["no"]}), 422, "missing_feature")["detail"]
    problem(update(api, name, {**mixed(), "age": ["old"] * 300}), 422, "invalid_rows")
    api.train(name, mixed(), algorithm="cart")
    assert "only logistic regression" in problem(update(api, name, mixed(seed=1)), 422, "not_updatable")["detail"]


def test_a_comparison_leaves_out_the_rows_that_either_version_has_seen(api, name):
    first, second, pruning, fresh = (mixed(400, seed) for seed in range(4))
    api.train(name, {"id": range(400), **first})
    request = {"algorithm": "cart", "params": {"pruning": "post"}, "features": ["size"]}
    api.train(name, second, validation_dataset=api.upload(pruning)["id"], **request)

    # The rows come back renumbered, and in another order of columns.
    everything = {**dict(reversed(joined(fresh, first, second, pruning).items())), "id": range(1600)}
    job = expect(compare(api, name, everything, metric="accuracy"), 201)
    result = api.fetch(f"/v1/jobs/{job['id']}/result")
    assert (result["metric"], result["winner"], result["rows"] + result["rows_excluded"]) == ("accuracy", 1, 1600)
    assert 1200 <= result["rows_excluded"] < 1210
    assert result["ci_low"] < result["difference"] < result["ci_high"] < 0
    rows = [dict(zip(fresh, row, strict=True)) for row in zip(*fresh.values(), strict=True)]
    right = sum(map(str.__eq__, api.predict(name, rows)["predictions"], fresh["y"]))
    assert result["scores"][0] == pytest.approx(right / 400, abs=0.01)

    assert expect(compare(api, name, fresh, versions=[1, 1]), 201)["result"]["winner"] is None
    problem(compare(api, name, joined(first, pruning)), 422, "no_unseen_rows")
    problem(compare(api, name, fresh, metric="rmse"), 422, "invalid_metric")


def test_a_constant_never_wins_over_a_model_that_ranks_a_rare_class(api, name):
    def loans(seed):
        random = np.random.default_rng(seed)
        x = random.normal(size=1500)
        return {"x": x, "y": (1.2 * x - 3.2 + random.logistic(size=1500) > 0).astype(int)}

    old, new = loans(0), loans(1)
    api.train(name, old, threshold="f1")
    api.train(name, old, algorithm="cart", params={"max_depth": 0})
    api.train(name, old, class_weight="balanced")
    results = [expect(compare(api, name, new, **asked), 201)["result"] for asked in ({}, {"metric": "auc"})]
    assert [(one["metric"], one["test"], one["winner"]) for one in results] == [
        ("log_loss", "paired_t", 1),
        ("auc", "delong", 1),
    ]
    shifted = expect(compare(api, name, new, versions=[3, 2]), 201)
    assert shifted["result"]["ci_high"] < 0
    assert (shifted["result"]["winner"], codes(shifted)) == (None, ["scores_disagree"])
    problem(compare(api, name, {"x": [0.123, 0.456], "y": [0, 0]}, metric="auc"), 422, "invalid_metric")


def test_regression_versions_are_compared_by_their_error(api, name):
    for params in ({"pruning": "none"}, {}):
        api.train(name, mixed(1000, seed=5), target="age", algorithm="cart", params=params)
    result = expect(compare(api, name, mixed(1000, seed=6)), 201)["result"]
    assert (result["metric"], result["winner"]) == ("rmse", 2)


def test_rows_that_cannot_be_told_apart_are_not_taken_for_seen_ones(api, name):
    old, new = ({key: mixed(200, seed)[key] for key in ("colour", "size", "y")} for seed in (7, 8))
    for algorithm in ("logistic", "c45"):
        api.train(name, old, algorithm=algorithm)
    job = expect(compare(api, name, new), 201)
    assert (job["result"]["rows"], codes(job)) == (200, ["overlap_unknown"])
    both = expect(compare(api, name, joined(new, old)), 201)["result"]
    assert (both["rows_excluded"], both["scores"]) == (200, job["result"]["scores"])


def test_an_update_names_a_column_that_the_model_lacks(api, name):
    api.train(name, {**mixed(), "z": [0] * 300})
    assert "column_not_in_model" in codes(expect(update(api, name, {**mixed(seed=1), "z": [0, 1] * 150}), 201))


def test_versions_that_spell_a_column_differently_are_compared(api, name):
    def capitalised(table):
        return {"Age" if column == "age" else column: cells for column, cells in table.items()}

    api.train(name, mixed(100), algorithm="logistic")
    job = expect(api.submit(name, capitalised(mixed(200, 1)), algorithm="logistic", challenge={}), 201)
    assert job["result"]["comparison"]["versions"] == [1, 2]
    results = [expect(compare(api, name, table), 201)["result"] for table in (mixed(80, 2), capitalised(mixed(80, 2)))]
    assert results[0] == results[1]
    seen = expect(compare(api, name, joined(mixed(100), mixed(200, 1), mixed(80, 2))), 201)["result"]
    assert seen["rows_excluded"] == 300
