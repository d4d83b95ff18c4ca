"""The quick ways to a matrix take and refuse exactly what the plain ones do."""

from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.features.schema import UNSEEN, Feature, Schema
from ml.table.batches.arrow_batch import decode_stream
from ml.table.batches.file_batch import decode_file
from ml.table.batches.json_batch import BatchDecoder
from ml.table.formats.options import FileOptions, ReadLimits

NUMBERS = Schema([Feature("a", "numeric"), Feature("b[", "numeric")])
MIXED = Schema([Feature("a", "numeric"), Feature("b[", "categorical", ("1", "2.5", "9007199254740993", "x"))])
PLAIN = st.integers(-3, 3) | st.floats(allow_nan=False, allow_infinity=False) | st.floats(-9, 9)
ODD = st.sampled_from(
    [None, True, "1", "x", "", [], [1], [1, 2], [[1]], {}, 2**53 + 1, 2**64, -(2**63) - 1, float("inf")]
)


def outcome(decode, *arguments):
    try:
        return np.nan_to_num(decode(*arguments), nan=-77).tolist()
    except InputError as error:
        return error.code, error.detail, error.faults


@pytest.mark.parametrize("schema", [NUMBERS, MIXED])
@given(
    rows=st.lists(st.tuples(PLAIN, PLAIN) | st.tuples(PLAIN | ODD, PLAIN | ODD), min_size=1, max_size=6),
    names=st.sampled_from([["a", "b["], ["b[", "a"], ["a", "a"]]),
)
def test_cells_by_columns_are_cells_by_pydantic(schema, rows, names):
    decoder = BatchDecoder(schema)
    by_rows = outcome(decoder.listed, names, list(map(list, rows)))
    assert outcome(decoder.columns, names, list(map(list, zip(*rows, strict=True)))) == by_rows


def stream(dtype, **options):
    frame = pl.DataFrame({"B[ ": [1, None, 100] * 3, "other": range(9), "a": [None, 2, 3] * 3}).cast(dtype)
    return pl.concat([frame, frame], rechunk=False).write_ipc_stream(None, **options).getvalue()


def in_place(body, schema=NUMBERS):
    with suppress(InputError):
        return decode_stream(body, BatchDecoder(schema), 100)
    return None


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Int64, pl.Int8, pl.UInt16, pl.UInt64])
def test_arrow_read_in_place_is_arrow_read_by_polars(dtype):
    np.testing.assert_array_equal(
        in_place(stream(dtype)), decode_file(stream(dtype), NUMBERS, FileOptions(), ReadLimits())[0]
    )
    assert (
        in_place(stream(dtype, compression="zstd")) is in_place(stream(pl.String)) is in_place(stream(pl.Date)) is None
    )


def with_texts(texts, kind, skipped=0):
    cells = pa.array(texts, kind)
    table = pa.table({"id": cells, "b[": cells, "a": np.arange(len(texts))}).slice(skipped)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table, max_chunksize=7)
    return sink.getvalue().to_pybytes()


LONG = "a level of over twelve bytes"
LEVELS = Schema([Feature("a", "numeric"), Feature("b[", "categorical", ("1", "2.5", "true", "x", "瓜", LONG))])
SPELLINGS = st.sampled_from([None, "", "?", "NA", " x ", "X", "1.0", "01", "2,5", "TRUE", "瓜", LONG, f"{LONG}!"])
TEXT_TYPES = [pa.string(), pa.large_string(), pa.string_view()]


@pytest.mark.parametrize("kind", TEXT_TYPES, ids=str)
@given(texts=st.lists(SPELLINGS | st.text(max_size=20), min_size=3, max_size=20), skipped=st.integers(0, 2))
def test_texts_read_in_place_get_the_codes_of_the_usual_reader(kind, texts, skipped):
    body = with_texts(texts, kind, skipped)
    np.testing.assert_array_equal(in_place(body, LEVELS), decode_file(body, LEVELS, FileOptions(), ReadLimits())[0])


@pytest.mark.parametrize("kind", TEXT_TYPES, ids=str)
@given(damage=st.dictionaries(st.integers(0, 2000), st.integers(0, 255), min_size=1, max_size=8))
def test_a_damaged_arrow_stream_is_read_within_its_bounds_or_left(kind, damage):
    body = with_texts(["x", None, LONG] * 3, kind)
    matrix = in_place(bytes(damage.get(place, byte) for place, byte in enumerate(body)), LEVELS)
    assert matrix is None or (matrix.shape[1] == 2 and len(matrix) <= len(body))


def test_a_narrow_float_finds_its_level_in_a_file_and_in_a_tensor():
    schema, values = Schema([Feature("c", "categorical", ("0.1", "2"))]), np.array([2, 0.1, np.nan, 0.3], np.float32)
    body = pl.DataFrame({"c": values}).write_ipc_stream(None).getvalue()
    for matrix in (decode_file(body, schema, FileOptions(), ReadLimits())[0], BatchDecoder(schema).flat(["c"], values)):
        np.testing.assert_array_equal(matrix.ravel(), [1, 0, np.nan, UNSEEN])
