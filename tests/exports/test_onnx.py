import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from ml.base.messages import InputError
from tests.exports.models import PAIRS, RECIPES, assert_same_answers, chain, learned, probes, probes_for
from tests.exports.running import in_onnx, onnxruntime_version, types_of
from tests.support.exporting import to_onnx
from tests.support.learn import learn, unpruned
from tests.support.programs import uv


def run(model, columns):
    return in_onnx(to_onnx(model), columns, types_of(model))


@pytest.mark.parametrize("name", RECIPES)
def test_onnxruntime_gives_the_services_answers(name):
    fitted, columns = learned(name), probes(name)
    exact = fitted.model.predictor.kind == "trees" and not fitted.model.calibrator
    for rows in (slice(None), slice(1), slice(1, 2)):
        batch = {feature: cells[rows] for feature, cells in columns.items()}
        assert_same_answers(fitted, batch, *run(fitted.model, batch), tolerance=0 if exact else 1e-12)
    assert run(fitted.model, {feature: [] for feature in columns})[0] == []


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="these releases have no wheel for this Python")
@pytest.mark.parametrize("release", ["1.21.0", "1.23.2"])
def test_old_onnxruntimes_give_the_services_answers(release, tmp_path, monkeypatch):
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path, f"onnxruntime=={release}")
    monkeypatch.syspath_prepend(tmp_path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as old:
        assert old.submit(onnxruntime_version).result() == release
        for name in RECIPES:
            fitted, columns = learned(name), probes(name)
            answers = old.submit(in_onnx, to_onnx(fitted.model), columns, types_of(fitted.model)).result()
            assert_same_answers(fitted, columns, *answers)


def test_close_values_are_separated():
    for index, pair in enumerate(PAIRS):
        assert run(learned(f"pair_{index}").model, {"x": pair})[0] == [0, 1]


def test_a_very_deep_tree():
    rows = [*range(0, 5000, 137), 4999]
    assert run(chain().model, {"x": rows})[0] == [row % 2 for row in rows]


def test_a_forest_with_thousands_of_different_splits_of_a_category():
    random = np.random.default_rng(0)
    data = {"shop": [f"s{n}" for n in random.integers(0, 300, 900)], "y": random.random(900)}
    forest = learn(data, "forest", params={"trees": 30})
    columns = {name: cells[:200] for name, cells in probes_for(forest.model).items()}
    assert b"TreeEnsemble" not in to_onnx(forest.model)
    assert_same_answers(forest, columns, *run(forest.model, columns), tolerance=0)


def test_usual_spellings_of_a_level_and_names_like_the_graphs_own():
    data = {"_0": ["1", "true", "Köln", "other"], "y": ["a", "b", "c", "d"]}
    fitted = unpruned(data, "id3", features=["_0"])
    assert run(fitted.model, {"_0": ["1.0", "True", "Ko\u0308ln"]})[0] == ["a", "b", "c"]


def test_a_feature_with_an_outputs_name_is_refused():
    with pytest.raises(InputError, match="name of an ONNX output"):
        to_onnx(unpruned({"predictions": [1.5, 2.5], "y": [0, 1]}).model)
