from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import metrics

from melonserve_client import Client, ConflictError
from tests.support.data import ROW, as_rows, mixed
from tests.support.server import codes, eventually, expect, problem


def log(api, name, force=False, **logging):
    return expect(api.patch(f"/v1/models/{name}", params={"force": force}, json={"logging": logging or None}), 200)


def feed(api, name, answer, labels):
    return api.post(f"/v1/models/{name}/feedback", json={"id": answer["id"], "labels": labels})


def logged(api, name):
    return api.fetch(f"/v1/models/{name}/predictions", limit=1000)["items"]


def test_feedback_gives_each_version_its_live_metrics(api, name):
    for algorithm in ("logistic", "cart"):
        api.train(name, mixed(), algorithm=algorithm)
    assert "is off" in problem(feed(api, name, api.predict(name, [ROW]), ["yes"]), 404)["detail"]
    assert log(api, name, sample=1)["logging"] == {"sample": 1, "retention_days": 30}
    new = mixed(100, 1)
    answers = [api.predict(name, as_rows(new), version=version) for version in (1, 2)]
    for answer in answers:
        # At once, before the log has been written; and in two parts, of which the first has a slip.
        assert expect(feed(api, name, answer, ["no"] + [None] * 49 + new["y"][50:]), 200)["labelled"] == 51
        assert expect(feed(api, name, answer, new["y"][:50] + [None] * 50), 200)["labelled"] == 100
    problem(feed(api, name, answers[0], ["yes"]), 422, "wrong_label_count")
    assert problem(feed(api, name, answers[0], ["yes"] * 99 + ["yse"]), 422)["errors"][0]["row"] == 99

    for live, answer in zip(api.fetch(f"/v1/models/{name}/performance")["versions"], answers, strict=True):
        positive = np.array(new["y"]) == answer["classes"][1]
        assert (live["version"], live["logged_rows"], live["labelled_rows"]) == (answer["version"], 100, 100)
        assert live["metrics"]["accuracy"] == pytest.approx(metrics.accuracy_score(new["y"], answer["predictions"]))
        assert live["metrics"]["auc"] == pytest.approx(
            metrics.roc_auc_score(positive, np.array(answer["probabilities"])[:, 1])
        )
    [entry] = [entry for entry in logged(api, name) if entry["id"] == answers[1]["id"]]
    assert entry["data"] == [[row[column] for column in entry["columns"]] for row in as_rows(new)]
    assert (entry["labels"], entry["probabilities"]) == (new["y"], answers[1]["probabilities"])


def test_a_regression_takes_numbers_as_feedback(api, name):
    api.train(name, mixed(), target="age", algorithm="cart")
    log(api, name, sample=1)
    answer = api.predict(name, as_rows(mixed(3)))
    problem(feed(api, name, answer, [1, "old", True]), 422, "invalid_labels")
    expect(feed(api, name, answer, [30, 41.5, None]), 200)
    found = api.fetch(f"/v1/models/{name}/performance")["versions"][0]["metrics"]
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error([30, 41.5], answer["predictions"][:2]))


def test_the_log_samples_expires_and_goes_with_its_model(api, name):
    api.train(name, mixed())
    log(api, name, sample=0.5)
    answers = [api.predict(name, [ROW]) for _ in range(100)]
    kept = {answer["id"] for answer in answers if feed(api, name, answer, ["yes"]).status_code == 200}
    assert 25 < len(kept) < 75
    assert {entry["id"] for entry in logged(api, name)} == kept
    assert api.metric("logged_predictions_total", model=name) == len(kept)
    refusal = api.patch(f"/v1/models/{name}", json={"logging": {"sample": 0.2, "retention_days": 1e-9}})
    detail = problem(refusal, 409, "retention_deletes_entries")["detail"]
    assert f"{len(kept)} predictions of {len(kept)} rows, and the labels of {len(kept)}" in detail
    assert refusal.json()["remedies"] == [{"option": "force", "value": True}]
    # A shorter time that deletes nothing needs no force.
    assert log(api, name, retention_days=7)["logging"] == {"sample": 0.5, "retention_days": 7}
    assert len(logged(api, name)) == len(kept)
    log(api, name, force=True, retention_days=1e-9)
    assert log(api, name, sample=0.1)["logging"] == {"sample": 0.1, "retention_days": 1e-9}
    assert logged(api, name) == []

    log(api, name, sample=1)
    expect(api.delete(f"/v1/models/{name}?force=true"), 204)
    api.train(name, mixed())
    assert api.fetch(f"/v1/models/{name}")["logging"] is None
    assert logged(api, name) == []


def test_turning_the_log_off_and_on_keeps_its_settings(api, name):
    api.train(name, mixed())
    key = api.headers["Authorization"].removeprefix("Bearer ")
    with Client(str(api.base_url), api_key=key) as client:
        client.set_logging(name, sample=0.25, retention_days=90)
        assert client.set_logging(name, False).logging is None
        assert api.fetch(f"/v1/models/{name}/logging") == {"on": False, "sample": 0.25, "retention_days": 90}
        assert client.set_logging(name).logging == {"sample": 0.25, "retention_days": 90}
        assert client.set_logging(name, sample=1).logging == {"sample": 1, "retention_days": 90}

        expect(feed(api, name, api.predict(name, [ROW]), ["yes"]), 200)
        with pytest.raises(ConflictError, match="deletes 1 prediction"):
            client.set_logging(name, retention_days=1e-9)
        client.set_logging(name, retention_days=1e-9, force=True)
        assert logged(api, name) == []
    change = api.fetch("/openapi.json")["components"]["schemas"]["LoggingChange"]
    assert [setting.get("default") for setting in change["properties"].values()] == [None] * 3


