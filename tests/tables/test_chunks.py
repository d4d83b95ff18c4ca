"""Cells that are held by type give back their very text, and mean what the rules for text say."""

import csv
import io
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ml.base.wide_reads import padded
from ml.table.cells.blocks import block_of_chunks, chunk_of
from ml.table.cells.chunks import join
from ml.table.cells.forms import SPELT
from ml.table.cells.times import parse_iso
from ml.table.formats import raw
from ml.table.formats.splitting import IRREGULAR, split_rows
from ml.table.inference import level_profiles, sorting
from ml.table.storage import draft
from ml.table.storage.packing import pack, unpack
from tests.support.files import values
from tests.support.learn import read

DECIMALS = st.builds(
    lambda sign, digits, places: (
        sign + (f"{digits:0{places + 1}}"[:-places] + "." + f"{digits:0{places}}"[-places:] if places else str(digits))
    ),
    st.sampled_from(["", "-"]),
    st.integers(1, 999) | st.integers(2**53, 10**18 - 1),
    st.integers(0, 20),
)
TIMES = st.builds(
    lambda moment, mark, length, zone: (moment.isoformat(mark, "microseconds") + "000")[:length] + zone * (length > 10),
    st.datetimes(datetime(1000, 1, 1)),
    st.sampled_from(" T"),
    st.sampled_from([10, 19, *range(21, 30)]),
    st.sampled_from(["", "Z", "+00:00"]),
)
NEAR_MISSES = ["-0", "-0.0", "01", "1.", ".5", "+1", "1e5", "1.2.3", "2023-02-29", "2024-01-01 24:00:00", "9" * 19]
CELLS = st.lists(DECIMALS | TIMES | st.sampled_from(NEAR_MISSES) | st.text(min_size=1) | st.none(), min_size=1)


@given(st.lists(CELLS, min_size=1, max_size=3))
def test_stored_cells_are_those_that_were_written(pieces):
    stored = [
        unpack(*pack(block_of_chunks([chunk_of(pl.Series(cells, dtype=pl.String))])), len(cells)) for cells in pieces
    ]
    assert join(stored).written().to_list() == [cell for cells in pieces for cell in cells]


@given(st.lists(DECIMALS, min_size=1))
@example(["9007199254740993", "0.30000000000000004", "4503599627370497.5", "0.99999999999999994"])
def test_a_decimal_is_the_nearest_float(cells):
    assert chunk_of(pl.Series(cells)).numbers().tolist() == list(map(float, cells))


@given(st.lists(TIMES, min_size=1))
def test_a_time_is_the_one_that_json_gives(cells):
    assert chunk_of(pl.Series(cells)).days().tolist() == [parse_iso(cell, False) for cell in cells]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_a_typed_time_is_held_as_its_text_would_be(unit, zone):
    cells = pl.Series([1_700_000_000_123, None, -5]).cast(pl.Datetime("ms", zone)).dt.cast_time_unit(unit)
    assert chunk_of(cells).written().to_list() == cells.cast(pl.String).to_list()
    assert (SPELT in chunk_of(cells).forms) == (zone == "Asia/Kolkata")


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*'",, \n', "\r\n", "a", "é", "x" * 40]), max_size=14), st.integers(1, 3))
def test_the_kernel_splits_as_pythons_csv_does_or_leaves_the_text_to_it(pieces, width):
    written = "".join(pieces) + "\n"
    text = padded(bytearray(written.encode()))
    starts, ends = np.empty((2, 20, width), np.int32)
    if (rows := split_rows(text, ord(","), starts, ends)) != IRREGULAR:
        found = [
            [text[start:end].tobytes().decode().lstrip(" ") for start, end in zip(*row, strict=True)]
            for row in zip(starts[:rows], ends[:rows], strict=True)
        ]
        expected = csv.reader(io.StringIO(written, newline=""), skipinitialspace=True, strict=True)
        assert found == [[cell.lstrip(" ") for cell in row or [""]] for row in expected]


def long_table():
    random, rows = np.random.default_rng(0), 6000
    return {
        "price": random.lognormal(size=rows).round(2),
        "float": random.normal(size=rows),
        "rising": np.arange(rows) * 3 + random.integers(0, 9, rows),
        "finer_later": [*random.integers(0, 5, rows - 1).tolist(), 0.125],
        "wild_later": [*random.integers(0, 50, rows - 2).tolist(), 1e12, 3],
        "level": [f"level {number}" for number in random.zipf(1.3, rows) % 900],
        "case": [*["north", "south"] * (rows // 2 - 1), "North", None],
        "id": [f"K{number}" for number in random.permutation(rows)],
    }


def test_a_table_in_many_batches_has_the_profile_that_numpy_gives(monkeypatch):
    table = long_table()
    whole = read(table)[0]
    for module, name in [(raw, "_CELLS_IN_A_BLOCK"), (raw, "_ROWS_OF_A_WIDE_BLOCK"), (draft, "_BATCH_ROWS")]:
        monkeypatch.setattr(module, name, 700)
    monkeypatch.setattr(sorting, "_AT_ONCE", 500)
    monkeypatch.setattr(sorting, "_LONGEST_RUN", 900)
    monkeypatch.setattr(level_profiles, "_LEVELS_HELD", 3)
    batched = read(table)[0]
    assert len(batched.parts.column(0)) > 3
    assert batched.notices == whole.notices != []
    for profile, of_whole in zip(batched.columns, whole.columns, strict=True):
        assert profile.model_dump(exclude={"mean"}) == of_whole.model_dump(exclude={"mean"})
        cells = [cell for cell in table[profile.name] if cell is not None]
        assert profile.distinct == len(set(cells))
        if profile.type == "numeric":
            assert profile.mean == pytest.approx(np.mean(cells))
            assert list(profile.quantiles.values()) == pytest.approx(np.quantile(cells, [0.05, 0.25, 0.5, 0.75, 0.95]))
            assert profile.histogram.counts == np.histogram(cells, profile.histogram.edges)[0].tolist()
    assert values(table) == {name: list(cells) for name, cells in table.items()}


def test_a_value_on_an_edge_is_counted_above_it():
    [profile] = read({"n": list(range(41))})[0].columns
    assert (profile.histogram.edges, profile.histogram.counts) == (list(range(0, 41, 2)), [2] * 19 + [3])
