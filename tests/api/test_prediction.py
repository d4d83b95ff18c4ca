import csv
import io
import json

import jsonschema
import pytest

from tests.support.data import mixed, to_csv
from tests.support.server import codes, expect, problem

TABLE = {**mixed(), "grade": [1, 2, 3] * 100}
ROW = {"age": 41.5, "income": 20_000, "colour": "red", "size": "S", "grade": 1}
CSV = {"content-type": "text/csv"}


@pytest.fixture(scope="module", params=["logistic", "cart"])
def model(api, request):
    name = f"served-{request.param}"
    params = {"pruning": "none", "min_leaf_weight": 5} if request.param == "cart" else {}
    api.train(name, api.upload(TABLE, categorical="grade")["id"], algorithm=request.param, params=params)
    return name


def post(api, model, **how):
    return api.post(f"/v1/models/{model}/predict", **how)


def test_a_row_of_gaps_is_the_same_in_csv(api, model):
    rows = [dict.fromkeys(ROW), ROW]
    table = {name: [row[name] for row in rows] for name in ROW}
    answer = expect(post(api, model, content=to_csv(table), headers=CSV), 200)
    assert answer["probabilities"] == api.predict(model, rows)["probabilities"]


def test_the_route_and_its_shortcut_agree(api, model):
    quick, routed = (post(api, model, json={"rows": [ROW]}, params=options) for options in ({}, {"spreadsheet": False}))
    assert quick.json() | {"id": ""} == routed.json() | {"id": ""}
    assert quick.headers["melonserve-version"] == routed.headers["melonserve-version"] == "1"
    problem(post(api, model, json={"rows": [ROW]}, params={"verison": 2}), 422, "invalid_request")
    problem(api.get(f"/v1/models/{model}/predict"), 405)


@pytest.mark.parametrize("column", ["age", "grade"])
def test_every_spelling_of_a_number_is_the_same(api, model, column):
    others = ", ".join(f'"{name}": {value!r}' for name, value in ROW.items() if name != column).replace("'", '"')
    rows = ", ".join(f'{{{others}, "{column}": {text}}}' for text in ["1", "1.0", "1e0", '"1"', '" 1.0"'])
    answer = expect(post(api, model, content=f'{{"rows": [{rows}]}}'), 200)
    assert answer["probabilities"] == answer["probabilities"][:1] * 5
    assert answer["warnings"] == []


def test_a_fraction_is_never_cut(api, model, name):
    assert codes(api.predict(model, [{**ROW, "grade": 3.9}])) == ["unseen_category"]
    api.train(name, {"n": [3, 4], "y": ["low", "high"]}, algorithm="cart", params={"pruning": "none"})
    assert api.predict(name, [{"n": 3.9}])["predictions"] == ["high"]


def test_unseen_categories_and_new_gaps_are_reported_or_refused(api, model):
    rows = [ROW, {**ROW, "colour": "rde"}, {**ROW, "colour": None}, {**ROW, "size": None}]
    answer = api.predict(model, rows)
    assert answer["probabilities"][1] == answer["probabilities"][2]
    assert {(warning["code"], warning["column"], *warning["rows"]) for warning in answer["warnings"]} == {
        ("unseen_category", "colour", 1),
        ("unexpected_missing", "colour", 2),
    }
    faults = problem(post(api, model, json={"rows": rows}, params={"strict": True}), 422)["errors"]
    assert sorted((fault["row"], fault["column"]) for fault in faults) == [(1, "colour"), (2, "colour")]


def test_a_value_far_outside_training_is_reported_or_refused(api, model):
    rows = [{**ROW, "age": 90}, {**ROW, "age": 1985}]
    table = {name: [row[name] for row in rows] for name in ROW}
    for how in ({"json": {"rows": rows}}, {"content": to_csv(table), "headers": CSV}):
        [warning] = expect(post(api, model, **how), 200)["warnings"]
        assert (warning["code"], warning["column"], warning["rows"]) == ("out_of_range", "age", [1])
        [fault] = problem(post(api, model, **how, params={"strict": True}), 422, "out_of_range")["errors"]
        assert (fault["row"], fault["column"]) == (1, "age")


def test_an_absent_feature_is_named_with_its_row(api, model):
    short = {name: value for name, value in ROW.items() if name != "income"}
    faults = problem(post(api, model, json={"rows": [ROW, short]}), 422, "missing_feature")["errors"]
    assert [(fault["row"], fault["column"]) for fault in faults] == [(1, "income")]
    problem(post(api, model, json={"columns": list(short), "data": [list(short.values())]}), 422, "missing_feature")


def test_a_repeated_column_is_refused(api, model):
    problem(post(api, model, json={"columns": [*ROW, "age"], "data": [[*ROW.values(), 1]]}), 422, "duplicate_column")
    problem(
        post(api, model, content=b"age,income,colour,size,grade,age\n1,1,red,S,1,2\n", headers=CSV),
        422,
        "duplicate_column",
    )
    body = b'{"rows": [{"age": 1, "income": 1, "colour": "red", "size": "S", "grade": 1, "age": 2}]}'
    problem(post(api, model, content=body), 422, "duplicate_column")
    assert api.predict(model, [{**ROW, "note": '12:30 "a": b', "more": {"nested": 1}}])["predictions"]


