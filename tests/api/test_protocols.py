import json
import struct
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support.data import ROOT, ROW, as_rows, mixed, numbered, to_csv
from tests.support.server import KEY, expect

NEW = {name: values for name, values in mixed(20, 1).items() if name != "y"}
MATRIX = np.random.default_rng(0).normal(size=(60, 3))


@pytest.fixture(scope="module")
def models(api):
    api.train("v2-mixed", {**mixed(), "y": ["是" if label == "yes" else "否" for label in mixed()["y"]]})
    api.train("v2-numbers", numbered(MATRIX, MATRIX.argmax(axis=1)), algorithm="cart")
    api.train("v2-values", numbered(MATRIX, MATRIX.sum(axis=1)), algorithm="cart")
    return api


def tensor(name, datatype, shape, data):
    return {"name": name, "datatype": datatype, "shape": shape, "data": data}


def test_the_clients_of_triton_and_kserve_get_the_answers_of_v1(models):
    command = [sys.executable, "-m", "uv", "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable]
    command += ["--with", "tritonclient[http]==2.76.0", "--with", "kserve==0.21.0", "python", "-P"]
    tables = {"v2-mixed": NEW, "v2-numbers": {"input": MATRIX.tolist()}}
    order = json.dumps([models.base_url.netloc.decode(), KEY, tables])
    run = subprocess.run(
        [*command, ROOT / "tests/support/protocol_clients.py"], input=order, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    rows = {"v2-mixed": as_rows(NEW), "v2-numbers": as_rows(numbered(MATRIX, MATRIX[:, 0]))}
    for model, answers in json.loads(run.stdout).items():
        native = models.predict(model, rows[model])
        assert answers == [[native["predictions"], native["probabilities"]]] * 8


def test_tensors_may_be_nested_narrow_or_columns(models):
    matrix = MATRIX.astype(np.float32).astype(float)
    native = models.predict("v2-values", as_rows(numbered(matrix, matrix[:, 0])))["predictions"]
    columns = [tensor(f"x{index}", "FP32", [60, 1], matrix[:, index].tolist()) for index in (2, 0, 1)]
    for inputs in ([tensor("all", "FP32", [60, 3], matrix.tolist())], columns):
        answer = expect(
            models.post("/v2/models/v2-values/versions/1/infer", json={"id": "mine", "inputs": inputs}), 200
        )
        assert (answer["id"], answer["outputs"]) == ("mine", [tensor("predictions", "FP64", [60], native)])
    one_matrix = {"inputs": [tensor("all", "BYTES", [1, 4], ["40", "20000", "pink", "S"])]}
    assert (
        "unseen_category"
        in expect(models.post("/v2/models/v2-mixed/infer", json=one_matrix), 200)["parameters"]["warnings"]
    )
    expect(models.post("/v2/models/v2-mixed/infer", json={**one_matrix, "parameters": {"strict": True}}), 400)


@pytest.mark.parametrize(
    ("inputs", "binary", "words"),
    [
        ([tensor("x", "FP64", [1, 2], [1, 2])], b"", "[rows, 3]"),
        ([tensor("x", "FP64", [2, 3], [1, 2, 3])], b"", "shape holds 6"),
        ([tensor("x", "FP64", [2, 3], [[1, 2, 3, 4], [5, 6]])], b"", "do not fit its shape"),
        ([tensor("x", "FP64", [1, 3], [1, "a", 3])], b"", "column 'x1'"),
        ([tensor("x", "FP64", [10**12, 3], [])], b"", "at most"),
        ([tensor("x", "FLOAT", [1, 3], [1, 2, 3])], b"", "datatype"),
        ([tensor("x0", "FP64", [1], [1]), tensor("x1", "FP64", [1], [1])], b"", "needs 'x2'"),
        ([tensor(f"x{n}", "FP64", [n + 1], [1] * (n + 1)) for n in range(3)], b"", "from 1 to 3"),
        ([tensor("x0", "FP64", [1], [1])] * 3, b"", "twice"),
        ([], b"", "needs"),
        ([tensor("x", "FP64", [1, 3], None)], struct.pack("<3d", 1, np.inf, 3), "not a finite number"),
        ([tensor("x", "FP64", [1, 3], None)], b"12345", "binary_data_size"),
        ([tensor("x", "BYTES", [1, 3], None)], b"\xff\xff\xff\xffa", "not valid BYTES"),
    ],
)
def test_a_faulty_tensor_gets_the_protocols_error(models, inputs, binary, words):
    sized = [{**one, "parameters": {"binary_data_size": len(binary)}} for one in inputs] if binary else inputs
    head = json.dumps({"inputs": sized}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    response = models.post("/v2/models/v2-numbers/infer", content=head + binary, headers=headers)
    assert response.headers["content-type"] == "application/json"
    assert words in expect(response, 400)["error"]


def test_every_mlflow_body_gets_the_answers_of_v1(models):
    rows, path = as_rows(NEW), "/mlflow/v2-mixed/invocations"
    native, lists = models.predict("v2-mixed", rows), [list(row.values()) for row in rows]
    with_nan = [{name: np.nan if cell is None else cell for name, cell in row.items()} for row in rows]
    for body in (
        {"dataframe_split": {"index": list(range(20)), "columns": list(NEW), "data": lists}},
        {"dataframe_split": {"data": lists}},
        {"dataframe_records": with_nan},
        {"instances": rows},
        {"instances": lists},
        {"inputs": NEW},
        {"inputs": lists, "params": {}},
        {"dataframe_records": rows, "client_request_id": "a", "options": {"data": [1, 2], "rows": [{"b": 1}]}},
    ):
        assert expect(models.post(path, content=json.dumps(body)), 200) == {"predictions": native["predictions"]}
    as_file = models.post(path, content=to_csv(NEW), headers={"Content-Type": "text/csv"})
    assert expect(as_file, 200)["predictions"] == native["predictions"]
    chances = models.post(path, json={"inputs": NEW, "params": {"predict_method": "predict_proba"}})
    assert expect(chances, 200)["predictions"] == native["probabilities"]

    for body in (
        {},
        {"inputs": [ROW], "instances": [ROW]},
        {"inputs": 1},
        {"inputs": [ROW], "params": {"a": 1}},
        {"inputs": [[1]]},
    ):
        assert expect(models.post(path, json=body), 400).keys() == {"error_code", "message"}
    assert expect(models.post("/mlflow/absent/invocations", json={}), 404)["error_code"] == "RESOURCE_DOES_NOT_EXIST"


def test_mlflow_takes_dates_in_nanoseconds_or_milliseconds_and_guesses_no_other_unit(api):
    moments = [datetime(1931, 1, 1, 6, tzinfo=UTC) + timedelta(days=500 * step) for step in range(60)]
    texts, seconds = [moment.isoformat() for moment in moments], [int(moment.timestamp()) for moment in moments]
    api.train("v2-dates", {"day": texts, "y": [step / 2 for step in range(60)]}, algorithm="cart")
    path = "/mlflow/v2-dates/invocations"
    native = api.predict("v2-dates", [{"day": text} for text in [*texts, None]])["predictions"]
    assert len(set(native)) > 3
    for unit in (10**3, 1e3, 10**9):
        counts = [second * unit for second in seconds]
        for body, expected in (
            ({"dataframe_records": [{"day": count} for count in [*counts, None]]}, native),
            ({"dataframe_split": {"columns": ["day"], "data": [[count] for count in counts * 5]}}, native[:-1] * 5),
            ({"inputs": {"day": [texts[0], *counts[1:], None]}}, native),
        ):
            assert expect(api.post(path, json=body), 200)["predictions"] == expected
    for unclear in (seconds[-1], seconds[-1] * 10**6, 20240331, 2**63, 1e300):
        assert "unit of the date" in expect(api.post(path, json={"inputs": {"day": unclear}}), 400)["message"]
    expect(api.post(path, json={"inputs": {"day": False}}), 400)
    expect(api.post("/v1/models/v2-dates/predict", json={"rows": [{"day": seconds[-1] * 10**3}]}), 422)


def test_mlflows_checks_answer_for_the_model_to_those_who_may_call_it(models):
    for check in ("ping", "health"):
        answer = models.get(f"/mlflow/v2-mixed/{check}")
        assert (answer.status_code, answer.text) == (200, "\n")
        expect(models.get(f"/mlflow/v2-mixed/{check}?version=7"), 404)
        assert expect(models.get(f"/mlflow/absent/{check}"), 404)["error_code"] == "RESOURCE_DOES_NOT_EXIST"
        expect(models.get(f"/mlflow/v2-mixed/{check}", headers={"Authorization": ""}), 401)
    major, _, _ = map(int, models.get("/mlflow/v2-mixed/version").text.split("."))
    assert major >= 2, "Callers send an older form of request to MLflow 1."
