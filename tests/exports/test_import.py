import copy
import json
from functools import cache

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.export.file.portable import read_model, write_model
from ml.export.file.shapes import Origin
from ml.features.gaps import Gaps
from ml.models import profiles
from ml.models.explanations import Explanations
from ml.table.batches.json_batch import BatchDecoder
from tests.exports.models import RECIPES, chain, learned, probes_for
from tests.exports.running import SQLITE_TYPES, in_onnx, in_sqlite, types_of
from tests.support.data import ROOT
from tests.support.exporting import to_dot, to_onnx, to_rules, to_sql
from tests.support.learn import Learned

STORED = {path.stem: path.read_bytes() for path in sorted((ROOT / "tests/stored/format-1").glob("*.json"))}
DROP = object()
NUMBERS = [
    -3,
    -2,
    -1,
    0,
    1,
    2,
    3,
    7,
    0.5,
    -0.5,
    2**31 - 1,
    2**31,
    2**63,
    5e-324,
    1e-300,
    1e99,
    1e200,
    -1.7e308,
    1.7e308,
]
OTHERS = [DROP, None, True, False, "", "a", "\0", "?", "age", "time", "categorical", "binning", [], {}, [0], [[0, 0]]]


@cache
def file_of(name):
    if name.startswith("stored_"):
        return STORED[name.removeprefix("stored_")]
    fitted = learned(name)
    facts = {field: fitted.facts[field] for field in ("algorithm", "params", "class_weights", "importances")}
    return write_model(fitted.model, Origin(**facts))


def read(document):
    return read_model(orjson.dumps(document), 10_000).model


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_comes_back_unchanged(name):
    model, origin, notices = read_model(file_of(name), 10_000)
    assert model.dump() == learned(name).model.dump()
    assert (origin.algorithm, notices) == (learned(name).facts["algorithm"], [])


def test_a_very_deep_tree_comes_back():
    assert read_model(chain().model.dump(), 1).model.dump() == chain().model.dump()


def test_a_plain_stored_file_names_its_algorithm_by_its_shape():
    for name, text in STORED.items():
        _, origin, [warning] = read_model(text, 10_000)
        assert origin.algorithm == {"regression": "cart", "softmax": "logistic"}.get(name, name)
        assert warning["code"] == "origin_unknown"


def changed(name, changes):
    document = json.loads(file_of(name))
    for place, value in changes.items():
        *way, last = (int(step) if step.isdigit() else step for step in place.split("."))
        holder = document
        for step in way:
            holder = holder[step]
        holder[last] = value
    return document


TREE = "fitted.trees.0"
# Its nodes are: a threshold, a leaf, a category, a leaf, a threshold and two leaves.
SMALL = "stored_oblique"


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (SMALL, {f"{TREE}.feature.0": 4}, "feature.0"),
        (SMALL, {f"{TREE}.children.0": 2**31 - 1}, "add up"),
        (
            SMALL,
            {f"{TREE}.feature.0": -1, f"{TREE}.children.0": 0, f"{TREE}.feature.1": 0, f"{TREE}.children.1": 2},
            "cycle",
        ),
        (SMALL, {f"{TREE}.missing_branch.0": 2}, "missing_branch.0"),
        (SMALL, {f"{TREE}.other_branch.2": 2}, "other_branch.2"),
        (SMALL, {f"{TREE}.entry_key.2": 3}, "levels of the node's feature"),
        (SMALL, {f"{TREE}.entry_key": [1, 0, 2]}, "must rise"),
        (SMALL, {f"{TREE}.entry_value.0": 2}, "branches of the node"),
        (SMALL, {f"{TREE}.feature.2": -2}, "numeric in a combination"),
        (SMALL, {f"{TREE}.totals.2": 1e9}, "weight of its branches"),
        (SMALL, {f"{TREE}.totals.2": -1}, "sensible weights"),
        (SMALL, {"tie_order": [0, 2]}, "tie_order"),
        (SMALL, {"classes": [1, "1"]}, "one type"),
        (SMALL, {"features.1.name": "age"}, "differ in name"),
        (SMALL, {"target": "a\0b"}, "NUL"),
        (SMALL, {"format_version": 3}, "newer"),
        ("softmax", {"threshold": 0.5}, "two classes"),
        ("softmax", {"calibration.curves.0.x.0": 1}, "must rise"),
        ("softmax", {"profile.features.2.levels.0": "pink"}, "known levels"),
        ("softmax", {"fitted.memory.quadratics.0.lower_triangle.1": 1e9}, "curve upwards"),
        ("softmax", {"fitted.scales.0": 0}, "scales.0"),
        ("softmax", {"origin.algorithm": "cart", "origin.params": {}}, "kind of model"),
        ("softmax", {"origin.params.multiclass": "ovr"}, "agree"),
        (
            "stored_logistic",
            {
                **{f"features.{index}.levels": [f"{n:05}" for n in range(40_000)] for index in (2, 3)},
                "fitted.interactions": [[2, 3]],
            },
            "must have 1,600,160,007 items",
        ),
    ],
)
def test_a_hostile_file_is_refused_with_the_place(name, changes, words):
    with pytest.raises(InputError, match=words):
        read(changed(name, changes))


