from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.data import ROW, as_rows, mixed
from tests.support.server import eventually, expect, problem


@pytest.fixture
def three(api, name):
    """A model with three versions that take the same rows."""
    for algorithm in ("logistic", "cart", "c45"):
        api.train(name, mixed(), algorithm=algorithm, evaluation={"method": "none"})
    return name


def roll_back(api, name, **body):
    return api.post(f"/v1/models/{name}/aliases/production/rollback", json=body or None)


def test_each_rollback_goes_one_step_further_back_and_the_history_says_who(api, three):
    problem(roll_back(api, three), 409, "nothing_to_roll_back")
    operator = api.with_key("admin", "night shift")
    for version in (2, 2, 3):
        expect(operator.move(three, version), 200)
    problem(roll_back(api, three, expected_version=2), 409, "alias_moved")
    for version in (2, 1):
        assert expect(roll_back(api, three), 200)["version"] == api.predict(three, [ROW])["version"] == version
    problem(roll_back(api, three), 409, "nothing_to_roll_back")

    path = f"/v1/models/{three}/aliases/production/history"
    first = api.fetch(path, limit=2)
    moves = first["items"] + api.fetch(path, cursor=first["next"])["items"]
    assert [(m["action"], m["previous_version"], m["version"], m["created_by"]) for m in moves] == [
        ("rollback", 2, 1, "admin"),
        ("rollback", 3, 2, "admin"),
        ("move", 2, 3, "night shift"),
        ("move", 1, 2, "night shift"),
        ("first_version", None, 1, "admin"),
    ]


def test_a_rollback_never_leaves_traffic_on_what_it_withdraws(api, three):
    for share in (0.1, 0.5):
        expect(api.move(three, 1, canary={"version": 2, "share": share}, shadow=3), 200)
    for number in (2, 3):
        assert "of 'production'" in problem(api.delete(f"/v1/models/{three}/versions/{number}"), 409)["detail"]
    ended = expect(roll_back(api, three), 200)
    assert (ended["version"], ended["canary"], ended["shadow"]) == (1, None, None)

    expect(api.move(three, 1, canary={"version": 2, "share": 0.5}), 200)
    expect(api.move(three, 2), 200)
    expect(roll_back(api, three), 200)
    assert {api.predict(three, [ROW])["version"] for _ in range(20)} == {1}

    expect(api.move(three, 3), 200)
    expect(api.delete(f"/v1/models/{three}/versions/1"), 204)
    assert "deleted" in problem(roll_back(api, three), 409)["detail"]


def test_a_repeated_rollback_goes_back_once_and_deleting_its_target_warns(api, three):
    expect(api.move(three, 2), 200)
    seen = expect(api.move(three, 2, canary={"version": 3, "share": 0.1}), 200)["revision"]
    path = f"/v1/models/{three}/aliases/production/rollback"
    for _ in range(2):
        done = expect(api.post(path, json={"expected_revision": seen}, headers={"Idempotency-Key": "once"}), 200)
        assert (done["version"], done["revision"]) == (2, seen + 1)
    assert "Melonserve-Warnings" not in api.delete(f"/v1/models/{three}/versions/3").headers
    assert "rolled back" in api.delete(f"/v1/models/{three}/versions/1").headers["Melonserve-Warnings"]


def test_of_admins_who_end_the_same_canary_one_succeeds(api, three):
    expect(api.move(three, 2), 200)
    for guard in ("version", "revision"):
        seen = expect(api.move(three, 2, canary={"version": 3, "share": 0.1}), 200)
        expected = {f"expected_{guard}": seen[guard]}
        with ThreadPoolExecutor(4) as admins:
            calls = [admins.submit(roll_back, api, three, **expected) for _ in range(4)]
        assert sorted(call.result().status_code for call in calls) == [200, 409, 409, 409]
        problem(api.move(three, 2, canary={"version": 3, "share": 0.5}, **expected), 409, "alias_moved")
        now = api.fetch(f"/v1/models/{three}/aliases/production")
        assert (now["version"], now["canary"], now["revision"]) == (2, None, seen["revision"] + 1)

    # The alias is at the same version again after its canary was promoted and rolled back.
    expect(api.move(three, 3, expected_version=2), 200)
    back = expect(roll_back(api, three, expected_version=3), 200)
    refusal = problem(roll_back(api, three, expected_version=2), 409, "alias_moved")
    assert "expected_revision" in refusal["detail"]
    assert refusal["remedies"] == [{"option": "expected_revision", "value": back["revision"]}]
    assert expect(roll_back(api, three, expected_version=2, expected_revision=back["revision"]), 200)["version"] == 1


