"""What is particular to workbooks, zips, statistics packages, pandas's JSON, and the types of Arrow."""

import io
import uuid
import zipfile
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from ml.features.schema import Feature, Schema
from ml.table.batches.file_batch import decode_file
from ml.table.formats.options import FileOptions, ReadLimits
from tests.support.data import to_csv
from tests.support.files import by_statistics, ods, refusal, values, warned, xls, zipped
from tests.support.learn import read

TABLE = {"x": [1.5, 2.5, 4.0], "kind": ["a", "b", "a"]}
MERGED = [["Report", None], ["region", "n"], ["North", 1], [None, 2], [None, 3], ["South", 4], [None, 5]]
AREAS = [(0, 0, 0, 1), (2, 0, 4, 0)]


def xlsx(rows, merged=(), number_format="General"):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for area in merged:
            sheet.merge_range(*area, "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row, book.add_format({"num_format": number_format}))
    return buffer.getvalue()


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_a_merged_cell_has_its_value_in_each_row(save):
    assert values(save(MERGED, AREAS)) == {"region": ["North"] * 3 + ["South", None], "n": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("number_format", ["[h]:mm", "h:mm"])
def test_a_duration_is_a_number_of_seconds(number_format):
    assert values(xlsx([["took"], [0.25], [1.25]], number_format=number_format)) == {"took": [6 * 3600, 30 * 3600]}
    assert values(ods([["took"], [timedelta(hours=6)], [timedelta(hours=30)]])) == {"took": [6 * 3600, 30 * 3600]}
    # Whatever the other rows hold, a model gets what it was trained on.
    short = xlsx([["took"], [0.25]], number_format=number_format)
    for feature, value in [
        (Feature("took", "numeric"), 6 * 3600),
        (Feature("took", "datetime", spelling="time"), 0.25),
    ]:
        assert decode_file(short, Schema([feature]), FileOptions(), ReadLimits()).matrix.tolist() == [[value]]


def test_an_ods_cell_that_stands_for_billions_is_refused():
    with zipfile.ZipFile(io.BytesIO(ods([["a"], [1]]))) as book:
        files = {name: book.read(name) for name in book.namelist()}
    files["content.xml"] = (
        files["content.xml"]
        .replace(b"<table:table-row", b'<table:table-row table:number-rows-repeated="900000"')
        .replace(b"<table:table-cell", b'<table:table-cell table:number-columns-repeated="9000"')
    )
    assert refusal(zipped(files)).code == "body_too_large"


def test_a_zip_must_hold_one_table():
    table = to_csv(TABLE)
    assert (
        values(zipped({"data/": b"", "data/t.csv": table, "__MACOSX/data/._t.csv": b"\0", ".DS_Store": b"\0"})) == TABLE
    )
    assert values(zipped({"t.xlsx": xlsx([["a"], [1]])})) == {"a": [1]}
    assert "'one.csv', 'two.csv'" in refusal(zipped({"one.csv": table, "two.csv": table})).detail
    assert "another zip" in refusal(zipped({"inner.zip": zipped({"t.csv": table})})).detail
    assert "deflate" in refusal(zipped({"t.csv": table}, zipfile.ZIP_BZIP2)).detail


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_are_the_categories(write):
    table = {"sex": [1.0, 2.0, None, 1.0], "age": [31.0, 45.0, 99.0, 52.0], "day": [date(2024, 3, 31)] * 4}
    labels = {"sex": {1: "female", 2: "male"}, "age": {99: "refused"}}
    data = by_statistics(write, table, variable_value_labels=labels)
    assert values(data) == {"sex": ["female", "male", None, "female"], "age": table["age"], "day": ["2024-03-31"] * 4}
    assert warned(data) == ["labelled_numbers"]
    assert values(data, missing=["age:99"])["age"][2] is None
    assert values(data, categorical=["age"], numeric=["sex"])["age"] == ["31", "45", "refused", "52"]
    # Alone, the row would look like one of categories.
    alone = by_statistics(write, {"age": [99.0]}, variable_value_labels={"age": labels["age"]})
    assert decode_file(alone, Schema([Feature("age", "numeric")]), FileOptions(), ReadLimits()).matrix.tolist() == [
        [99]
    ]


@pytest.mark.parametrize(
    "index", [None, [7, 3, 5], pd.date_range("2024-01-01", periods=3)], ids=["none", "ids", "days"]
)
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_every_orient_of_pandas(orient, index):
    data = pd.DataFrame(TABLE, index).to_json(orient=orient, date_format="iso").encode()
    assert (values(data), warned(data)) == (TABLE, [])


def test_json_that_does_not_say_what_its_names_are():
    assert values(pd.DataFrame(TABLE).to_json(orient="values").encode()) == {
        "column_1": TABLE["x"],
        "column_2": TABLE["kind"],
    }
    by_name = pd.DataFrame(TABLE, ["Ann", "Bob", "Cy"]).to_json(orient="index").encode()
    assert warned(by_name, categorical=[])[0] == "json_orient"
    assert values(by_name, orient="index") == TABLE
    graded = pd.DataFrame({"grade": pd.Categorical([10, 20])}).to_json(orient="table").encode()
    assert values(graded) == {"grade": ["10", "20"]}
    assert values(b'{"data": {"0": 1, "1": 2}, "rows": {"0": 3, "1": 4}}') == {"data": [1, 2], "rows": [3, 4]}


def saved(table, form, **options):
    sink = io.BytesIO()
    if form == "parquet":
        pq.write_table(table, sink, **options)
    else:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table, max_chunksize=1)
    return sink.getvalue()


INDIA, KEY = timezone(timedelta(hours=5, minutes=30)), uuid.UUID(int=2**127)
READABLE = {
    "half": (pa.array(np.array([0.5, 2], np.float16)), [0.5, 2]),
    "wide_decimal": (pa.array([Decimal("1.50"), None], pa.decimal256(50, 2)), [1.5, None]),
    "small_decimal": (pa.array([Decimal("1.5"), None], pa.decimal32(5, 1)), [1.5, None]),
    "unsigned": (pa.array([2**64 - 1, 1], pa.uint64()), [str(2**64 - 1), "1"]),
    "bytes": (pa.array([b"caf\xc3\xa9", None]), ["café", None]),
    "fixed": (pa.array([b"ab", b"cd"], pa.binary(2)), ["ab", "cd"]),
    "view": (pa.array(["a" * 20, "b"], pa.string_view()), ["a" * 20, "b"]),
    "uuid": (pa.array([KEY.bytes, None], pa.uuid()), [str(KEY), None]),
    "nothing": (pa.nulls(2), [None, None]),
    "grade": (pa.array([10, 20]).dictionary_encode(), ["10", "20"]),
    "half_hour": (pa.array([datetime(2024, 1, 1, 6, tzinfo=INDIA)] * 2), ["2024-01-01T00:30:00"] * 2),
    "seconds": (pa.array([86_400, None], pa.timestamp("s")), ["1970-01-02", None]),
    "long_date": (pa.array([date(2024, 3, 31), date(9999, 12, 31)], pa.date64()), ["2024-03-31", "9999-12-31"]),
    "clock": (pa.array([time(6, 30), None], pa.time32("s")), ["06:30:00", None]),
    "took": (pa.array([timedelta(hours=30), None], pa.duration("ms")), [108_000, None]),
}
UNREADABLE = {
    "list<": pa.array([[1], []]),
    "struct<": pa.array([{"a": "x"}, None]),
    "map<": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    "not UTF-8": pa.array([b"ok", b"\xff"]),
    "beyond the years": pa.array([0, 2**31 - 1], pa.date32()),
}
ONLY_IN_ARROW = {
    "union": pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]),
    "interval": pa.array([pa.MonthDayNano([1, 2, 3])] * 2),
    "run_end": pa.RunEndEncodedArray.from_arrays([2], [1]),
}


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_every_type_is_read_or_named_with_its_column(form):
    unreadable = UNREADABLE | (ONLY_IN_ARROW if form == "arrow" else {})
    columns = {f"odd {words}": array for words, array in unreadable.items()}
    data = saved(pa.table(columns | {name: array for name, (array, _) in READABLE.items()}), form)
    assert values(data) == {name: meant for name, (_, meant) in READABLE.items()}
    left_out = [found for found in read(data)[0].notices if found["code"] == "unreadable_column"]
    assert [found["column"] for found in left_out] == list(columns)
    assert all(found["message"].count(words) >= 2 for found, words in zip(left_out, unreadable, strict=True))
    assert read(data)[1]["half_hour"].zone.name == "+05:30"


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D", "h", "min"])
def test_a_period_is_its_first_moment(frequency):
    periods = pd.period_range("2023-11-15", periods=3, freq=frequency)
    found = values(pd.DataFrame({"at": periods}).to_parquet())["at"]
    assert list(pd.to_datetime(found, format="ISO8601")) == list(periods.start_time)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "brotli", "data_page_version": "2.0"},
        {"use_dictionary": False, "column_encoding": {"kind": "DELTA_BYTE_ARRAY", "x": "BYTE_STREAM_SPLIT"}},
        {"use_deprecated_int96_timestamps": True, "store_schema": False, "row_group_size": 1},
    ],
    ids=["brotli", "encodings", "old"],
)
def test_however_a_parquet_file_was_written(options):
    table = pa.table(TABLE | {"until": [datetime(9999, 12, 31)] * 3})
    assert values(saved(table, "parquet", **options)) == TABLE | {"until": ["9999-12-31"] * 3}
