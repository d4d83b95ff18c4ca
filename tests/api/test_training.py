from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.data import mixed, slow_to_fit, watermelon
from tests.support.server import codes, expect, problem


def test_the_watermelon_goes_from_a_file_to_an_answer(api, name):
    version = api.train(name, watermelon("3.0a"), target="好瓜", ignore=["编号"], params={"l2": 0})
    assert (version["version"], version["aliases"], version["classes"]) == (1, ["production"], ["否", "是"])
    assert version["metrics"]["training"]["accuracy"] == pytest.approx(12 / 17)
    assert version["convergence"]["converged"]
    terms = api.fetch(f"/v1/models/{name}/versions/production/coefficients")["terms"]
    assert [term["coefficient"] for term in terms] == pytest.approx([-4.428865, 3.158330, 12.521196], abs=5e-7)
    answer = api.predict(name, [{"密度": 0.697, "含糖率": 0.46}])
    assert (answer["model"], answer["version"], answer["predictions"], answer["class_indices"]) == (
        name,
        1,
        ["是"],
        [1],
    )
    assert answer["probabilities"][0][1] == pytest.approx(0.971591, abs=5e-7)
    problem(api.get(f"/v1/models/{name}/versions/1/tree"), 422, "not_a_tree")


@pytest.mark.parametrize(
    ("algorithm", "target", "view"),
    [("logistic", "y", "coefficients"), ("forest", "y", "tree"), ("cart", "y", "tree"), ("cart", "age", "tree")],
)
def test_a_versions_request_reproduces_it(api, name, algorithm, target, view):
    first = api.train(name, {"id": range(300), "same": [1] * 300, **mixed()}, algorithm=algorithm, target=target)
    expect(api.post(f"/v1/models/{name}-again/train?wait=60", json=first["request"]), 201)
    again = api.fetch(f"/v1/models/{name}-again/versions/1")
    assert (again["request"], again["metrics"]) == (first["request"], first["metrics"])
    assert api.fetch(f"/v1/models/{name}-again/versions/1/{view}") == api.fetch(f"/v1/models/{name}/versions/1/{view}")


def test_a_very_deep_tree_is_stored_and_served(api, name):
    table = slow_to_fit(5000)
    version = api.train(name, table, algorithm="cart", params={"pruning": "none"})
    assert version["size"] == {"nodes": 9999, "leaves": 5000, "depth": 4999}
    assert api.predict(name, [{"x": x} for x in table["x"]])["predictions"] == table["y"]
    assert len(api.fetch(f"/v1/models/{name}/versions/1/tree")["nodes"]) == 9999


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"target": "Y "}, 422, "not a column"),
        ({"target": "agee"}, 422, "Did you mean 'age'"),
        ({"algorithm": "svm"}, 422, "'logistic'"),
        ({"ignored": ["age"]}, 422, "ignored: is not a field"),
        ({"threshold": "F1"}, 422, "threshold: should be a valid number, or should be 'f1' or 'youden', or"),
        ({"evaluation": {"order_by": "y"}}, 422, "cannot be the target"),
        ({"params": {"l2": -1}}, 422, "params.l2"),
        ({"params": {"reference": {"colour": 2**65}}}, 422, "Send it as text"),
        ({"params": {"l2": "1"}}, 422, "params.l2"),
        ({"params": {"max_depth": 3}}, 422, "does not take 'max_depth'"),
        ({"algorithm": "cart", "params": {"criterion": "squared_error"}}, 422, "does not suit"),
        ({"features": ["age", "y"]}, 422, "is the target"),
        ({"features": ["age"], "ignore": ["size"]}, 422, "Keep one"),
        ({"ignore": ["age", "income", "colour", "size"]}, 422, "No column is left"),
        ({"task": "regression"}, 422, "only classifies"),
        ({"weight": "colour"}, 422, "Weights must be numbers"),
        ({"positive_class": "maybe"}, 422, "not a class"),
        ({"dataset": "ds_0"}, 404, "no data set"),
    ],
)
def test_what_can_be_checked_is_refused_before_any_job(api, name, request_, status, words):
    assert words in problem(api.submit(name, mixed(), wait=0, **request_), status)["detail"]
    assert api.fetch("/v1/jobs", model=name)["items"] == []


