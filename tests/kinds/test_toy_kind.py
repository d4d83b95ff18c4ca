"""A kind that the product has never heard of, as its users meet it."""

from pathlib import Path

import pytest

from tests.support.data import ROW, mixed, to_csv
from tests.support.server import KEY, problem, run_command


def test_it_takes_under_a_hundred_lines():
    assert len(Path(__file__).with_name("plugged").joinpath("toy_kind.py").read_text().splitlines()) < 100


def test_it_is_trained_shown_and_asked_by_the_commands(plugged, tmp_path):
    data = mixed()
    (tmp_path / "people.csv").write_bytes(to_csv(data))

    def run(line):
        done = run_command(*line.split(), cwd=tmp_path, url=plugged.url, api_key=KEY)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "Two averages." in run("algorithms")
    for shown in (run("train people.csv --target y --algorithm halves --model toy"), run("show toy")):
        assert all(word in shown for word in ("age", "lower", "upper"))
    assert "probability_yes" in run("predict toy people.csv")

    version = plugged.api.fetch("/v1/models/toy/versions/1")
    older = [label == "yes" for age, label in zip(data["age"], data["y"], strict=True) if age > sum(data["age"]) / 300]
    assert (version["kind"], version["views"], version["exports"]) == ("halves", ["sides"], ["json"])
    assert version["upper_share"] == pytest.approx(len(older) / 300)
    answer = plugged.api.predict("toy", [{**ROW, "age": 80}])
    expected = (sum(older) + 2 * data["y"].count("yes") / 300) / (len(older) + 2)
    assert answer["probabilities"][0][answer["classes"].index("yes")] == pytest.approx(expected)


def test_a_setting_that_two_algorithms_share_keeps_each_ones_bounds_and_words(api, name):
    schemas = {item["name"]: item["params"]["properties"] for item in api.fetch("/v1/algorithms")["items"]}
    assert schemas["halves"]["smoothing"]["maximum"] == 5
    shared = api.fetch("/openapi.json")["components"]["schemas"]["Params"]["properties"]["smoothing"]["description"]
    assert all(schemas[owner]["smoothing"]["description"] in shared for owner in ("halves", "cart"))

    dataset = api.upload(mixed())["id"]
    assert api.train(name, dataset, algorithm="cart", params={"smoothing": 9})["params"]["smoothing"] == 9
    for algorithm, value, bound in (
        ("halves", 9, "equal to 5"),
        ("halves", 0, "equal to 1"),
        ("cart", -1, "equal to 0"),
    ):
        refusal = problem(api.submit(name, dataset, algorithm=algorithm, params={"smoothing": value}), 422)
        assert f"For {algorithm}, smoothing" in refusal["detail"]
        assert bound in refusal["detail"]
    tried = api.train(name, dataset, algorithm="auto", params={"smoothing": 9})["leaderboard"]
    assert "halves" not in [entrant["algorithm"] for entrant in tried]
