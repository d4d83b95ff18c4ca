"""Values reach the server unchanged, from every kind of table and by either wire format."""

import io
import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melonserve_client import InvalidInputError
from melonserve_client.arrow import as_arrow
from melonserve_client.tables import as_json, columns_of
from ml.features.schema import Feature, Schema
from ml.table.batches.arrow_batch import decode_stream
from ml.table.batches.json_batch import BatchDecoder
from tests.support.data import as_rows, mixed, to_csv, watermelon
from tests.support.server import KEY, clean_environment


@pytest.fixture(params=["arrow", "json"])
def upload_format(request, monkeypatch):
    """With the extra, and as if it were not installed."""
    if request.param == "json":
        monkeypatch.setitem(sys.modules, "nanoarrow", None)
    return request.param


CELLS = [
    st.floats(allow_nan=False, allow_infinity=False) | st.none(),
    st.integers(-(2**53), 2**53) | st.none(),
    st.text(min_size=1) | st.none(),
]
TABLES = st.integers(0, 9).flatmap(
    lambda rows: st.dictionaries(
        st.text(min_size=1).filter(lambda name: "\0" not in name),
        st.one_of(st.lists(cells, min_size=rows, max_size=rows) for cells in CELLS),
        min_size=1,
        max_size=4,
    )
)


@settings(max_examples=60)
@given(TABLES)
def test_both_formats_hold_the_values(table):
    columns = columns_of(table)
    read = pl.read_ipc_stream(as_arrow(columns))
    assert {s.name: [None if cell != cell or cell == "" else cell for cell in s] for s in read} == table
    assert json.loads(as_json(columns)) == {
        "columns": list(table),
        "data": [*map(list, zip(*table.values(), strict=True))],
    }


@pytest.mark.parametrize(
    "series_of",
    [
        lambda cells: pd.concat([pd.Series(cells[:2], dtype="str"), pd.Series(cells[2:], dtype="str")]),
        lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
        lambda cells: pd.Series(cells, dtype="str").astype("category"),
        lambda cells: pl.Series(cells, dtype=pl.String),
        lambda cells: pl.Series(cells, dtype=pl.Categorical),
    ],
)
@settings(max_examples=30)
@given(cells=st.lists(st.text(max_size=15) | st.none(), max_size=6), start=st.integers(0, 3))
def test_a_frames_own_strings_go_as_they_are(series_of, cells, start):
    [whole] = columns_of({"text": series_of(cells)})
    part, expected = whole.part(start, start + 3), cells[start : start + 3]
    assert json.loads(as_json([part]))["data"] == [[cell] for cell in expected]
    assert pl.read_ipc_stream(as_arrow([part]))["text"].to_list() == [cell or "" for cell in expected]


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i4", ">i4", "<i8", "<u8"])
def test_arrow_holds_whole_numbers_of_every_width(dtype):
    limits = [np.iinfo(dtype).min, 1, np.iinfo(dtype).max]
    assert pl.read_ipc_stream(as_arrow(columns_of({"n": np.array(limits, dtype)})))["n"].to_list() == limits


NOON = datetime(2024, 3, 4, 12)
EXPECTED = {
    "row": [1, 2, 3],
    "code": ["0870", "870", None],
    "exact": [0.1 + 0.2, 5e-324, None],
    "long": ["9007199254740993", "9007199254740995", None],
    "flag": ["true", "false", None],
    "grade": ["3", "1", None],
    "when": ["2024-03-04T12:00:00", "2024-03-05", None],
    "zoned": ["2024-03-04T10:00:00", "2024-03-05T10:00:00", None],
    "took": [90, 0.5, None],
    "price": [1.234, 2.5, None],
}
PYTHON = EXPECTED | {
    "long": [2**53 + 1, 2**53 + 3, None],
    "flag": [True, False, None],
    "grade": [3, 1, None],
    "when": [NOON, datetime(2024, 3, 5), None],
    "zoned": [NOON.replace(day=day, tzinfo=timezone(timedelta(hours=2))).astimezone(UTC) for day in (4, 5)] + [None],
    "took": [timedelta(seconds=90), timedelta(seconds=0.5), None],
    "price": [Decimal("1.234"), Decimal("2.500"), None],
}


def with_pandas():
    frame = pd.DataFrame(PYTHON | {"long": pd.array(PYTHON["long"], "Int64"), "grade": pd.Categorical([3, 1, None])})
    frame["zoned"] = frame["zoned"].dt.tz_convert(timezone(timedelta(hours=2)))
    return frame.astype({"flag": "boolean", "code": "string", "when": "datetime64[ns]"}).set_axis([7, 3, 5])


def with_polars():
    return pl.DataFrame(PYTHON).with_columns(pl.col("grade").cast(pl.String).cast(pl.Categorical))


def with_scalars():
    scalars = {
        "exact": list(np.array([0.1 + 0.2, 5e-324, np.nan])),
        "code": [np.str_("0870"), np.str_("870"), pd.NA],
        "long": [np.int64(2**53 + 1), np.uint64(2**53 + 3), float("nan")],
        "flag": [np.True_, np.False_, None],
        "when": [np.datetime64(NOON, "ns"), date(2024, 3, 5), pd.NaT],
        "took": [np.timedelta64(90, "s"), pd.Timedelta(500, "ms"), np.timedelta64("NaT", "s")],
    }
    return as_rows(PYTHON | scalars)


@pytest.mark.parametrize("make", [with_pandas, with_polars, with_scalars, PYTHON.copy])
def test_an_upload_keeps_every_value(client, make, upload_format):
    declared = {} if make in (with_pandas, with_polars) else {"categorical": ["grade"]}
    dataset = client.upload(make(), **declared)
    assert client.rows(dataset) == as_rows(EXPECTED)
    assert dataset.read_options["format"] == upload_format


