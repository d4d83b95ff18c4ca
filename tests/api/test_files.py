"""Files in and out of prediction, and bulk scoring."""

import gzip
import io
import json
import re
from datetime import datetime, timedelta

import pandas as pd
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


@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("stata", "spss", "sas")])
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


def test_json_takes_the_spellings_and_the_refusals_of_a_file(api, expected):
    def sent(**cells):
        return predict(api, json.dumps({"rows": [{**ROWS[0], **cells}]}))

    for day in (20240101, "1 Jan 2024", "2024-01"):
        everyday = sent(age=f"${ROWS[0]['age']}", **{"Last seen": day})
        assert expect(everyday, 200)["probabilities"] == expected["probabilities"][:1]
    problem(sent(**{"Last seen": "03/04/2024"}), 422, "ambiguous_dates")
    faults = problem(sent(age="old", **{"Last seen": "2024-02-30"}), 422, "invalid_rows")["errors"]
    assert [fault["column"] for fault in faults] == ["age", "Last seen"]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_prediction_takes_what_pandas_writes(api, expected, orient):
    body = pd.DataFrame(ROWS).to_json(orient=orient, double_precision=15)
    answer = api.post("/v1/models/files/predict", content=body, headers={"content-type": "application/json"})
    assert expect(answer, 200)["probabilities"] == expected["probabilities"]


def test_prediction_takes_the_options_of_an_upload(api, expected):
    rows = [{**ROWS[0], "income": "unknown"}, {**ROWS[0], "income": -1}]
    gap = api.predict("files", [{**ROWS[0], "income": None}])["probabilities"]
    options = {"missing": ["income:unknown", "-1", "absent:x"], "numeric": "age"}
    noted = b"Notes\n" + to_csv({name: [row[name] for row in rows] for name in rows[0]}) + b"The end\n"
    assert api.predict("files", rows, **options)["probabilities"] == gap * 2
    assert expect(predict(api, noted, first_row=2, last_row=4, **options), 200)["probabilities"] == gap * 2
    problem(predict(api, noted, categorical="age"), 422, "invalid_options")


def test_keep_returns_the_callers_columns_as_they_were_written(api, expected):
    own = {"id": ["007", "1.10"], "note": ["a, b", None]}
    table = own | {name: cells[:2] for name, cells in TABLE.items()}
    rows = [{**row, "id": key} for row, key in zip(ROWS, [7, "x"], strict=False)]
    assert predict(api, to_csv(table), accept="text/csv", keep=["ID", "note"]).text.startswith(
        'id,note,prediction,probability_no,probability_yes\n007,"a, b",'
    )
    assert expect(predict(api, to_csv(table), keep=list(own)), 200)["kept"] == own
    assert api.predict("files", rows, keep="id")["kept"] == {"id": [7, "x"]}
    media = "application/vnd.apache.parquet"
    frame = READERS[media](predict(api, FORMS["parquet"](table), accept=media, keep="*").content)
    assert frame[:, :-3].equals(pl.DataFrame(table, strict=False))
    assert frame["probability_no"].to_list() == [chances[0] for chances in expected["probabilities"][:2]]
    problem(predict(api, to_csv(table), keep="nobody"), 422, "unknown_column")
    clashing = to_csv(table | {"prediction": [1, 2]})
    problem(predict(api, clashing, accept="text/csv", keep="*"), 422, "duplicate_column")


def test_a_column_that_cannot_be_read_matters_only_if_it_is_needed(api, expected):
    listed = [[1]] * 300
    assert expect(predict(api, FORMS["parquet"](TABLE | {"tags": listed})), 200)["warnings"] == []
    refused = problem(predict(api, FORMS["parquet"](TABLE | {"age": listed})), 422)
    assert (refused["errors"][0]["column"], "list<" in refused["detail"]) == ("age", True)


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "blank lines"])
def test_an_empty_row_gets_an_answer_in_its_place(api, expected, form):
    rows, empty = [0, None, None, 1, None, 2], dict.fromkeys(TABLE)
    table = {name: [None if row is None else cells[row] for row in rows] for name, cells in TABLE.items()}
    data = re.sub(rb"(?m)^,+", b"", to_csv(table)) if form == "blank lines" else FORMS[form](table)
    meant = api.predict("files", [empty if row is None else ROWS[row] for row in rows])["probabilities"]
    assert expect(predict(api, data), 200)["probabilities"] == meant
    dataset = api.upload(data)
    job = expect(score(api, "files", dataset["id"], keep=["*"]), 201)
    result = pl.read_csv(api.get(job["result"]["url"]).content)
    assert (dataset["rows"], job["result"]["rows"], result["age"].to_list()) == (3, 6, table["age"])
    assert result["probability_no"].to_list() == [chances[0] for chances in meant]


def test_doubled_line_ends_and_litter_at_the_end_are_no_rows(api, expected):
    data = to_csv(TABLE).replace(b"\r\n", b"\n")
    for saved in (data.replace(b"\n", b"\r\r\n"), data.replace(b"\n", b"\n\n"), data + b",,,,,\n \n\n"):
        assert expect(predict(api, saved), 200)["probabilities"] == expected["probabilities"]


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
    copies = 250
    table = {"Customer": range(300 * copies), "price": ["1.10"] * 300 * copies}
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
        ("x;y\n1,5;1,5\n1.234;7\n2.500;8\n", "x\n1.234\n2.500\n", [7, 8], []),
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
