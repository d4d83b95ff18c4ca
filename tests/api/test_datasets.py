import hashlib

import pytest

from tests.support.data import mixed, watermelon
from tests.support.server import expect, problem


def test_an_upload_describes_its_columns(api):
    dataset = api.upload(watermelon("2.0a"), name="西瓜")
    assert (dataset["name"], dataset["rows"]) == ("西瓜", 17)
    assert dataset["sha256"] == hashlib.sha256(watermelon("2.0a")).hexdigest()
    assert [(column["name"], column["type"], column["missing"]) for column in dataset["columns"][:3]] == [
        ("编号", "numeric", 0),
        ("色泽", "categorical", 3),
        ("根蒂", "categorical", 2),
    ]
    assert api.fetch(f"/v1/datasets/{dataset['id']}") == dataset


def test_the_same_file_and_options_give_the_same_data_set(api):
    first = api.upload(watermelon("3.0"))
    assert api.upload(watermelon("3.0")) == first
    assert expect(api.post("/v1/datasets", files={"file": ("melons.csv", watermelon("3.0"))}), 201)["id"] == first["id"]
    assert api.upload(watermelon("3.0"), categorical="编号")["id"] != first["id"]


def test_rows_come_in_pages_across_stored_parts(api):
    rows = 90_000
    dataset = api.upload({"n": range(rows), "text": ["x" * 100, None] * (rows // 2)})
    path = f"/v1/datasets/{dataset['id']}/rows"
    assert api.fetch(path, limit=2, offset=1) == {"columns": ["n", "text"], "data": [[1, None], [2, "x" * 100]]}
    wide = api.upload({"n": range(rows), "text": ["x" * 200] * rows})
    data = api.fetch(f"/v1/datasets/{wide['id']}/rows", limit=rows, offset=7)["data"]
    assert [row[0] for row in data] == list(range(7, rows))
    assert api.fetch(path, offset=rows)["data"] == []


def test_lists_come_in_pages(api):
    made = [api.upload({"page": [number]})["id"] for number in range(3)]
    first = api.fetch("/v1/datasets", limit=2)
    second = api.fetch("/v1/datasets", limit=1, cursor=first["next"])
    assert [item["id"] for item in first["items"] + second["items"]] == made[::-1]
    problem(api.get("/v1/datasets", params={"cursor": "²"}), 422, "invalid_cursor")


def test_a_data_set_in_use_is_deleted_only_by_force(api, name):
    path = f"/v1/datasets/{api.train(name, mixed(seed=77))['dataset']}"
    assert name in problem(api.delete(path), 409, "dataset_in_use")["detail"]
    expect(api.delete(path, params={"force": True}), 204)
    problem(api.get(path), 404, "dataset_not_found")
    assert api.predict(name, [{"age": 1, "income": 1, "colour": "red", "size": "S"}])["predictions"]


@pytest.mark.parametrize(
    "options",
    [
        {"delimter": ";"},
        {"delimiter": ";;"},
        {"encoding": "rot13"},
        {"encoding": "ascii"},
        {"numeric": "色泽"},
        {"categorical": "x"},
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_stored(api, options):
    before = api.fetch("/v1/datasets", limit=1)
    problem(api.post("/v1/datasets", content=watermelon("2.0"), params=options), 422)
    assert api.fetch("/v1/datasets", limit=1) == before


def test_a_form_needs_its_file(api):
    problem(api.post("/v1/datasets", files={"table": ("a.csv", b"a\n1\n")}), 422, "invalid_request")
    problem(api.post("/v1/datasets", content=b"x", headers={"content-type": "multipart/form-data; boundary=b"}), 400)
