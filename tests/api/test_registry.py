from concurrent.futures import ThreadPoolExecutor

from tests.support.data import mixed
from tests.support.server import expect, problem

ROW = {"age": 40, "income": 20_000, "colour": "red", "size": "S"}


def test_numbers_count_from_one_and_are_never_reused(api, name):
    dataset = api.upload(mixed())["id"]
    with ThreadPoolExecutor(20) as pool:
        jobs = list(pool.map(lambda _: expect(api.submit(name, dataset), 201), range(20)))
    assert sorted(job["version"] for job in jobs) == list(range(1, 21))
    expect(api.delete(f"/v1/models/{name}/versions/20"), 204)
    assert api.train(name, dataset)["version"] == 21

    first = api.fetch(f"/v1/models/{name}/versions", limit=15)
    rest = api.fetch(f"/v1/models/{name}/versions", limit=15, cursor=first["next"])
    assert [item["version"] for item in first["items"] + rest["items"]] == [*range(1, 20), 21]
    assert rest["next"] is None

    problem(api.delete(f"/v1/models/{name}"), 409, "model_in_use")
    expect(api.delete(f"/v1/models/{name}", params={"force": True}), 204)
    problem(api.post(f"/v1/models/{name}/predict", json={"rows": [ROW]}), 404, "model_not_found")
    reborn = api.train(name, dataset)
    assert (reborn["version"], reborn["aliases"]) == (22, ["production"])


def test_only_a_user_moves_an_alias(api, name):
    for algorithm in ("logistic", "cart"):
        api.train(name, mixed(), algorithm=algorithm)
    alias = f"/v1/models/{name}/aliases/production"
    assert [api.predict(name, [ROW], **ref)["version"] for ref in ({}, {"version": "latest"}, {"version": 2})] == [
        1,
        2,
        2,
    ]
    problem(api.delete(f"/v1/models/{name}/versions/1"), 409, "version_in_use")
    problem(api.put(alias, json={"version": 3}), 404, "version_not_found")
    problem(api.put(alias, json={"version": 2, "expected_version": 2}), 409, "alias_moved")
    assert expect(api.put(alias, json={"version": 2, "expected_version": 1}), 200)["previous_version"] == 1
    assert api.predict(name, [ROW])["version"] == 2

    expect(api.delete(f"/v1/models/{name}/versions/1"), 204)
    problem(api.post(f"/v1/models/{name}/predict?version=1", json={"rows": [ROW]}), 404, "version_not_found")
    expect(api.delete(alias), 204)
    problem(api.post(f"/v1/models/{name}/predict", json={"rows": [ROW]}), 404, "alias_not_found")
    assert api.train(name, mixed())["aliases"] == []


def test_names_are_checked(api, name):
    api.train(name, mixed())
    for alias in ("latest", "7"):
        problem(api.put(f"/v1/models/{name}/aliases/{alias}", json={"version": 1}), 422)
    assert "letters, digits" in problem(api.submit("a b", mixed()), 422)["detail"]
    problem(api.get(f"/v1/models/{name}/versions/{10**30}"), 422)
    assert api.train("西瓜", mixed())["model"] == api.predict("西瓜", [ROW])["model"] == "西瓜"


def test_models_are_listed_by_name(api, name):
    for suffix in "ba":
        api.train(f"zz-{name}-{suffix}", mixed())
    page = api.fetch("/v1/models", cursor=f"zz-{name}-", limit=1)
    unset = {"description": None, "tags": [], "logging": None}
    assert page["items"] == [
        {"name": f"zz-{name}-a", "latest_version": 1, "version_count": 1, "aliases": {"production": 1}, **unset}
    ]
    assert api.fetch("/v1/models", cursor=page["next"])["items"][0]["name"] == f"zz-{name}-b"


def test_a_nul_character_is_no_failure(api):
    for path in ("/v1/datasets/%00", "/v1/jobs?model=%00", "/v1/models?cursor=%00", "/v1/keys/%00"):
        assert api.get(path).status_code in (200, 404, 422)
    assert api.upload(b'[{"a\\u0000b": "c\\u0000d"}, {"a\\u0000b": "e"}]')["rows"] == 2
