"""A rule that has one form for a cell and another for a column gives the same answer in both."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.prediction.native import Native
from app.prediction.reading import read
from app.prediction.schemas import PredictOptions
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


def in_each_format(cells, feature):
    """The last cell's value from JSON, CSV and Arrow, or the code and the row of its refusal."""
    table = {feature.name: cells, "k": ["k"] * len(cells)}
    bodies = {
        b"application/json": json.dumps({"rows": [{feature.name: cell} for cell in cells]}).encode(),
        b"text/csv": to_csv(table, "\t"),
        b"arrow": pl.DataFrame(table).write_ipc_stream(None).getvalue(),
    }

    def outcome(label, body):
        exchange = Native(PredictOptions(), {b"content-type": label}, ReadLimits())
        try:
            return repr(float(read(exchange, body, BatchDecoder(Schema([feature])), [])[-1, 0]))
        except InputError as error:
            return error.code, error.faults[0]["row"]

    return [outcome(*sent) for sent in bodies.items()]


FEATURES = {
    "number": Feature("v", "numeric", missing_markers=("-999",), currency="$"),
    "date": Feature("v", "datetime", spelling="dmy"),
    "clock": Feature("v", "datetime", spelling="time"),
    "category": Feature("v", "categorical", ("1", "1.10", "NA", "true")),
}
FRAGMENTS = [*"0123", *".,-+e :/T$€%(", "03", "12", "234", "2024", "-999", "Mar", "NA", "TRUE", "?", "Z", "１"]
WHOLE_CELLS = ["03/04/2024", "2018-03", "20240331", "1,234.5", "14:30", "2:30 pm", "1.10", "inf", "(12)", *EDGES]


@pytest.mark.parametrize("kind", FEATURES)
@settings(max_examples=100)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=5).map("".join) | st.sampled_from(WHOLE_CELLS))
def test_any_cell_gets_the_same_value_or_refusal_in_json_csv_and_arrow(kind, cell):
    in_json, in_csv, in_arrow = in_each_format([cell], FEATURES[kind])
    assert in_json == in_csv == in_arrow


@pytest.mark.parametrize("beside", [[], ["2020-01-01"]])
@pytest.mark.parametrize(("text", "meant"), EDGES.items())
def test_a_rare_time_is_the_same_in_each_format(text, meant, beside):
    days = utc_microseconds(meant) / MICROSECONDS_A_DAY
    assert in_each_format([*beside, text], Feature("at", "datetime")) == [repr(days)] * 3


@pytest.mark.parametrize(
    "text",
    ["20240230", "2024-03-31T10.5", "2024-03-31+02:00", "2024-03-31T10:00+25:00", "2024-03-31T10:00:61", "2024-0331"],
)
def test_what_is_no_time_is_refused_in_each(text):
    assert in_each_format([text], Feature("at", "datetime")) == [("invalid_rows", 0)] * 3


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
