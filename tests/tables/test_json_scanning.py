"""The scanner of regular JSON gives what the parser gives, or leaves the body to it."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.prediction.native import Native
from ml.features.schema import Feature, Schema
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.json_bulk import arrays_under, scan_json
from tests.support.batches import PROTOCOLS, both_ways

A = Feature("a", "numeric")
SECOND_FEATURES = [
    Feature("b[", "numeric"),
    Feature("b[", "categorical", ("1", "2.5", "9007199254740993", "true", 'x"', "瓜")),
    Feature("b[", "datetime"),
    Feature("b[", "text"),
]
DECODERS = [BatchDecoder(Schema([A, feature])) for feature in SECOND_FEATURES]
NUMBERS = st.none() | st.integers(-3, 3) | st.floats(-9, 9) | st.floats(allow_nan=False, allow_infinity=False)
WORDS = st.sampled_from([True, "1", 'x"', "瓜", "", "\\", "],", "2024-03-31", 20240331, 1711843200000, 2**53 + 1])
ODD = st.sampled_from([[], [1], [[1]], {}, {"data": [1]}, 2**64, -(2**63) - 1, float("inf"), float("nan"), "\ud800"])


@pytest.mark.parametrize("form", PROTOCOLS)
@settings(max_examples=80)
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS | WORDS), min_size=1, max_size=5),
    odd=st.just([]) | st.lists(st.tuples(NUMBERS | WORDS | ODD, NUMBERS | ODD), max_size=1),
    names=st.sampled_from([("a", "b["), ("B[", "a")]),
    indent=st.sampled_from([None, 0, "\t"]),
)
def test_what_is_scanned_is_what_is_parsed(form, rows, odd, names, indent):
    protocol, document_of = PROTOCOLS[form]
    table = dict(zip(names, zip(*rows, *odd, strict=True), strict=True))
    body = json.dumps(document_of(table), indent=indent).encode()
    for decoder in DECODERS:
        scanned, parsed = both_ways(protocol, body, decoder, "b[")
        assert scanned in (None, parsed)


@pytest.mark.parametrize("form", PROTOCOLS)
def test_every_protocol_has_its_regular_rows_scanned(form):
    protocol, document_of = PROTOCOLS[form]
    body = json.dumps(document_of({"a": [-0.25, None, 1e-7], "b[": [3, 2.5, 0]})).encode()
    assert both_ways(protocol, body, DECODERS[0])[0] == ([[-0.25, 3], [None, 2.5], [1e-7, 0]], None)


def test_words_are_scanned_beside_numbers_and_gaps():
    body = json.dumps({"rows": [{"a": 1, "b[": cell} for cell in ('x"', 2.5, None, True, "瓜", 'x"')]}).encode()
    matrix, _ = both_ways(Native, body, DECODERS[1])[0]
    assert [code for _, code in matrix] == [4, 1, None, 3, 5, 4]


@pytest.mark.parametrize(
    "rows",
    [
        b'[{"a":1,"b[":2},{"b[":1,"a":2}]',
        b'[{"a":1,"b[":2,"a":3}]',
        b'[{"a":1,"b[":2},{"a":1}]',
        b'[{"a":1,"b[":2},]',
        b'[{"a":01,"b[":2}]',
        b'[{"a":1.,"b[":2}]',
        b'[{"a":1 2,"b[":2}]',
        b'[{"a":nullx,"b[":2}]',
        b'[{"a":1,"b[":2,"c":"\xff"}]',
        b'[{"a":1,"b[":2,"c":"\xc3"}]',
        b'[{"a":1,"b[":2,"c":tru}]',
        b'[{"a":1,"b[":2,"c":"',
        b'[{"a":1,"b[":2}],"rows":[{"a":1,"b[":2}]',
    ],
)
def test_irregular_or_faulty_rows_are_left_to_the_parser(rows):
    assert both_ways(Native, b'{"rows":%b}' % rows, DECODERS[0])[0] is None


def test_numbers_are_those_that_python_reads():
    chance = np.random.default_rng(0)
    numbers = chance.normal(size=50_000) * 10.0 ** chance.integers(-8, 15, 50_000)
    texts = [*map(repr, numbers.tolist()), *(f"{number:.{place % 21}f}" for place, number in enumerate(numbers))]
    scanned = scan_json(f'{{"data": [{",".join(texts)}]}}'.encode(), arrays_under("data"))["data"]
    assert scanned.tolist() == list(map(float, texts))
