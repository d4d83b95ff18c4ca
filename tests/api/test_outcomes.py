"""Outcomes by the caller's own ids, and the performance that they give."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

from tests.support.data import ROW, as_rows, mixed, to_csv
from tests.support.server import codes, eventually, expect, problem


def keep_ids(api, name, **logging):
    return expect(api.patch(f"/v1/models/{name}", json={"logging": {"id_column": "case", **logging}}), 200)


def submit(api, name, table, **request):
    return api.post(f"/v1/models/{name}/outcomes?wait=60", json={"dataset": api.upload(table)["id"], **request})


def join(api, name, table, **request):
    return expect(submit(api, name, table, **request), 201)


def logged(api, name):
    return api.fetch(f"/v1/models/{name}/predictions", limit=1000)["items"]


def performance(api, name, **query):
    return api.fetch(f"/v1/models/{name}/performance", **query)


def cases(rows, seed, prefix="A"):
    return mixed(rows, seed) | {"case": [f"{prefix}{row}" for row in range(rows)]}


def test_every_protocol_and_bulk_scoring_keep_the_id(api, name):
    api.train(name, {"x": list(range(40)), "y": ["no"] * 22 + ["yes", "no"] + ["yes"] * 16})
    assert "30 days" in keep_ids(api, name)["warnings"][0]["message"]
    native, infer, invoke = f"/v1/models/{name}/predict", f"/v2/models/{name}/infer", f"/mlflow/{name}/invocations"

    def tensor(name, datatype, value):
        return {"name": name, "datatype": datatype, "shape": [1], "data": [value]}

    def arrow(case):
        table, sink = pa.table({"x": [1.0], "case": [case]}), io.BytesIO()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue()

    long_id = 2**60 + 1
    for path, body in [
        (native, {"rows": [{"x": 1, "case": " A-1 "}]}),
        (native, {"rows": [{"X": 1, "Case": 2.0}]}),
        (native, {"columns": ["case", "x"], "data": [[long_id, 1]]}),
        (native, b"x,case\n1,007\n"),
        (native, pd.DataFrame({"x": [1], "case": ["5"]}).to_parquet()),
        (native, arrow(6.0)),
        (infer, {"inputs": [tensor("x", "FP64", 1), tensor("case", "BYTES", "西瓜")]}),
        (infer, {"inputs": [tensor("x", "FP64", 1), tensor("case", "INT64", 8)]}),
        (invoke, {"dataframe_split": {"columns": ["x", "case"], "data": [[1, 9]]}}),
        (invoke, {"dataframe_records": [{"x": 1, "case": "10"}]}),
        (invoke, {"inputs": {"x": [1], "case": [11]}}),
        # So many numbers are parsed straight into an array, and so large a body in a child process.
        (native, {"columns": ["x", "case"], "data": [[1, 1000 + row] for row in range(400)]}),
        (native, {"rows": [{"x": 1, "case": 12, "padding": " " * (2 << 20)}]}),
    ]:
        expect(api.post(path, **{"content" if isinstance(body, bytes) else "json": body}), 200)
    for table, log in (({"x": [1], "CASE": [13]}, True), ({"x": [1], "case": [14]}, False), ({"x": [1, 2]}, True)):
        request = {"dataset": api.upload(table)["id"], "log": log}
        scored = expect(api.post(f"/v1/models/{name}/score?wait=60", json=request), 201)
    assert codes(scored) == codes(api.predict(name, [{"x": 1}])) == ["no_id_column"]
    assert codes(api.predict(name, [{"x": 1, "case": 14}], log=False)) == []

    ids = ["A-1", "2", str(long_id), "007", "5.0", "6", "西瓜", *map(str, (*range(8, 14), *range(1000, 1400)))]
    outcomes = api.upload(
        {"case": [*ids, "7", "14", str(long_id - 1)], "y": ["no"] * (len(ids) + 3)}, categorical="case"
    )
    result = expect(api.post(f"/v1/models/{name}/outcomes?wait=60", json={"dataset": outcomes["id"]}), 201)["result"]
    assert (result["matched"], result["unmatched"]) == (len(ids), 3)
    assert logged(api, name)[0]["row_ids"] is None
    assert logged(api, name)[-1] | {"row_ids": ["A-1"], "labels": ["no"]} == logged(api, name)[-1]


def test_a_join_says_why_rows_did_not_match_and_is_safe_to_repeat(api, name):
    api.train(name, mixed())
    outcomes = {
        "case": ["a", "b", "b", "c", "c", "d", "e", None, "never"],
        "y": ["yes", "no", "no", "yes", "no", None, "maybe", "yes", "yes"],
    }
    assert problem(submit(api, name, outcomes), 409, "no_id_column")["remedies"][0]["option"] == "logging.id_column"
    keep_ids(api, name)
    for ids in ("abcde", "a"):
        api.predict(name, [ROW | {"case": case} for case in ids])

    first = join(api, name, outcomes)
    found = {reason["code"]: reason["rows"] for reason in first["result"]["reasons"]}
    assert found == {"no_id": [7], "no_outcome": [5], "conflicting": [3, 4], "not_in_log": [8], "invalid_outcome": [6]}
    assert first["result"] | {"matched": 3, "unmatched": 6, "added": 2, "changed": 0} == first["result"]
    assert codes(first) == ["repeated_ids"]
    labels = [["yes"], [None, "no", None, None, None]]
    assert [entry["labels"] for entry in logged(api, name)] == labels

    # Predicted once more, it still counts once.
    api.predict(name, [ROW | {"case": "a"}])
    assert join(api, name, outcomes)["result"] == first["result"] | {"added": 0}
    assert [entry["labels"] for entry in logged(api, name)] == [[None], *labels]

    renamed = {"number": ["a"], "result": ["no"]}
    assert problem(submit(api, name, renamed), 422)["remedies"] == [{"option": "id_column", "value": None}]
    corrected = join(api, name, renamed, id_column="number", target="result")
    assert (corrected["result"]["changed"], codes(corrected)) == (1, ["repeated_ids", "outcomes_changed"])
    # Another column's ids name other things.
    keep_ids(api, name, id_column="number")
    assert join(api, name, renamed, target="result")["result"]["matched"] == 0


def test_performance_marks_the_segment_that_went_wrong(api, name):
    version = api.train(name, mixed(3000))
    keep_ids(api, name)
    new = pd.DataFrame(cases(3000, 1))
    chances = np.array(api.predict(name, as_rows(cases(3000, 1)))["probabilities"])[:, 1]
    join(api, name, to_csv(new[["case", "y"]].to_dict("list")))
    [live] = performance(api, name, by="colour")["versions"]
    assert live["evaluation"]["auc"] == version["metrics"]["evaluation"]["auc"]
    assert [one["worse"] for one in (live, *live["segments"])] == [False] * (1 + new["colour"].nunique())
    for segment in live["segments"]:
        rows = new["colour"] == segment["value"]
        loss = metrics.log_loss(new["y"][rows] == version["positive_class"], chances[rows])
        low, high = segment["intervals"]["log_loss"]
        assert (segment["rows"], segment["metrics"]["log_loss"]) == (rows.sum(), pytest.approx(loss))
        assert low < loss < high

    spoiled = new["colour"][0]
    new.loc[new["colour"] == spoiled, "y"] = new["y"].map({"yes": "no", "no": "yes"})
    join(api, name, to_csv(new[["case", "y"]].to_dict("list")))
    [live] = performance(api, name, by="colour")["versions"]
    assert [segment["value"] for segment in live["segments"] if segment["worse"]] == [spoiled]
    [week] = performance(api, name, by="week")["versions"][0]["segments"]
    assert (live["worse_in"], week["worse_in"], week["rows"]) == (["log_loss", "auc"], ["log_loss", "auc"], 3000)
    assert pd.Timestamp(week["value"]).day_name() == "Monday"
    problem(api.get(f"/v1/models/{name}/performance?by=color"), 422, "unknown_column")


@pytest.mark.parametrize("target", ["y", "age"])
def test_a_shadow_is_measured_on_the_same_outcomes_from_when_its_trial_starts(api, name, target):
    algorithm = "logistic" if target == "y" else "linear"
    table = mixed(1000)
    table["twin"] = [age + row % 3 for row, age in enumerate(table["age"])]
    api.train(name, table, target=target, algorithm=algorithm, features=["colour"])
    # It takes features that the log of the other does not hold, and numbers the classes otherwise.
    api.train(name, table, target=target, algorithm=algorithm, **({"positive_class": "no"} if target == "y" else {}))
    keep_ids(api, name)
    for prefix in ("earlier", "now"):
        new = cases(300, 1, prefix)
        new["twin"] = new["age"]
        expect(api.move(name, 1), 200)
        expect(api.move(name, 1, shadow=2), 200)
        api.predict(name, as_rows(new), log=False)
        api.predict(name, as_rows(new))
        assert eventually(lambda: performance(api, name)["shadows"])[0]["rows"] == 300
    join(api, name, {"case": new["case"], target: new[target]})

    found = performance(api, name)
    now, earlier = found["trials"]
    assert (now["until"], earlier["candidate"]["metrics"], earlier["until"] <= now["since"]) == (None, None, True)
    for side in (now["serving"], now["candidate"]):
        answer = api.predict(name, as_rows(new), version=side["version"], log=False)
        if target == "y":
            loss = metrics.log_loss(np.array(new["y"]) == answer["classes"][1], answer["probabilities"])
        else:
            loss = metrics.root_mean_squared_error(new["age"], answer["predictions"])
        assert (side["labelled_rows"], side["metrics"][now["metric"]]) == (300, pytest.approx(loss))
    assert (now["winner"], now["interval"][1] < 0) == (2, True)
    assert (found["shadows"][0]["agreement"] is None) == (target == "age")


def test_a_canary_is_set_beside_the_rows_of_its_own_time(api, name):
    api.train(name, mixed(1000), features=["colour"])
    api.train(name, mixed(1000))
    keep_ids(api, name)
    batches = [cases(400, seed, prefix) for seed, prefix in enumerate(("before", "main", "canary"), 1)]
    api.predict(name, as_rows(batches[0]))
    for share, batch in zip((0, 1), batches[1:], strict=True):
        expect(api.move(name, 1, canary={"version": 2, "share": share}, force=True), 200)
        api.predict(name, as_rows(batch))
    join(api, name, {column: [cell for batch in batches for cell in batch[column]] for column in ("case", "y")})
    found = performance(api, name)
    [trial] = found["trials"]
    assert [live["labelled_rows"] for live in found["versions"]] == [800, 400]
    counts = {trial[side][rows] for side in ("serving", "candidate") for rows in ("logged_rows", "labelled_rows")}
    assert (counts, trial["winner"]) == ({400}, 2)
