import re

import httpx
from fastapi.routing import APIRoute

from app.server.application import FEATURES
from app.server.gateway import OPEN_PATHS
from tests.support.data import ROW, mixed
from tests.support.server import KEY, expect, problem

ROUTES = [route for feature in FEATURES for route in feature.router.routes if isinstance(route, APIRoute)]
# Stated apart from the code: any route that is not named here needs `train`.
OPEN = r"check_(inference_)?(live|ready)|show_.*"
FOR_PREDICT = (
    r"predict|infer.*|invoke|send_feedback|describe_.*|check_.*|index_repository|list_(models|algorithms)|"
    r"get_(model|input_schema|identity|metrics)"
)
FOR_ADMIN = r".*_keys?|(set|delete|roll_back)_alias|(configure|delete)_model|delete_version"


def test_every_route_refuses_a_missing_a_wrong_and_a_weak_key(api):
    scopes = {scope: api.with_key(scope) for scope in ("predict", "train")}
    limited = api.with_key("admin", models=["another"])
    assert len(ROUTES) >= sum(map(len, api.fetch("/openapi.json")["paths"].values()))
    with httpx.Client(base_url=api.base_url, trust_env=False) as stranger:
        for route in ROUTES:
            [method], path = route.methods, re.sub(r"{[\w:]+}", "a1", route.path)
            if re.fullmatch(OPEN, route.name):
                assert stranger.request(method, path).status_code not in (401, 403), path
                continue
            assert path not in OPEN_PATHS
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": KEY}):
                response = stranger.request(method, path, headers=headers)
                assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
            weak = [] if re.fullmatch(FOR_PREDICT, route.name) else ["predict"]
            weak += ["train"] if re.fullmatch(FOR_ADMIN, route.name) else []
            assert [
                scope for scope, client in scopes.items() if client.request(method, path).status_code == 403
            ] == weak, route.name
            beyond = "{model}" in route.path or path.startswith(("/v1/keys", "/metrics"))
            assert (limited.request(method, path).status_code == 403) == beyond, route.name
    problem(api.get("/v1/nothing"), 404, "unknown_path")


def test_a_key_is_shown_once_and_revoked_at_once(api):
    client = api.with_key("predict", "till")
    shown = {field: value for field, value in client.key.items() if field != "key"}
    assert shown in api.fetch("/v1/keys", limit=1000)["items"]
    assert client.fetch("/v1/me").items() <= api.fetch(f"/v1/keys/{shown['id']}").items()
    expect(api.delete(f"/v1/keys/{shown['id']}"), 204)
    problem(client.get("/v1/me"), 401, "invalid_key")
    problem(api.delete(f"/v1/keys/{shown['id']}"), 404, "key_not_found")
    problem(api.post("/v1/keys", json={"name": "none", "scope": "admin", "models": []}), 422)


def test_a_limited_key_sees_only_its_models_and_what_it_made(api, name):
    theirs = expect(api.submit(f"{name}-theirs", mixed()), 201)
    foreign = api.upload(mixed())["id"]
    client, namesake = (api.with_key("train", "team", models=[name]) for _ in range(2))
    version = client.train(name, mixed())
    own = version["dataset"]
    assert (version["created_by"], client.predict(name, [ROW])["version"]) == ("team", 1)
    assert [item["id"] for item in client.fetch("/v1/datasets")["items"]] == [own] != [foreign]
    assert [item["model"] for item in client.fetch("/v1/jobs")["items"]] == [name]
    assert [item["name"] for item in client.fetch("/v1/models")["items"]] == [name]
    assert [item["name"] for item in expect(client.post("/v2/repository/index"), 200)] == [name]
    assert namesake.fetch("/v1/datasets")["items"] == namesake.fetch("/v1/jobs")["items"] == []

    base = f"/v1/models/{name}"
    for response in (
        client.get(f"/v1/datasets/{foreign}"),
        client.get(f"/v1/datasets/{foreign}/rows"),
        client.delete(f"/v1/datasets/{foreign}?force=true"),
        client.submit(name, foreign),
        client.submit(name, own, validation_dataset=foreign),
        client.post(f"{base}/score", json={"dataset": foreign}),
        client.post(f"{base}/versions/1/update", json={"dataset": foreign}),
        client.post(f"{base}/compare", json={"dataset": foreign, "versions": [1, 1]}),
        client.get(f"{base}/drift?dataset={foreign}"),
    ):
        problem(response, 404, "dataset_not_found")
    for method, end in (("GET", ""), ("GET", "/result"), ("POST", "/cancel"), ("DELETE", "")):
        problem(client.request(method, f"/v1/jobs/{theirs['id']}{end}"), 404, "job_not_found")
    api.train(f"{name}-theirs", own)
    assert "theirs" not in problem(client.delete(f"/v1/datasets/{own}?force=true"), 403)["detail"]
    problem(api.with_key("train").delete(f"/v1/datasets/{foreign}?force=true"), 403)
