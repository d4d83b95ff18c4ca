import numpy as np
import pytest

from tests.exports.running import SQLITE_TYPES, in_onnx, in_sqlite
from tests.support.data import ROOT, ROW, as_rows, mixed
from tests.support.server import codes, expect, problem


def export(api, model, ref=1, **options):
    return api.get(f"/v1/models/{model}/versions/{ref}/export", params=options)


def bring(api, model, content):
    return api.post(f"/v1/models/{model}/import", content=content)


def test_downloads_give_the_services_answers(api, name):
    name = f"瓜-{name}"
    version = api.train(name, mixed(), algorithm="cart", calibration="platt", threshold=0.4)
    types = {feature["name"]: feature["type"] for feature in version["features"]}
    columns = {feature: mixed(40, 1)[feature] for feature in types}
    columns["colour"][:2] = None, "pink"
    served = api.predict(name, as_rows(columns))
    query = export(api, name, "production", format="sql", table="new rows")
    stored = {feature: SQLITE_TYPES[kind] for feature, kind in types.items()}
    for predictions, probabilities in (
        in_sqlite(query.text, columns, stored, "new rows")[1:],
        in_onnx(export(api, name, format="onnx").content, columns, types),
    ):
        assert predictions == served["predictions"]
        np.testing.assert_allclose(probabilities, served["probabilities"], atol=1e-12)
    assert query.headers["melonserve-version"] == "1"
    assert query.headers["content-disposition"] == (
        f"attachment; filename=\"_{name[1:]}-v1.sql\"; filename*=UTF-8''%E7%93%9C{name[1:]}-v1.sql"
    )
    assert "LATERAL" in export(api, name, format="sql", dialect="postgresql").text
    assert "\nIF " in export(api, name, format="rules").text
    assert export(api, name, format="dot").text.startswith("digraph")

    problem(export(api, name, format="pmml"), 422, "invalid_request")
    problem(export(api, name, format="onnx", table="t"), 422, "invalid_request")
    problem(export(api, name, format="dot", index=1), 404, "tree_not_found")
    problem(export(api, name, 2), 404, "version_not_found")
    with api.with_key("predict") as caller:
        problem(export(caller, name), 403)
        problem(bring(caller, name, b"{}"), 403)


def test_an_imported_version_answers_and_learns_as_its_original(api, name):
    original = api.train(name, mixed(), params={"l2": 7.0}, class_weight="balanced")
    file, copy = export(api, name).content, f"{name}-copy"
    first, second = (expect(bring(api, copy, file), 201) for _ in range(2))
    for field in ("algorithm", "params", "classes", "features", "class_weights", "importances"):
        assert first[field] == original[field]
    assert (first["dataset"], first["request"], first["metrics"]["training"]) == (None, None, None)
    assert (first["aliases"], codes(first), second["aliases"], codes(second)) == (
        ["production"],
        [],
        [],
        ["not_promoted"],
    )
    assert codes(api.fetch(f"/v1/models/{copy}/versions/2")) == []
    assert export(api, copy).content == file

    more, answers = api.upload(mixed(seed=5))["id"], []
    for model in (name, copy):
        expect(api.post(f"/v1/models/{model}/versions/1/update?wait=120", json={"dataset": more}), 201)
        answers.append([api.predict(model, [ROW], version=ref)["probabilities"] for ref in (1, "latest")])
        answers[-1].append(api.fetch(f"/v1/models/{model}/drift", dataset=more)["features"])
    assert answers[0] == answers[1]
    for format in ("rules", "dot"):
        assert "Only a tree" in problem(export(api, copy, format=format), 422, "not_exportable")["detail"]


@pytest.mark.parametrize(("file", "page", "status"), [("logistic", "coefficients", 201), ("forest", "tree", 422)])
def test_a_plain_stored_file_imports(api, name, file, page, status):
    version = expect(bring(api, name, (ROOT / f"tests/stored/format-1/{file}.json").read_bytes()), 201)
    assert (version["algorithm"], codes(version)) == (file, ["origin_unknown"])
    assert api.predict(name, [ROW])["classes"] == version["classes"]
    assert api.fetch(f"/v1/models/{name}/versions/1/{page}")
    more = api.upload(mixed(seed=5))["id"]
    expect(api.post(f"/v1/models/{name}/versions/1/update?wait=120", json={"dataset": more}), status)
    problem(api.get(f"/v1/models/{name}/drift", params={"dataset": more}), 409, "no_profile")


def test_what_is_no_model_file_leaves_nothing_behind(api, name):
    for body, status in ((b"", 400), (b"[" * 100_000, 400), (b'{"threshold": NaN}', 400), (b"[]", 422), (b"{}", 422)):
        problem(bring(api, name, body), status)
    problem(api.get(f"/v1/models/{name}"), 404)
