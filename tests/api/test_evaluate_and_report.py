from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.support.data import as_rows, mixed
from tests.support.server import codes, expect, problem

NASTY = '<script>alert("x")</script><b title=\'&amp;'


def submit(api, name, table, **request):
    dataset = table if isinstance(table, str) else api.upload(table)["id"]
    return api.post(f"/v1/models/{name}/evaluate?wait=60", json={"dataset": dataset, **request})


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_segments_and_gains_agree_with_scikit_learn(api, name):
    dataset = api.train(name, mixed(500), threshold=0.4)["dataset"]
    new = mixed(600, 1) | {"region": [["north", "south", None][row % 3] for row in range(600)]}
    answer = api.predict(name, as_rows(new))
    frame = pd.DataFrame(new).assign(chance=np.array(answer["probabilities"])[:, 1])
    frame["positive"], frame["called"] = (
        np.array(one) == answer["classes"][1] for one in (new["y"], answer["predictions"])
    )

    job = expect(submit(api, name, new, by=["Region", "age"]), 201)
    found = job["result"]
    regions, ages = found["segments"][:3], found["segments"][3:]
    assert [segment["value"] for segment in regions] == ["north", "south", None]
    parts = [frame, *(frame[frame["region"].fillna("") == (one["value"] or "")] for one in regions)]
    parts += [frame[frame["age"].between(*map(float, one["value"].split(" to ")))] for one in ages]
    assert (len(ages), sum(one["rows"] for one in ages)) == (5, 600)
    for measured, part in zip([found, *found["segments"]], parts, strict=True):
        truth, called, chance = part["positive"], part["called"], part["chance"]
        expected = {
            "rows": len(part),
            "log_loss": metrics.log_loss(truth, chance),
            "auc": metrics.roc_auc_score(truth, chance),
            "brier": metrics.brier_score_loss(truth, chance),
            "error_rate": metrics.zero_one_loss(truth, called),
            "selection_rate": called.mean(),
            "false_negative_rate": 1 - metrics.recall_score(truth, called),
            "false_positive_rate": 1 - metrics.recall_score(~truth, ~called),
            "mean_prediction": chance.mean(),
            "mean_outcome": truth.mean(),
        }
        assert {key: measured["metrics"][key] for key in expected} == pytest.approx(expected)
    observed, predicted = calibration_curve(frame["positive"], frame["chance"], n_bins=10, strategy="quantile")
    assert [gain["mean_outcome"] for gain in found["gains"]] == pytest.approx(observed[::-1], abs=0.02)
    assert [gain["mean_prediction"] for gain in found["gains"]] == pytest.approx(predicted[::-1], abs=0.01)
    top = frame.nlargest(found["gains"][0]["rows"], "chance")["positive"]
    assert found["gains"][0]["captured"] == pytest.approx(top.sum() / frame["positive"].sum())
    assert found["gains"][0]["lift"] == pytest.approx(top.mean() / frame["positive"].mean())

    seen = expect(submit(api, name, dataset), 201)
    assert (codes(job), codes(seen), seen["result"]["rows_seen"]) == ([], ["rows_seen"], 500)
    problem(submit(api, name, new, by=["regoin"]), 422, "unknown_column")
    problem(submit(api, name, {"age": [1, 2]}), 422, "missing_feature")


def test_a_weighted_regression_is_evaluated_by_month(api, name):
    def table(seed):
        days = pd.date_range("2024-01-01", periods=91).strftime("%Y-%m-%d").tolist()
        return mixed(91, seed) | {"day": days, "w": [row % 3 for row in range(91)]}

    api.train(name, table(0), target="age", algorithm="linear", weight="w", ignore=["day"])
    frame = pd.DataFrame(table(1)).assign(predicted=api.predict(name, as_rows(table(1)))["predictions"])
    found = expect(submit(api, name, table(1), by=["day"]), 201)["result"]
    months = frame.groupby(frame["day"].str[:7])
    expected = {
        month: metrics.root_mean_squared_error(one["age"], one["predicted"], sample_weight=one["w"])
        for month, one in months
    }
    assert {segment["value"]: segment["metrics"]["rmse"] for segment in found["segments"]} == pytest.approx(expected)


def test_descriptions_change_nothing_else_and_go_with_their_model(api, name):
    api.train(name, mixed())
    path = f"/v1/models/{name}"
    expect(api.patch(path, json={"logging": {"id_column": "case"}}), 200)
    expect(api.patch(path, json={"description": "Who leaves", "tags": ["a", "b", "a"]}), 200)
    model = expect(api.patch(path, json={"tags": ["a", "c", "a"]}), 200)
    assert (model["description"], model["tags"], model["logging"]["id_column"]) == ("Who leaves", ["a", "c"], "case")
    expect(api.patch(f"{path}/versions/latest", json={"description": "The first"}), 200)
    assert [(one["description"], one["tags"]) for one in api.fetch(f"{path}/versions")["items"]] == [("The first", [])]
    assert "NUL" in problem(api.patch(path, json={"description": "a\0"}), 422)["detail"]
    expect(api.delete(f"{path}?force=true"), 204)
    assert api.train(name, mixed())["description"] is api.fetch(path)["description"] is None
    assert "id_column" not in api.fetch(f"{path}/logging")


@pytest.mark.parametrize("algorithm", ["logistic", "scorecard", "additive", "cart", "boosted"])
def test_the_report_stands_alone_and_users_text_stays_text(on_sqlite, name, algorithm):
    def table(seed):
        plain = mixed(400, seed)
        return {
            f"{NASTY}1": plain["age"],
            f"{NASTY}2": [NASTY + size for size in map(str, plain["size"])],
            "y": [NASTY + y for y in plain["y"]],
        }

    api, path = on_sqlite, f"/v1/models/{name}"
    version = api.train(name, api.upload(table(0), name=NASTY)["id"], algorithm=algorithm)
    expect(api.patch(path, json={"description": NASTY, "tags": [NASTY]}), 200)
    expect(submit(api, name, table(1), by=[f"{NASTY}2"]), 201)
    response = api.get(f"{path}/versions/1/report")
    page = Page(response.text)
    assert response.headers["content-type"].startswith("text/html")
    assert page.tags.isdisjoint({"script", "b", "link"})
    for text in (NASTY, f"By {NASTY}2", "Became production", f"{version['metrics']['training']['auc']:.3f}"):
        assert text in page.texts
    assert any(text.startswith(f"{version['metrics']['evaluation']['auc']:.3f} (0.") for text in page.texts)
    for link in page.links:
        drawing = ElementTree.fromstring(b64decode(link.removeprefix("data:image/svg+xml;base64,")))
        assert not any(element.tag.endswith("script") for element in drawing.iter())
    assert len(page.links) >= 2


def test_row_weights_are_found_in_another_case(api, name):
    weights = [1 + row % 7 for row in range(100)]
    api.train(name, mixed(100) | {"weight": weights}, algorithm="logistic", weight="weight")
    same, other, unweighted = (
        expect(submit(api, name, mixed(100, 1) | column), 201)["result"]["metrics"]["log_loss"]
        for column in ({"weight": weights}, {"Weight": weights}, {})
    )
    assert other == same != unweighted