def mutate(document, random):
    """Changes one item in place. Going down from the top gives short fields the same chance as long lists."""
    holder = document
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = "fitted" if holder is document and "fitted" in holder and random.random() < 0.6 else random.choice(keys)
        if not (isinstance(old := holder[key], dict | list) and old and random.random() < 0.95):
            break
        holder = old
    near = [*NUMBERS, old + 1, old - 1, -old] if type(old) in (int, float) else OTHERS
    new = random.choice([holder[random.choice(keys)], *OTHERS] if random.random() < 0.2 else near)
    if new is DROP or (type(new) is int and abs(new) > 2**63):
        del holder[key]
    else:
        holder[key] = copy.deepcopy(new)


def use_in_every_way(model):
    fitted, columns = Learned(None, model, []), {name: cells[::12] for name, cells in probes_for(model).items()}
    outputs = fitted.outputs(columns)
    assert np.isfinite(outputs).all()
    assert not model.classes or (np.allclose(outputs.sum(axis=1), 1, atol=1e-4) and outputs.min() >= 0)
    matrix = BatchDecoder(model.inputs).columns(list(columns), list(columns.values()))
    Gaps(model.inputs).settle(matrix)
    explained = Explanations(model).of(matrix, outputs)
    json.dumps([explained.as_json()[:], explained.reasons(3)[:]], allow_nan=False, default=np.ndarray.tolist)
    if model.profile:
        tally = profiles.Tally(model)
        tally.add(matrix, outputs)
        json.dumps(tally.shifts(profiles.Origin(None, None, True)), allow_nan=False)
    if model.predictor.kind == "logistic":
        json.dumps([term.model_dump() for term in fitted.terms], allow_nan=False)
    else:
        json.dumps(fitted.nodes, allow_nan=False)
        assert "y = " in to_rules(model, 0) or model.target != "y"
        assert to_dot(model, 0).endswith("}\n")
    answers = [in_onnx(to_onnx(model), columns, types_of(model))]
    if len(getattr(model.predictor, "trees", ())) <= 1:
        answers.append(in_sqlite(to_sql(model, "sqlite", "data"), columns, types_of(model, SQLITE_TYPES))[1:])
    for predictions, probabilities in answers:
        found = probabilities if model.classes else np.array(predictions)[:, None]
        np.testing.assert_allclose(found, outputs, rtol=1e-9, atol=1e-9)


@settings(max_examples=250)
@given(
    st.sampled_from([*(f"stored_{name}" for name in STORED), "pruned", "oblique", "ovr", "unpenalised"]),
    st.randoms(use_true_random=True),
)
def test_a_mutated_file_is_refused_or_works(name, random):
    document = orjson.loads(file_of(name))
    for _ in range(random.choice([1, 1, 2, 3])):
        mutate(document, random)
    try:
        model = read(document)
    except InputError:
        return
    use_in_every_way(model)