@pytest.mark.parametrize("algorithm", ["logistic", "forest"])
def test_drift_names_the_features_that_moved_and_no_other(api, name, algorithm):
    old, fresh = mixed(2000), mixed(1000, 1)
    dataset = api.train(name, old, algorithm=algorithm, evaluation={"method": "none"})["dataset"]
    moved = {**fresh, "age": [age + 20 for age in fresh["age"]], "size": ["XL"] * 1000}
    path = f"/v1/models/{name}/drift"
    unlogged = api.fetch(path)
    assert codes(unlogged) == ["logging_off", "few_rows"]
    assert unlogged["warnings"][0]["remedies"] == [{"option": "logging.sample", "value": 1}]
    assert {feature["psi"] for feature in api.fetch(path, dataset=dataset)["features"]} == {0}
    for same in (dataset, api.upload(fresh)["id"], api.upload(mixed(8, 2))["id"]):
        assert not api.fetch(path, dataset=same)["drifted"]

    found = api.fetch(path, dataset=api.upload(moved)["id"])
    assert [feature["name"] for feature in found["features"] if feature["drifted"]] == ["age", "size"]
    assert found["score"]["drifted"]
    expected, actual = (np.unique(table["colour"], return_counts=True)[1] / len(table["y"]) for table in (old, moved))
    assert found["features"][2]["psi"] == pytest.approx(((actual - expected) * np.log(actual / expected)).sum())

    log(api, name, sample=1)
    for half in (slice(500), slice(500, None)):
        api.predict(name, as_rows(moved)[half])
    eventually(lambda: api.fetch(path)["rows"] == 1000)
    assert api.fetch(path) | {"window": None} == {**found, "source": "log"}


def test_drift_looks_at_the_latest_rows_and_says_which(api, name):
    api.train(name, mixed(2000))
    log(api, name, sample=1)
    older, latest, path = mixed(21_000, 1), mixed(2000, 2), f"/v1/models/{name}/drift"
    latest["age"] = [100 * age for age in latest["age"]]
    for table, logs in ((older, True), (latest, True), (mixed(2000, 3), False)):
        api.predict(name, as_rows(table), log=logs)
    whole = eventually(lambda: (found := api.fetch(path, days=1, by="month"))["rows"] == 23_000 and found)
    recent = api.fetch(path)
    assert (recent["rows"], [feature["name"] for feature in recent["features"] if feature["drifted"]]) == (
        2000,
        ["age"],
    )
    assert recent["window"]["text"].startswith("The latest 2,000 rows, from ")
    assert whole["window"]["since"] < recent["window"]["since"] == recent["window"]["until"]
    assert sum(period["rows"] for period in whole["periods"]) == api.fetch(path, rows=2001)["rows"] == 23_000


def test_drift_sees_into_mostly_zero_columns_and_expects_unseen_names(api, name):
    def table(seed, unit=1):
        random = np.random.default_rng(seed)
        gain = np.where(random.random(2000) < 0.1, random.lognormal(7, 1, 2000), 0) * unit
        return {"gain": gain, "surname": [f"n{code}" for code in random.zipf(1.1, 2000)], "y": mixed(2000, seed)["y"]}

    api.train(name, table(0), features=["gain", "surname"])
    for unit, expected in ((1, [False, False]), (100, [True, False])):
        found = api.fetch(f"/v1/models/{name}/drift", dataset=api.upload(table(1, unit))["id"])
        assert [feature["drifted"] for feature in found["features"]] == expected


def test_metrics_count_by_route_and_never_by_what_a_caller_makes_up(api, name):
    api.train(name, mixed())
    before = api.metric("requests_total", route="/v1/models/{model}", status="404")
    api.predict(name, [ROW, {**ROW, "colour": "pink"}])
    api.get("/v1/models/made-up")
    api.post("/v1/models/made-up/predict", json={"rows": []})
    assert api.metric("predicted_rows_total", model=name, version="1") == 2
    assert api.metric("prediction_warnings_total", model=name, code="unseen_category") == 1
    assert api.metric("requests_total", route="/v1/models/{model}", status="404") == before + 1
    assert "made-up" not in api.get("/metrics").text
    assert api.get("/v1/models", headers={"X-Request-Id": "a b"}).headers["X-Request-Id"].isalnum()


def test_feedback_that_races_a_deletion_is_taken_or_not_found(api, name):
    for _ in range(3):
        api.train(name, mixed(), evaluation={"method": "none"})
        log(api, name, sample=1)
        answer = api.predict(name, [ROW])
        expect(feed(api, name, answer, ["no"]), 200)
        with ThreadPoolExecutor() as pool:
            sent = [pool.submit(feed, api, name, answer, [label]) for label in ("yes", "no") * 4]
            expect(api.delete(f"/v1/models/{name}?force=true"), 204)
        assert {future.result().status_code for future in sent} <= {200, 404}
