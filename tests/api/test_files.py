"""Files in and out of prediction, and bulk scoring."""

import gzip
import io
import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from tests.support.data import mixed, to_csv
from tests.support.files import FORMS, date_text
from tests.support.server import codes, expect, problem

TABLE = {**mixed(), "Last seen": [datetime(2024, 1, 1) + timedelta(hours=7 * row % 997) for row in range(300)]}
ROWS = [
    json.loads(json.dumps(dict(zip(TABLE, row, strict=True)), default=date_text))
    for row in zip(*TABLE.values(), strict=True)
]
READERS = {
    "text/csv": pl.read_csv,
    "application/vnd.apache.parquet": pl.read_parquet,
    "application/vnd.apache.arrow.stream": pl.read_ipc_stream,
}


@pytest.fixture(scope="module")
def expected(api):
    api.train("files", TABLE)
    return api.predict("files", ROWS)


def predict(api, content, model="files", accept="*/*", **options):
    return api.post(f"/v1/models/{model}/predict", content=content, headers={"accept": accept}, params=options)


def score(api, model, dataset, **request):
    return api.post(f"/v1/models/{model}/score?wait=120", json={"dataset": dataset, **request})


@pytest.mark.parametrize("form", [form for form in FORMS if not form.startswith("json")])
def test_every_format_gets_the_same_answers(api, expected, form):
    assert expect(predict(api, FORMS[form](TABLE)), 200)["probabilities"] == expected["probabilities"]


@pytest.mark.parametrize("media", READERS)
def test_answers_come_as_files_with_exact_values(api, expected, media):
    response = predict(
        api, gzip.compress(json.dumps({"rows": [*ROWS, {**ROWS[0], "colour": "瓜"}]}).encode()), accept=media
    )
    assert (response.headers["content-type"].split(";")[0], response.headers["melonserve-version"]) == (media, "1")
    frame = READERS[media](io.BytesIO(response.content))
    assert frame.columns == ["prediction", "probability_no", "probability_yes"]
    assert frame.rows()[:-1] == [
        (label, *chances) for label, chances in zip(expected["predictions"], expected["probabilities"], strict=True)
    ]
    assert [(found["code"], found["rows"]) for found in json.loads(response.headers["melonserve-warnings"])] == [
        ("unseen_category", [300])
    ]
    assert READERS[media](io.BytesIO(predict(api, b'{"rows": []}', accept=media).content)).shape == (0, 3)
    problem(predict(api, b'{"rows": []}', accept="image/png"), 406)


def test_names_match_across_case_and_spaces_unless_that_is_ambiguous(api, expected):
    loose = {name.upper().replace(" ", "") + " ": cells for name, cells in TABLE.items()}
    assert expect(predict(api, to_csv(loose)), 200)["probabilities"] == expected["probabilities"]
    assert (
        api.predict("files", [{name.title(): cell for name, cell in ROWS[0].items()}])["probabilities"]
        == expected["probabilities"][:1]
    )
    assert expect(predict(api, to_csv({**TABLE, "AGE": [0] * 300})), 200)["probabilities"] == expected["probabilities"]
    problem(predict(api, to_csv({**loose, "Age": TABLE["age"]})), 422, "duplicate_column")


@pytest.mark.parametrize("value", [20240101, "03/04/2024", "2024-02-30"])
def test_a_date_in_json_must_be_iso_8601(api, expected, value):
    assert "not a date" in problem(predict(api, json.dumps({"rows": [{**ROWS[0], "Last seen": value}]})), 422)["detail"]


def test_one_row_is_read_as_the_training_file_was(api, name):
    lines = ["day;price;code;y", "03/04/2024;1,234;1.10;a", "13/04/2024;0,5;1.1;b", "04/03/2024;2.000,5;NA;c"]
    dataset = api.upload("\n".join(lines + lines[1:]).encode(), categorical="code")["id"]
    api.train(name, dataset)
    whole = expect(predict(api, "\n".join(lines), name), 200)
    assert (whole["predictions"], whole["warnings"]) == (["a", "b", "c"], [])
    for line, chances in zip(lines[1:], whole["probabilities"], strict=True):
        assert expect(predict(api, f"{lines[0]}\n{line}", name), 200)["probabilities"] == [chances]
    plain = expect(predict(api, "day,price,code\n2024-04-03,1.234,1.10", name), 200)
    assert plain["probabilities"] == whole["probabilities"][:1]

    # By itself this file has numbers and a gap for codes, but it is scored by the model's schema.
    stored = api.upload("\n".join(lines).encode())
    assert stored["columns"][2]["type"] == "numeric"
    job = expect(score(api, name, stored["id"]), 201)
    frame = pl.read_csv(api.get(f"/v1/jobs/{job['id']}/result").content)
    assert [list(row[1:]) for row in frame.rows()] == whole["probabilities"]


