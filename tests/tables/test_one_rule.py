"""A rule that has one form for a cell and another for a column gives the same answer in both."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.features.schema import Feature, Schema
from ml.table.batches.file_batch import decode_file
from ml.table.batches.json_batch import BatchDecoder
from ml.table.cells.blocks import chunk_of
from ml.table.cells.level_columns import tidy_levels
from ml.table.cells.levels import SPACES, tidy_level
from ml.table.cells.number_columns import beyond_doubt, plain_numbers
from ml.table.cells.numbers import number_beyond_doubt, parse_number
from ml.table.cells.time_columns import parse_times
from ml.table.cells.times import ISO_MOMENT, MICROSECONDS_A_DAY, parse_iso
from ml.table.cells.values import numbers_of
from ml.table.formats.options import FileOptions, ReadLimits
from tests.support.data import to_csv
from tests.support.files import values
from tests.support.times import EDGES, iso_times, utc_microseconds

NUMBERS = st.text("0123456789.+-eE_ ", max_size=7) | st.floats().map(repr) | st.sampled_from(["?", "NA", "1.234", "１"])
LEVELS = st.lists(st.sampled_from([*SPACES, "\0", "TRUE", "False", "FALſE", "e", "\u0301", "\u212b"]), max_size=4)


@given(st.lists(NUMBERS, min_size=1))
def test_numbers(cells):
    column, numbers = pl.Series(cells), list(map(parse_number, cells))
    assert plain_numbers(column).to_list() == numbers
    assert beyond_doubt(column).to_list() == list(map(number_beyond_doubt, cells))
    found = numbers_of(chunk_of(column), None).values.tolist()
    assert all(value == number for value, number in zip(found, numbers, strict=True) if number is not None)


@given(st.lists(LEVELS.map("".join), min_size=1))
def test_levels(cells):
    assert tidy_levels(pl.Series(cells)).to_list() == list(map(tidy_level, cells))


@pytest.mark.parametrize("spelling", [None, "mdy", "ymd", "time"])
@settings(max_examples=15)
@given(data=st.data())
def test_times(spelling, data):
    cells, counts = zip(*data.draw(st.lists(iso_times(spelling == "time"), min_size=1)), strict=True)
    days = [float(count) / MICROSECONDS_A_DAY for count in counts]
    assert [parse_iso(cell, spelling == "time") for cell in cells] == days
    assert parse_times(pl.Series(cells), spelling).to_list() == days


@settings(max_examples=20)
@given(st.lists(st.from_regex(ISO_MOMENT, fullmatch=True).map(str.strip), min_size=1))
@example(["0000-03-01", "2023-02-29", "2023-W53", "2024-03-31T24:01"])
def test_whatever_has_the_shape_of_a_time(cells):
    assert parse_times(pl.Series(cells), None).to_list() == [parse_iso(cell, False) for cell in cells]


def in_json_and_csv(cells, spelling=None):
    """The last cell's value from each, or None where it is refused."""
    schema = Schema([Feature("at", "datetime", spelling=spelling)])

    def last(decode):
        try:
            return decode()[-1, 0]
        except InputError:
            return None

    return [
        last(lambda: BatchDecoder(schema).decode(json.dumps({"rows": [{"at": cell} for cell in cells]}).encode())),
        last(lambda: decode_file(to_csv({"at": cells, "k": cells}), schema, FileOptions(), ReadLimits())[0]),
    ]


@pytest.mark.parametrize("beside", [[], ["2020-01-01"]])
@pytest.mark.parametrize(("text", "meant"), EDGES.items())
def test_a_rare_time_is_the_same_in_json_and_csv(text, meant, beside):
    days = utc_microseconds(meant) / MICROSECONDS_A_DAY
    assert in_json_and_csv([*beside, text]) == [days, days]


@pytest.mark.parametrize(
    "text",
    ["20240230", "2024-03-31T10.5", "2024-03-31+02:00", "2024-03-31T10:00+25:00", "2024-03-31T10:00:61", "2024-0331"],
)
def test_what_is_no_time_is_refused_in_both(text):
    assert in_json_and_csv([text]) == [None, None]


def test_a_type_is_not_inferred_from_what_only_resembles_iso_8601():
    table = {"shift": ["10:00-12:00", "12:00-14:00"], "number": [20240331, 20240401]}
    assert values(table) == table
    hours = {"at": ["2024-03-31T10", "2024-03-31T11", "20240331"]}
    assert values(hours) == {"at": ["2024-03-31T10:00:00", "2024-03-31T11:00:00", "2024-03-31"]}


def test_a_narrow_float_finds_a_level_that_was_learned_from_narrow_floats():
    narrow = np.array([0.1], np.float32)
    schema = Schema([Feature("c", "categorical", (repr(float(narrow[0])),))])
    body = pl.DataFrame({"c": narrow}).write_ipc_stream(None).getvalue()
    assert decode_file(body, schema, FileOptions(), ReadLimits())[0].tolist() == [[0]]
    assert BatchDecoder(schema).flat(["c"], narrow).tolist() == [[0]]
