"""Free text, from the upload to the answer."""

import io
import json

import numpy as np
import polars as pl
import pytest

from tests.support.data import as_rows, to_csv
from tests.support.server import expect, problem

ENGLISH = (
    ["refund", "broken", "awful"],
    ["thanks", "lovely", "perfect"],
    [f"word{a}{b}" for a in "abcdef" for b in "ghijkl"],
)
CHINESE = (["退款", "坏了", "失望"], ["谢谢", "满意", "好用"], [a + b for a in "东西南北中上" for b in "山水田火木石"])


def messages(language=ENGLISH, rows=400, seed=0):
    (angry, glad, others), random = language, np.random.default_rng(seed)
    is_angry = random.random(rows) < 0.4
    texts = [random.permutation([random.choice(angry if one else glad), *random.choice(others, 6)]) for one in is_angry]
    space = " " * (language is ENGLISH)
    return {
        "message": list(map(space.join, texts)),
        "age": random.integers(18, 70, rows).tolist(),
        "y": is_angry.tolist(),
    }


@pytest.fixture(scope="module")
def version(api):
    return api.train("words", messages(), algorithm="logistic")


@pytest.mark.parametrize("language", [ENGLISH, CHINESE], ids=["english", "chinese"])
def test_new_texts_are_told_by_their_words_which_the_answer_names(api, name, language):
    trained = api.train(name, messages(language), algorithm="auto")
    assert trained["features"][0] == {"name": "message", "type": "text"}
    [strongest] = trained["texts"][0]["strongest"].values()
    assert all(one["word"] in " ".join(language[0] + language[1]) for one in strongest[:6])
    new = messages(language, 50, 1)
    answer = api.predict(name, as_rows(new), explain=True, reasons=1)
    assert (answer["predictions"], answer["warnings"]) == (new["y"], [])
    row = new["y"].index(True)
    [telling] = [word for word in language[0] if word in new["message"][row]]
    assert telling in [one["word"] for one in answer["explanations"][row]["words"]["message"][:3]]
    assert f"'{telling}'" in answer["reasons"][row][0]["text"]


def test_words_that_tell_nothing_do_not_flatter_the_score(api, name):
    data = {**messages(rows=600), "y": messages(rows=600, seed=5)["y"]}
    named = api.train(name, data, algorithm="logistic", features=["message"])
    assert named["metrics"]["evaluation"]["auc"] == pytest.approx(0.5, abs=0.08)
    unnamed = api.train(name, data, algorithm="logistic")
    assert [feature["name"] for feature in unnamed["features"]] == ["age"]
    assert "text_unused" in [warning["code"] for warning in unnamed["warnings"]]


def test_every_format_a_job_and_an_imported_copy_agree(api, version):
    new = messages(rows=30, seed=2)
    new["message"][:3] = None, "only unknown things", "REFUND, now!"
    expected = api.predict("words", as_rows(new))["probabilities"]
    assert expected[2][1] > 0.9
    listed = json.dumps({"columns": list(new), "data": list(zip(*new.values(), strict=True))})
    for body in (listed, to_csv(new), pl.DataFrame(new).write_ipc_stream(None).getvalue()):
        assert expect(api.post("/v1/models/words/predict", content=body), 200)["probabilities"] == expected
    expect(api.post("/v1/models/words-copy/import", content=api.get("/v1/models/words/versions/1/export").content), 201)
    assert api.predict("words-copy", as_rows(new))["probabilities"] == expected

    request = {"dataset": api.upload(new)["id"], "explain": True, "reasons": 1}
    job = expect(api.post("/v1/models/words/score?wait=60", json=request), 201)
    scored = pl.read_csv(io.BytesIO(api.get(job["result"]["url"]).content))
    assert scored["probability_true"].to_list() == [chances[1] for chances in expected]
    assert scored["words_message"][2].startswith("refund +")
    assert scored["reason_1"][2] == "message has 'refund'"


def test_an_export_that_cannot_split_a_text_is_refused_with_the_reason(api, version):
    assert version["exports"] == ["json"]
    for format in ("sql", "onnx"):
        refusal = problem(api.get(f"/v1/models/words/versions/1/export?format={format}"), 422, "not_exportable")
        assert "words" in refusal["detail"]


def test_names_and_repeated_phrases_are_no_free_text_unless_declared(api):
    data = {
        "who": [f"Name{row} Surname{row % 50}" for row in range(200)],
        "status": [f"waiting for the {('bank', 'buyer', 'post')[row % 3]} to answer" for row in range(200)],
    }
    assert [column["type"] for column in api.upload(data)["columns"]] == ["categorical"] * 2
    assert api.upload(data, text="status")["columns"][1]["type"] == "text"