def test_bulk_scoring_keeps_columns_and_order_across_parts(api, expected):
    copies = 150
    table = {"Customer": range(300 * copies), "price": ["1.10"] * 300 * copies, "note": ["x" * 200] * 300 * copies}
    table |= {name: cells * copies for name, cells in TABLE.items()}
    table["colour"][-1] = "pink"
    dataset = api.upload(table)["id"]
    job = expect(score(api, "files", dataset, keep=["customer", "price"]), 201)
    assert (job["version"], codes(job), job["warnings"][0]["rows"]) == (1, ["unseen_category"], [300 * copies - 1])
    path = job["result"]["url"]
    assert api.get(path).text.startswith("Customer,price,prediction,probability_no,probability_yes\n0,1.10,")
    as_parquet = api.get(path, headers={"accept": "application/vnd.apache.parquet"}).content
    for frame in (pl.read_csv(api.get(path).content), pl.read_parquet(as_parquet)):
        assert frame["Customer"].to_list() == list(range(300 * copies))
        assert (
            frame["probability_yes"].to_list()[:-1]
            == [chances[1] for chances in expected["probabilities"] * copies][:-1]
        )

    assert problem(score(api, "files", dataset, strict=True), 422)["errors"][0]["row"] == 300 * copies - 1
    problem(score(api, "files", dataset, keep=["nobody"]), 422, "unknown_column")
    expect(api.delete(f"/v1/jobs/{job['id']}"), 204)
    problem(api.get(path), 404)


def test_text_stays_text_in_a_spreadsheet_and_exact_elsewhere(api, name):
    table = {"=id": ["=1+1", "@x", "-5", "ok"], "x": [0.5, 1.5, 2.5, 3.5], "y": ["-", "-", "+", "+"]}
    version = api.train(name, table, features=["x"])
    path = f"/v1/jobs/{expect(score(api, name, version['dataset'], keep=['=id']), 201)['id']}/result"
    exact, guarded = (pl.read_csv(api.get(path, params={"spreadsheet": flag}).content) for flag in (False, True))
    assert (exact["=id"].to_list(), exact["prediction"].to_list()) == (table["=id"], table["y"])
    assert (guarded["'=id"].to_list(), guarded["prediction"][0]) == (["'=1+1", "'@x", "-5", "ok"], "'-")
    assert predict(api, b"x\n9\n", name, "text/csv", spreadsheet=True).text.splitlines()[1].startswith("'+,")


@pytest.mark.parametrize(
    ("training", "scored", "expected", "warned"),
    [
        ("x;y\n1,5;1,5\n1.234;7\n2.500;8\n", "x;z\n1.234;a\n2.500;b\n", [7, 8], []),
        ("x;y\n1,5;1,5\n1.234;7\n2.500;8\n", 'x,z\n"1,234",a\n', [1.5], []),
        ("x,y\n1.5,1.5\n1234,7\n2500,8\n", "x;z\n1.234;2,5\n", [7], ["decimal_differs"]),
        (
            "x,y\n01/13/2024,1.5\n03/04/2024,7\n04/03/2024,8\n",
            "x,z\n03/04/2024,a\n25/12/2024,b\n",
            [8, 8],
            ["date_order_differs"],
        ),
    ],
)
def test_prediction_and_bulk_scoring_settle_a_spelling_alike(api, name, training, scored, expected, warned):
    api.train(name, training.encode(), algorithm="cart", params={"pruning": "none"})
    answer = expect(predict(api, scored, name), 200)
    job = expect(score(api, name, api.upload(scored.encode())["id"]), 201)
    assert (answer["predictions"], codes(answer), codes(job)) == (expected, warned, warned)
    assert pl.read_csv(api.get(job["result"]["url"]).content)["prediction"].to_list() == expected
