"""What every algorithm of every kind promises, for every task. A new entry of the table is held to it unasked."""

import io
import json
from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl
import psycopg
import pytest

from ml.models.kinds import algorithms
from tests.exports.running import POSTGRES_TYPES, SQLITE_TYPES, in_onnx, in_postgres, in_sqlite
from tests.support.data import as_rows, mixed, to_csv
from tests.support.learn import learn
from tests.support.server import expect, problem

TARGETS = {"two_classes": "classification", "three_classes": "classification", "number": "regression"}
CASES = [
    (name, target)
    for name, tasks in {**{name: one.tasks for name, one in algorithms().items()}, "halves": TARGETS.values()}.items()
    for target, task in TARGETS.items()
    if task in tasks and (name, target) != ("scorecard", "three_classes")
]
# Only to save time.
SMALLER = {"forest": {"trees": 8}, "boosted": {"trees": 20}}
# Drawing rows at random, or counting them as evidence, treats repeats otherwise. None makes no promise.
WEIGHING_ONLY = {"logistic": {"l2": 1}, "linear": {"l2": 1}, "cart": {"pruning": "none"}}
WEIGHING_ONLY |= dict.fromkeys(("additive", "scorecard", "oblique", "forest", "boosted", "blend"))
UNEVALUATED = {"method": "none"}


@cache
def table(target, rows=300, seed=0):
    """`seen` is an input that becomes several terms: it tells of the target by its weekday, and as time passes."""
    data, random = mixed(rows, seed), np.random.default_rng(seed)
    yes, old = np.array(data.pop("y")) == "yes", np.array(data["age"]) > 42
    data["dose"] = np.where(random.random(rows) < 0.1, None, random.integers(0, 30, rows) + 15 * yes).tolist()
    days = 7 * (random.integers(0, 28, rows) + 6 * old) + random.integers(0, 4, rows) + 3 * yes
    data["seen"] = (np.datetime64("2024-01-01") + days).astype(str).tolist()
    targets = {
        "two_classes": np.where(yes, "yes", "no"),
        "three_classes": 1 * yes + old,
        "number": 9.5 * yes + data["age"],
    }
    return {**data, "y": targets[target].tolist()}


@cache
def file_of(target, rows):
    return to_csv(table(target, rows))


class Served(NamedTuple):
    name: str
    path: str
    version: dict
    columns: dict
    answer: dict

    @property
    def outputs(self):
        return np.array(self.answer["probabilities"] or self.answer["predictions"])


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def served(api, request):
    algorithm, target = request.param
    name = f"{algorithm}-{target}"
    version = api.train(
        name, table(target), algorithm=algorithm, params=SMALLER.get(algorithm, {}), evaluation={"method": "holdout"}
    )
    columns = {feature["name"]: list(table(target, 60, 1)[feature["name"]]) for feature in version["features"]}
    columns["colour"][:2], columns["age"][1:3] = (None, "never seen"), (None, 1e6)
    columns["seen"][3:6] = None, "2025-03-01", "2019-12-31"
    answer = api.predict(name, as_rows(columns), explain=True)
    return Served(name, f"/v1/models/{name}/versions/1", version, columns, answer)


@pytest.fixture(scope="module")
def postgres(cluster):
    with psycopg.connect(cluster.new_database(), autocommit=True, options="-c jit=off") as opened:
        yield opened


@pytest.fixture(scope="module")
def all_offers(api):
    """The names of all views, plots and exports, from the OpenAPI document."""
    paths, version = api.fetch("/openapi.json")["paths"], "/v1/models/{model}/versions/{ref}"
    options = [
        option for part in ("plots/{kind}.svg", "export") for option in paths[f"{version}/{part}"]["get"]["parameters"]
    ]
    choices = {option["name"]: option["schema"].get("enum") for option in options}
    below = {
        path.removeprefix(f"{version}/") for path in paths if "get" in paths[path] and path.startswith(f"{version}/")
    }
    return {
        "views": below - {"plots/{kind}.svg", "export", "schema", "report"},
        "plots": choices["kind"],
        "exports": choices["format"],
    }


def answers_of(answer):
    return answer["predictions"], answer["probabilities"]