def test_every_change_raises_the_revision_and_none_comes_again(api, three):
    path = f"/v1/models/{three}/aliases/production"
    states = [{"version": 1}, {"version": 2}, {"version": 2, "shadow": 3}, {"version": 2}, {"version": 2}]
    expect(api.move(three, 3, alias="staging", expected_revision=0), 200)
    assert [expect(api.put(path, json=state), 200)["revision"] for state in states] == [1, 2, 3, 4, 4]
    problem(api.move(three, 1, expected_revision=0), 409, "alias_moved")
    problem(api.delete(path, params={"expected_revision": 3}), 409, "alias_moved")
    expect(api.delete(path, params={"expected_revision": 4}), 204)
    problem(api.move(three, 2, expected_revision=4), 409, "alias_moved")
    problem(roll_back(api, three, expected_revision=4), 409, "alias_moved")
    problem(roll_back(api, three), 404, "alias_not_found")
    assert expect(api.move(three, 2, expected_revision=0), 200)["revision"] == 6
    for stale in range(6):
        problem(api.move(three, 2, force=True, expected_revision=stale), 409, "alias_moved")
        problem(roll_back(api, three, expected_revision=stale), 409, "alias_moved")
    first = api.fetch(f"{path}/history", limit=4)
    moves = first["items"] + api.fetch(f"{path}/history", cursor=first["next"])["items"]
    assert [move["revision"] for move in moves] == [6, 5, 4, 3, 2, 1]

    expect(api.delete(f"/v1/models/{three}?force=true"), 204)
    api.train(three, mixed(), algorithm="cart", evaluation={"method": "none"})
    assert api.fetch(path)["revision"] > 6


def test_a_canary_gets_its_share_and_a_caller_stays_with_its_version(api, three):
    def version_for(headers):
        return expect(api.post(f"/v1/models/{three}/predict", json={"rows": [ROW]}, headers=headers), 200)["version"]

    def on_canary():
        return {caller for caller in range(200) if version_for({"Melonserve-Caller-Key": str(caller)}) == 2}

    expect(api.move(three, 1, canary={"version": 2, "share": 0.25}), 200)
    few = on_canary()
    # Five standard deviations either way.
    assert 20 < len(few) < 80
    assert 20 < [version_for({}) for _ in range(200)].count(2) < 80
    expect(api.move(three, 1, canary={"version": 2, "share": 0.5}), 200)
    assert few < on_canary()
    assert {api.predict(three, [ROW], version=1)["version"] for _ in range(20)} == {1}
    problem(api.move(three, 1, canary={"version": 1, "share": 0.5}), 422)
    problem(api.move(three, 1, canary={"version": 9, "share": 0.5}), 404)


def test_a_shadow_reports_its_agreement_and_its_failures_stay_its_own(api, name):
    api.train(name, mixed(), ignore=["size"])
    api.train(
        name,
        mixed(),
        algorithm="cart",
        positive_class="no" if api.predict(name, [ROW])["classes"][1] == "yes" else "yes",
    )
    expect(api.move(name, 1, shadow=2), 200)
    rows = as_rows(mixed(200, 1))
    real, shadow = api.predict(name, rows), api.predict(name, rows, version=2)
    assert real["version"] == api.predict(name, [{"age": 1, "income": 1, "colour": "red"}])["version"] == 1

    def report():
        return [found for found in api.fetch(f"/v1/models/{name}/performance")["shadows"] if found["failed"]]

    [found] = eventually(report)
    assert (found["version"], found["shadow"], found["rows"], found["failed"], found["skipped"]) == (1, 2, 200, 1, 0)
    assert found["agreement"] == np.mean(np.equal(real["predictions"], shadow["predictions"])) < 1
    gaps = np.array(real["probabilities"])[:, 0] - np.array(shadow["probabilities"])[:, 1]
    assert found["mean_difference"] == pytest.approx(np.abs(gaps).mean())


@pytest.mark.parametrize(
    ("change", "request_", "words"),
    [
        ({"extra": [1, 2, 3] * 100}, {}, "new feature 'extra'"),
        ({"y": ["yes", "no", "maybe"] * 100}, {}, "classes"),
        ({}, {"positive_class": "no"}, "classes"),
        ({"colour": [1.5, 2.5, 4] * 100}, {}, "'colour' as numeric"),
        ({"y": np.linspace(0, 1, 300)}, {"algorithm": "cart"}, "numbers"),
        ({"left": mixed()["y"]}, {"target": "left", "ignore": ["y"]}, "predicts 'left', not 'y'"),
    ],
)
def test_a_move_that_would_break_callers_needs_force(api, name, change, request_, words):
    api.train(name, mixed())
    api.train(name, {**mixed(), **change}, **request_)
    refusal = problem(api.move(name, 2), 409, "breaking_change")
    assert words in refusal["cause"]
    assert refusal["detail"] == f"{refusal['cause']} Once they are ready, add force=true."
    assert refusal["remedies"] == [{"option": "force", "value": True}]
    problem(api.move(name, 1, canary={"version": 2, "share": 0.1}), 409, "breaking_change")
    expect(api.move(name, 2, alias="fresh"), 200)
    expect(api.put(f"/v1/models/{name}/aliases/production?force=true", json={"version": 2}), 200)
    assert api.fetch(f"/v1/models/{name}/aliases/production/history")["items"][0]["forced"]
    assert expect(roll_back(api, name), 200)["version"] == 1


def test_the_order_of_features_matters_once_callers_rely_on_it(api, name):
    for features in (["age", "income"], ["income", "age"]):
        api.train(name, mixed(), features=features)
    expect(api.move(name, 2), 200)
    expect(api.move(name, 1, canary={"version": 2, "share": 1}), 200)
    matrix = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 2], "data": [40, 20_000]}]}
    answer = expect(api.post(f"/v2/models/{name}/infer", json=matrix), 200)
    assert answer["outputs"][1]["data"] == api.predict(name, [ROW], version=2)["probabilities"][0]
    assert "without names" in problem(api.move(name, 2), 409, "breaking_change")["detail"]