@pytest.mark.parametrize("value", ['"abc"', "true", "[1]", "{}", '"inf"', '"1e999"', '"1_0"'])
def test_a_value_that_is_no_number_is_named(api, model, value):
    body = json.dumps({"columns": list(ROW), "data": [list(ROW.values()), [1, "?", "red", "S", 1]]})
    faults = problem(post(api, model, content=body.replace('"?"', value)), 422, "invalid_rows")["errors"]
    assert [(fault["row"], fault["column"]) for fault in faults] == [(1, "income")]


@pytest.mark.parametrize(
    "body",
    [
        *(b'{"rows": [{"age": %s}]}' % value for value in (b"NaN", b"Infinity", b"1e999", b'"\\ud800"', b'"\xff"')),
        b"[" * 100_000,
        b"",
        b"null",
        b"[]",
        b'{"rows": {}}',
        b'{"rows": [[1, 2]]}',
        b'{"rows": ["age"]}',
        b'{"rows": [], "version": 2}',
        b'{"columns": [1], "data": []}',
        b'{"columns": ["age", "income", "colour", "size", "grade"], "data": [[1, 2, 3, 4, 5, 6], [1, 2, 3, 4]]}',
        b'{"columns": ["age", "income", "colour", "size", "grade"], "data": ["12345"]}',
    ],
    ids=lambda body: str(body[:40]),
)
def test_a_malformed_batch_gets_a_problem_document(api, model, body):
    response = post(api, model, content=body)
    assert response.status_code in (400, 422)
    problem(response, response.status_code)


def test_only_the_first_twenty_faults_are_listed(api, model):
    faults = problem(post(api, model, json={"rows": [ROW] * 9000 + [{**ROW, "age": "x"}] * 50}), 422)["errors"]
    assert [fault["row"] for fault in faults] == list(range(9000, 9020))


def test_an_empty_batch_gets_an_empty_answer(api, model):
    for how in (
        {"json": {"rows": []}},
        {"json": {"columns": list(ROW), "data": []}},
        {"content": ",".join(ROW), "headers": CSV},
    ):
        answer = expect(post(api, model, **how), 200)
        assert (answer["predictions"], answer["probabilities"], answer["classes"]) == ([], [], ["no", "yes"])


def test_the_published_schema_describes_a_row(api, model):
    schema = api.fetch(f"/v1/models/{model}/versions/production/schema")
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for row in (ROW, {**ROW, "size": None, "extra": []}, {**ROW, "age": True}, {**ROW, "colour": []}, {"age": 1}):
        assert validator.is_valid(row) == (post(api, model, json={"rows": [row]}).status_code == 200)
    assert schema["properties"]["colour"]["anyOf"][0]["enum"] == ["blue", "green", "red"]


def test_regression_answers_with_values(api, name):
    api.train(name, {"x": [0.5, 1.5, 2.5], "y": [1.5, 2.5, 9.5]}, algorithm="cart", params={"pruning": "none"})
    answer = api.predict(name, [{"x": 0}, {"x": 9}])
    assert (answer["predictions"], answer["classes"], answer["probabilities"]) == ([1.5, 9.5], None, None)


def test_missing_markers_pass_into_the_model(api, name):
    dataset = api.upload({"x": [1, 2, -999, "NA", 5, 6], "y": [0, 0, 1, 1, 0, 0]}, missing="-999")
    api.train(name, dataset["id"])
    chances = api.predict(name, [{"x": x} for x in (None, -999, "-999.0", "NA", "")])["probabilities"]
    assert chances == chances[:1] * 5


def test_awkward_names_and_labels_are_only_text(api, name):
    names = ["<script>", "a\"b'c", "=1+1", "$x$", "model_config", "_id", "^a.*$", "*"]
    table = {column: [names[(row // (place + 1)) % 8] for row in range(64)] for place, column in enumerate(names)}
    labels = ["+", "-"] * 32
    api.train(name, {**table, "y": labels}, algorithm="cart", params={"pruning": "none"})
    listed = {"columns": names, "data": list(zip(*table.values(), strict=True))}
    assert expect(post(api, name, json=listed), 200)["predictions"] == labels
    assert expect(post(api, name, content=to_csv(table), headers=CSV), 200)["predictions"] == labels


def test_explanations_are_the_same_in_json_in_a_file_and_in_bulk(api, name):
    dataset = api.train(name, mixed(), algorithm="cart")["dataset"]
    path = f"/v1/models/{name}/predict?explain=true"
    answer = expect(api.post(path, content=to_csv(mixed())), 200)
    assert "explanations" not in expect(api.post(path.partition("?")[0], content=to_csv(mixed())), 200)
    file = api.post(path, content=to_csv(mixed()), headers={"Accept": "text/csv"}).text
    job = expect(api.post(f"/v1/models/{name}/score?wait=60", json={"dataset": dataset, "explain": True}), 201)
    assert api.get(job["result"]["url"]).text == file
    for line, found in zip(csv.DictReader(io.StringIO(file)), answer["explanations"], strict=True):
        assert (float(line["base"]), line["path"]) == (found["base"], ", ".join(found["path"]))
        assert {name: float(line[f"contribution_{name}"]) for name in found["contributions"]} == found["contributions"]
    assert api.predict(name, [], explain=True)["explanations"] == []