def test_it_saves_and_loads_exactly(api, served):
    file = api.get(f"{served.path}/export").content
    copy = expect(api.post(f"/v1/models/{served.name}-copy/import", content=file), 201)
    assert api.get(f"/v1/models/{served.name}-copy/versions/1/export").content == file
    again = api.predict(f"{served.name}-copy", as_rows(served.columns), explain=True)
    assert (answers_of(again), again["explanations"]) == (answers_of(served.answer), served.answer["explanations"])
    for field in ("algorithm", "kind", "views", "exports"):
        assert copy[field] == served.version[field]
    for plot in copy["plots"]:
        assert api.get(f"/v1/models/{served.name}-copy/versions/1/plots/{plot}.svg").status_code == 200


def test_a_rows_answer_ignores_its_batch_and_its_format(api, served):
    rows, (predictions, probabilities) = as_rows(served.columns), answers_of(served.answer)
    for place in (0, 1, 2, 59):
        alone = api.predict(served.name, [rows[place]], explain=True)
        assert answers_of(alone) == ([predictions[place]], probabilities and [probabilities[place]])
        assert alone["explanations"] == [served.answer["explanations"][place]]
    assert answers_of(api.predict(served.name, rows * 40)) == (predictions * 40, probabilities and probabilities * 40)
    backwards = dict(reversed(served.columns.items()))
    frame, parquet = pl.DataFrame(backwards, strict=False), io.BytesIO()
    frame.write_parquet(parquet)
    listed = json.dumps({"columns": list(backwards), "data": list(zip(*backwards.values(), strict=True))})
    for body in (listed, to_csv(backwards), parquet.getvalue(), frame.write_ipc_stream(None).getvalue()):
        answer = expect(api.post(f"/v1/models/{served.name}/predict", content=body), 200)
        assert answers_of(answer) == (predictions, probabilities)


def test_explanations_add_up_and_all_speak_of_inputs(api, served):
    explanations, outputs, classes = served.answer["explanations"], served.outputs, served.version["classes"] or ()
    totals = np.array([one["base"] + sum(one["contributions"].values()) for one in explanations])
    if classes:
        outputs = (
            outputs[:, 1] if len(classes) == 2 else outputs[np.arange(len(outputs)), served.answer["class_indices"]]
        )
    if served.version["explains"] == "output":
        np.testing.assert_allclose(totals, outputs, atol=1e-9)
    elif len(classes) == 2:
        np.testing.assert_allclose(np.exp(-np.logaddexp(0, -totals)), outputs, atol=1e-9)
    drift = api.fetch(f"/v1/models/{served.name}/drift", dataset=served.version["dataset"])
    inputs = list(served.columns)
    assert served.version["dates"][0]["parts"] == ["weekday"]
    assert list(explanations[0]["contributions"]) == [shift["name"] for shift in drift["features"]] == inputs
    assert sorted(served.version["importances"]) == sorted(inputs)
    assert sum(served.version["importances"].values()) == pytest.approx(1)


def test_reasons_are_the_largest_pushes_with_the_rows_own_values(api, served):
    rows = as_rows(served.columns)
    answer = api.predict(served.name, rows, reasons=2)
    assert any(answer["reasons"])
    for row, reasons, explanation in zip(rows, answer["reasons"], served.answer["explanations"], strict=True):
        amounts = explanation["contributions"].values()
        way = -1 if not served.version["classes"] and sum(amounts) < 0 else 1
        pushes = sorted((amount for amount in amounts if way * amount > 1e-7), key=abs, reverse=True)
        assert [reason["contribution"] for reason in reasons if abs(reason["contribution"]) > 1e-7] == pushes[:2]
        for reason in reasons:
            name, value = reason["feature"], row[reason["feature"]]
            assert reason["contribution"] == explanation["contributions"][name]
            if value in (None, "never seen"):
                assert reason["text"].startswith(f"{name} is missing")
            elif isinstance(value, str):
                assert reason["text"].startswith(f"{name} = {value}")
            else:
                assert float(reason["text"].removeprefix(f"{name} = ").split(" ")[0].replace(",", "")) == value


def test_only_a_number_has_intervals_and_they_nest(api, served):
    def ask(level):
        return api.post(f"/v1/models/{served.name}/predict?interval={level}", json={"rows": as_rows(served.columns)})

    if served.version["classes"]:
        problem(ask(0.9), 422, "no_interval")
        return
    (low, high), (lower, higher) = (np.transpose(expect(ask(level), 200)["intervals"]) for level in (0.5, 0.9))
    assert (np.diff([lower, low, served.outputs, high, higher], axis=0) >= 0).all()
    assert problem(ask(0.999), 422, "no_interval")["remedies"][0]["value"] == served.version["max_interval"]