@pytest.mark.parametrize(
    ("request_", "option", "values"),
    [
        ({"positive_class": "maybe"}, "positive_class", {"no", "yes"}),
        ({"task": "regression", "target": "age"}, "algorithm", {"cart", "oblique", "forest"}),
        ({"evaluation": {"method": "loo", "folds": 3}}, "evaluation.method", {"kfold"}),
    ],
)
def test_a_refusal_names_the_values_that_settle_it(api, name, request_, option, values):
    document = problem(api.submit(name, mixed(), wait=0, **request_), 422)
    assert {remedy["option"] for remedy in document["remedies"]} == {option}
    assert {remedy["value"] for remedy in document["remedies"]} >= values
    assert document["detail"].startswith(f"{document['cause']} ")


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{", b'{"dataset": NaN}', b'{"dataset": "\\ud800", "target": "y"}', b"[" * 100_000]
)
def test_a_malformed_request_is_a_client_error(api, name, body):
    response = api.post(f"/v1/models/{name}/train", content=body)
    problem(response, response.status_code)
    assert response.status_code in (400, 422)


def test_a_job_that_fails_answers_with_its_problem(api, name):
    response = api.submit(name, {"x": [1, 1, 2], "y": [0, 1, None]})
    document = problem(response, 422, "no_features")
    job = api.fetch(response.headers["location"])
    assert (job["status"], job["error"], job["version"]) == ("failed", document, None)
    problem(api.get(f"/v1/jobs/{job['id']}/result"), 409, "no_result")
    problem(api.get(f"/v1/models/{name}"), 404, "model_not_found")


def test_a_job_can_be_awaited_later(api, name):
    queued = expect(api.submit(name, mixed(), wait=0), 202)
    job = api.fetch(f"/v1/jobs/{queued['id']}", wait=120)
    assert (job["status"], job["progress"], job["version"]) == ("succeeded", 1, 1)
    assert api.fetch(f"/v1/jobs/{job['id']}/result")["version"] == 1
    assert expect(api.post(f"/v1/jobs/{job['id']}/cancel"), 200) == job


def test_an_idempotency_key_makes_one_job(api, name):
    dataset, headers = api.upload(mixed())["id"], {"Idempotency-Key": name}
    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: expect(api.submit(name, dataset, headers=headers), 201), range(6)))
    assert len({job["id"] for job in jobs}) == 1
    assert api.fetch(f"/v1/models/{name}")["version_count"] == 1
    problem(api.submit(name, dataset, headers=headers, seed=1), 422, "idempotency_key_reused")
    problem(api.submit(f"{name}-other", dataset, headers=headers), 422, "idempotency_key_reused")


def test_a_later_version_keeps_productions_classes_and_is_not_promoted(api, name):
    x = [0.1, 0.2, 0.3, 0.4]
    assert api.train(name, {"x": x, "y": list("aaab")})["classes"] == ["a", "b"]
    job = expect(api.submit(name, {"x": x, "y": list("abbb")}), 201)
    assert "not_promoted" in codes(job)
    assert api.fetch(f"/v1/models/{name}/versions/2")["classes"] == ["a", "b"]
    assert api.train(name, {"x": x, "y": list("abbb")}, positive_class="a")["classes"] == ["b", "a"]


def test_a_tree_is_pruned_on_a_validation_set_that_is_read_as_the_training_rows(api, name):
    validation = api.upload(watermelon("2.0_validation"))["id"]
    request = {"target": "好瓜", "algorithm": "id3", "features": ["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"]}
    version = api.train(
        name, watermelon("2.0_train"), validation_dataset=validation, params={"pruning": "post"}, **request
    )
    assert version["size"] == {"nodes": 10, "leaves": 7, "depth": 3}
    assert version["metrics"]["validation"]["accuracy"] == version["pruning"]["after"] == pytest.approx(5 / 7)
    problem(api.delete(f"/v1/datasets/{validation}"), 409, "dataset_in_use")
    lacking = api.upload(watermelon("3.0a"))["id"]
    problem(
        api.submit(name, watermelon("2.0_train"), wait=0, validation_dataset=lacking, **request), 422, "missing_feature"
    )

    # Alone, the second file's doors would be numbers.
    doors = {"doors": ["2", "4", "5more"] * 4, "y": ["a", "b", "c"] * 4}
    validation = api.upload({"doors": ["2", "4", "4"], "y": ["a", "b", "new"]})["id"]
    version = api.train(name, doors, algorithm="c45", validation_dataset=validation)
    assert version["metrics"]["validation"]["accuracy"] == pytest.approx(2 / 3)
    assert "unknown_class" in codes(version)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "oblique", "forest"])
def test_every_kind_of_tree_is_served_and_readable(api, name, algorithm):
    version = api.train(name, mixed(), algorithm=algorithm)
    assert sum(version["importances"].values()) == pytest.approx(1)
    assert (version["oob_score"] is not None) == (algorithm == "forest")
    assert api.predict(name, [{"age": 70, "income": None, "colour": "red", "size": "L"}])["predictions"] == ["yes"]
    assert api.fetch(f"/v1/models/{name}/versions/1/tree")["nodes"][0]["children"]
    problem(api.get(f"/v1/models/{name}/versions/1/tree", params={"index": 100}), 404, "tree_not_found")


def test_a_version_names_the_columns_that_tied_its_rows(api, name):
    random = np.random.default_rng(0)
    member, day = np.arange(600) // 6, np.sort(random.integers(0, 300, 600))
    table = {
        "member": [f"m{one}" for one in member],
        "day": (np.datetime64("2024-01-01") + day).astype(str),
        "x": (random.normal(size=100)[member] + random.normal(0, 0.01, 600)).round(3),
        "y": random.integers(2, size=100)[member],
    }
    asked = {"method": "forward", "group_by": "member", "order_by": "day", "folds": 4}
    version = api.train(name, table, algorithm="cart", evaluation=asked)
    assert {option: version["metrics"]["evaluation"][option] for option in asked} == asked
    assert version["metrics"]["shuffled"]["auc"] > version["metrics"]["evaluation"]["auc"] + 0.2
    assert [feature["name"] for feature in version["features"]] == ["day", "x"]
    plain = api.train(name, table, algorithm="cart", evaluation={"group_by": False, "order_by": False})["metrics"]
    assert (plain["evaluation"]["group_by"], plain["evaluation"]["order_by"], plain["shuffled"]) == (None, None, None)