@pytest.mark.parametrize(
    ("table", "read", "expected"),
    [
        ({"n": [1.234, -2.5e-7, 1e300]}, {"decimal": ","}, {}),
        ({"n": [1.234, 2.345], "t": ["1,5 €", "2,5 €"]}, {}, {"t": [1.5, 2.5]}),
        ({"n": [1.5, 2.5], "t": ["1.234", "2.345"]}, {"decimal": ","}, {"t": [1234, 2345]}),
        ({"n": [1.0, 2.5]}, {"categorical": ["n"], "decimal": ","}, {"n": ["1", "2.5"]}),
        ({"t": ["é", "漢"], "a\0b": [1, 2]}, {"encoding": "utf-16"}, {}),
    ],
)
def test_reading_options_never_change_a_number(client, upload_format, table, read, expected):
    assert client.rows(client.upload(table, **read)) == as_rows(table | expected)


@pytest.fixture(scope="module")
def model(api):
    table = mixed() | {"code": ["0870", "870", "99"] * 100, "day": [f"2024-03-{1 + n % 28:02}" for n in range(300)]}
    return api.train("client-tables", table, evaluation={"method": "none"})["model"], table


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, as_rows, dict])
@pytest.mark.parametrize(("copies", "wire"), [(1, "json"), (12, "arrow")])
def test_every_kind_of_table_gets_the_answers_of_its_file(api, client, network, model, kind, copies, wire):
    name, table = model
    expected = api.post(f"/v1/models/{name}/predict", content=to_csv(table)).json()
    table = table | {"day": list(map(date.fromisoformat, table["day"])), "notes": [[1, 2]] * 300}
    answer = client.predict(name, kind({column: cells * copies for column, cells in table.items()}))
    assert answer.probabilities == expected["probabilities"] * copies
    assert answer.warnings == []
    assert wire in network.sent("/predict")[0].headers["content-type"]


def test_a_large_batch_of_numbers_is_read_in_place_or_goes_as_json(api, client, network, name, upload_format):
    matrix = np.random.default_rng(0).normal(size=(7000, 2))
    matrix[5, 0] = np.nan
    table = {"strided": matrix[:, 0], "listed": matrix[:, 1].tolist(), "narrow": np.arange(7000, dtype=">i2")}
    client.train(name, table | {"y": matrix[:, 1] > 0}, "y", algorithm="cart", evaluation={"method": "none"})
    assert client.predict(name, table).predictions == (matrix[:, 1] > 0).tolist()
    [request] = network.sent("/predict")
    assert upload_format in request.headers["content-type"]
    if upload_format == "arrow":
        schema = Schema(tuple(Feature(column, "numeric") for column in table))
        read = decode_stream(request.content, BatchDecoder(schema), 3)
        np.testing.assert_array_equal(read, np.column_stack(list(table.values())))


@pytest.mark.parametrize("copies", [1, 12])
@pytest.mark.parametrize(("column", "cell"), [("age", float("inf")), ("age", "1,234"), ("day", "31/04/2024")])
def test_a_bad_value_is_refused_in_a_batch_of_any_size(client, model, copies, column, cell):
    name, table = model
    table = table | {"day": list(map(date.fromisoformat, table["day"]))}
    table = {key: cells * copies for key, cells in table.items()}
    table[column][-1] = cell
    with pytest.raises(InvalidInputError) as refusal:
        client.predict(name, table)
    assert [(fault["row"], fault["column"]) for fault in refusal.value.errors] == [(300 * copies - 1, column)]


def test_files_come_as_paths_bytes_or_streams(client, tmp_path):
    content = watermelon("3.0a")
    (tmp_path / "melons.csv").write_bytes(content)
    forms = (
        tmp_path / "melons.csv",
        str(tmp_path / "melons.csv"),
        content,
        io.BytesIO(content),
        io.StringIO(content.decode()),
    )
    assert len({client.upload(form, name="melons.csv").id for form in forms}) == 1


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        (np.ones((2, 2)), "no column names"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ({"a": [1], "b": [1, 2]}, "one for every row"),
        ({"a": [], "b": np.array([])}, "at least one row"),
        ([{"a": [1]}], "Flatten"),
        ([{"a": "\ud800"}], "valid Unicode"),
    ],
)
def test_what_is_no_table_is_refused_with_a_remedy(client, data, remedy, upload_format):
    with pytest.raises(InvalidInputError, match=remedy):
        client.upload(data)


def test_the_client_and_the_remote_commands_import_nothing_heavy(url):
    script = (
        "import sys; from app.cli.main import cli\n"
        "def loaded(): return {name.partition('.')[0] for name in sys.modules}\n"
        "cli(['train', '--help'], standalone_mode=False); first = loaded() & {'httpx', 'rich'}\n"
        f"cli(['models', '--url', {url!r}], standalone_mode=False)\n"
        "print(first | loaded() & {'numpy', 'pandas', 'polars', 'numba', 'fastapi', 'sqlalchemy'})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=clean_environment(api_key=KEY)
    )
    assert done.stdout.splitlines()[-1] == "set()", done.stderr


def test_kept_columns_come_back_across_pieces(client, model):
    name, table = model
    ids = [f"{row:04}" for row in range(300)]
    answer = client.predict(name, table | {"id": ids}, keep=["id"], piece_bytes=5000)
    assert len(answer.pieces) > 1
    assert list(answer.to_columns().items())[:2] == [("id", ids), ("prediction", answer.predictions)]