def test_every_offered_export_agrees_and_no_other_is_given(api, served, postgres, all_offers):
    types = {feature["name"]: feature["type"] for feature in served.version["features"]}

    def export(format, **options):
        return api.get(f"{served.path}/export", params={"format": format, **options})

    def typed(names):
        return {name: names[kind] for name, kind in types.items()}

    runs = []
    if "onnx" in served.version["exports"]:
        runs.append(in_onnx(export("onnx").content, served.columns, types))
    if "sql" in served.version["exports"]:
        runs.append(in_sqlite(export("sql").text, served.columns, typed(SQLITE_TYPES))[1:])
        query = export("sql", dialect="postgresql").text
        runs.append(in_postgres(postgres, query, served.columns, typed(POSTGRES_TYPES))[1:])
    for predictions, probabilities in runs:
        np.testing.assert_allclose(
            probabilities if served.version["classes"] else predictions, served.outputs, 0, 1e-10
        )
        assert not served.version["classes"] or predictions == served.answer["predictions"]
    for format in all_offers["exports"]:
        assert export(format).status_code == (200 if format in served.version["exports"] else 422), format


def test_every_offered_plot_draws_every_offered_view_answers_and_no_other_does(api, served, all_offers):
    for plot in all_offers["plots"]:
        response = api.get(f"{served.path}/plots/{plot}.svg")
        assert response.status_code == (200 if plot in served.version["plots"] else 422), plot
        assert response.is_error or ElementTree.fromstring(response.text).tag.endswith("svg")
    for view in all_offers["views"]:
        assert api.get(f"{served.path}/{view}").status_code == (200 if view in served.version["views"] else 422), view
    assert served.version["views"] or served.version["boosting"]
    assert "Became production" in api.get(f"{served.path}/report").text
    assert "dependence" in served.version["plots"]


def damaged(value):
    """Copies in which one list or field, at any depth, is cut short, lost or of another type."""
    yield "<damaged>"
    if isinstance(value, dict):
        for name, item in value.items():
            # A model may as well have seen fewer weekdays.
            yield from ({**value, name: other} for other in (["<damaged>"] if name == "seen" else damaged(item)))
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        yield from ([other, *value[1:]] for other in damaged(value[0]))
    elif isinstance(value, list) and value:
        yield value[:-1]


def test_a_damaged_file_is_refused(api, served):
    file = api.get(f"{served.path}/export").content
    document, path = json.loads(file), f"/v1/models/{served.name}-damaged"
    for part in ("fitted", "terms"):
        for other in damaged(document[part]):
            problem(api.post(f"{path}/import", json={**document, part: other}), 422, "invalid_model")
    problem(api.post(f"{path}/import", content=file[:-100]), 400)
    problem(api.get(path), 404)


@pytest.mark.parametrize(
    ("algorithm", "target"), [case for case in CASES if WEIGHING_ONLY.get(case[0], {}) is not None]
)
def test_whole_weights_equal_repeated_rows(api, name, algorithm, target):
    data, counts = table(target, 120), np.random.default_rng(0).integers(0, 4, 120)
    repeated = {column: np.repeat(np.array(cells, object), counts).tolist() for column, cells in data.items()}
    request = {"algorithm": algorithm, "params": WEIGHING_ONLY.get(algorithm, {}), "evaluation": UNEVALUATED}
    request["calendar"] = False
    api.train(name, {**data, "w": counts}, weight="w", **request)
    api.train(name, repeated, **request)
    weighted, plain = (api.predict(name, as_rows(data), version=version) for version in (1, 2))
    outputs = "probabilities" if plain["classes"] else "predictions"
    np.testing.assert_allclose(weighted[outputs], plain[outputs], atol=1e-7)


@pytest.mark.parametrize(("algorithm", "target"), [case for case in CASES if case[0] in algorithms()])
def test_a_seed_repeats_on_any_number_of_threads(monkeypatch, algorithm, target):
    # A blend's two models are tried on many rows by themselves.
    rows = 1000 if algorithm == "blend" else 25_000

    def stored(threads):
        monkeypatch.setenv("MELONSERVE_THREADS", str(threads))
        return learn(file_of(target, rows), algorithm, params=SMALLER.get(algorithm, {}), seed=7).model.dump()

    assert stored(1) == stored(3)
