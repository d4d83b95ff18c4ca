"""What a worker holds: the budget of its requests, its models, and answers in pieces."""

import gc
import json
import tracemalloc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.registry.loading import Loaded
from app.web.budget import FREE_BYTES, Budget, Share
from ml.base.json_pieces import LazyList, dump_large_json, json_pieces
from ml.models.model import Model
from tests.support.data import ROOT

STORED = ROOT / "tests/stored"
CAPACITY = 40 * FREE_BYTES

documents = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e300, 1e300) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=60,
)


@given(documents)
def test_json_in_pieces_is_the_document(document):
    assert json.loads(dump_large_json(document)) == document


def test_no_piece_of_long_json_is_long():
    numbers = np.random.default_rng(0).random((100_000, 3))
    lazy = LazyList(len(numbers), lambda rows: numbers[rows].tolist())
    pieces = list(json_pieces({"outputs": [{"data": numbers}, {"data": lazy}], "none": numbers[:0]}))
    assert max(map(len, pieces)) < 300_000
    assert json.loads(b"".join(pieces)) == {"outputs": [{"data": numbers.tolist()}] * 2, "none": []}


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2 * CAPACITY) | st.integers(0, CAPACITY // 4))))
def test_all_requests_but_one_fit_the_budget_and_one_can_always_grow(wishes):
    budget = Budget(CAPACITY, 1)
    shares = [Share(budget) for _ in range(6)]
    for place, size in wishes:
        before = shares[place].size
        assert shares[place].try_resize(size) or size > max(before, FREE_BYTES)
        assert sum(sorted(share.size for share in shares)[:-1]) <= CAPACITY + len(shares) * FREE_BYTES
    assert any(share.try_resize(100 * CAPACITY) for share in shares)
    assert all(share.try_resize(0) for share in shares)
    assert all(share.try_resize(CAPACITY // 8) for share in shares)


@pytest.mark.parametrize("file", sorted(STORED.glob("format-1/*.json")), ids=lambda file: file.stem)
def test_a_model_that_has_answered_is_freed_without_the_collector(file):
    loaded = Loaded("model", 1, Model.load(file.read_bytes()))
    names = list(reversed(loaded.model.inputs.names))
    matrix = loaded.decoder.listed(names, [[None] * len(names)] * 100)
    loaded.explanations.of(matrix, loaded.model.outputs(matrix)).as_json()[:]
    schema = weakref.ref(loaded.model.inputs)
    gc.disable()
    try:
        del loaded
        assert schema() is None
    finally:
        gc.enable()


def test_a_models_size_is_the_memory_that_it_holds():
    stored = json.loads((STORED / "format-1/forest.json").read_text())
    stored["fitted"]["trees"] *= 20
    category = next(feature for feature in stored["features"] if feature["levels"])
    category["levels"] += [f"~ level {number}" for number in range(10_000)]
    text = json.dumps(stored)
    Loaded("warm", 1, Model.load(text))
    tracemalloc.start()
    loaded = Loaded("model", 1, Model.load(text))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert loaded.size == pytest.approx(held, rel=0.15)
