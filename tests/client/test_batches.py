"""A batch in pieces behaves as if it had gone whole."""

import httpx
import polars as pl
import pytest

from melonserve_client import InvalidInputError, NotFoundError
from tests.support.data import as_rows, mixed, to_csv


def too_large(_):
    return httpx.Response(413, text="A proxy's page")


def test_pieces_give_the_answer_and_the_warnings_of_the_whole(api, client, network, name, versions):
    versions(1)
    rows = as_rows(mixed())
    for row in range(100, 300, 7):
        rows[row]["colour"] = "pink"
    rows[250]["age"] = None
    whole, answer = api.predict(name, rows, explain=True), client.predict(name, rows, explain=True, piece_bytes=4000)
    assert len(answer.pieces) > 4
    assert max(len(request.content) for request in network.sent("/predict")) <= 4000
    for field in ("predictions", "probabilities", "class_indices", "explanations"):
        assert answer[field] == whole[field]
    merged = {warning["code"]: warning for warning in answer.warnings}
    assert len(answer.warnings) == len(whole["warnings"]) == 2
    for warning in whole["warnings"]:
        assert merged[warning["code"]] | {"message": warning["message"]} == warning
    assert merged["unseen_category"]["message"].startswith("This concerns 29 of the batch's rows (first: row 100).")
    assert pl.DataFrame(answer.to_columns()).columns == ["prediction", "probability_no", "probability_yes"]
    assert client.predict(name, []).predictions == []


@pytest.mark.parametrize("size", [300, 6000])
def test_an_error_names_the_row_of_the_whole_batch(client, name, versions, size):
    versions(1)
    rows = as_rows(mixed(size))
    del rows[-5]["age"]
    with pytest.raises(InvalidInputError, match=f"^In row {size - 5}, column 'age'") as refusal:
        client.predict(name, rows, piece_bytes=size * 20)
    assert (refusal.value.code, refusal.value.status) == ("missing_feature", 422)
    assert refusal.value.errors[0]["row"] == size - 5


def test_one_version_answers_under_a_canary_and_a_move(api, client, network, name, versions):
    versions(3)
    rows = as_rows(mixed())
    api.move(name, 1, canary={"version": 2, "share": 0.5})
    network.on("/predict", lambda deliver: (deliver(), api.move(name, 3))[0])
    answer = client.predict(name, rows, piece_bytes=4000)
    assert answer.version in (1, 2)
    assert answer.probabilities == api.predict(name, rows, version=answer.version)["probabilities"]


def test_a_piece_that_is_too_large_is_halved(client, network, name, versions):
    versions(1)
    network.on("/predict", too_large, times=2)
    assert [piece["stop"] for piece in client.predict(name, mixed()).pieces] == [75, 150, 225, 300]


def test_feedback_reaches_each_piece(client, name, versions):
    versions(1)
    table = mixed(seed=5)
    with pytest.raises(NotFoundError, match="log is off"):
        client.feedback(name, client.predict(name, table), table["y"])
    client.set_logging(name)
    answer = client.predict(name, table, piece_bytes=4000)
    with pytest.raises(InvalidInputError, match="299 labels for 300 rows"):
        client.feedback(name, answer, table["y"][1:])
    assert client.feedback(name, answer, pl.Series(table["y"])) == 300
    hits = sum(guess == truth for guess, truth in zip(answer.predictions, table["y"], strict=True))
    assert client.performance(name).versions[0]["metrics"]["accuracy"] == pytest.approx(hits / 300)
    assert client.drift(name).rows == 300


def test_a_file_that_is_too_large_is_scored_by_a_job_that_leaves_nothing(client, network, name, versions, tmp_path):
    versions(1)
    file, before = to_csv(mixed(seed=5)), client.datasets()
    client.predict_to(name, file, tmp_path / "direct.csv")
    network.on("/predict", too_large)
    assert client.predict_to(name, file, tmp_path / "scored.parquet").version == 1
    assert pl.read_parquet(tmp_path / "scored.parquet").equals(pl.read_csv(tmp_path / "direct.csv"))
    assert client.datasets() == before
    assert [job.kind for job in client.jobs(model=name)] == ["train"]
