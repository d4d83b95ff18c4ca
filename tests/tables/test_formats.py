import gzip
import io
from datetime import datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from tests.support.data import mixed
from tests.support.files import FORMS, refusal, rows_of, values, warned, workbook, written

# Fifteen digits are what a spreadsheet keeps, and SAS has no smaller numbers.
NUMBERS = st.floats(-1e12, 1e12).map(lambda number: float(f"{number:.15g}") if abs(number) > 1e-70 else 0.0)
WORDS = st.text("abcÖ瓜 ,;|\t\"'\n\\=%", max_size=6).map(lambda middle: f"w{middle}z")
MOMENTS = st.datetimes(datetime(1910, 1, 1), datetime(2090, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0, fold=0)
)


@st.composite
def tables(draw):
    """The first column leaves no doubt about the decimal mark, and no row empty."""
    rows = draw(st.integers(2, 8))
    table = {"first": [row + 0.25 for row in range(rows)]}
    for name in draw(
        st.lists(st.sampled_from(["Größe", "a b", "瓜", "x,y", "it's"]), min_size=1, max_size=4, unique=True)
    ):
        kind = draw(st.sampled_from([NUMBERS, WORDS, MOMENTS, st.integers(-999, 999)]))
        table[name] = [draw(kind), *draw(st.lists(kind | st.none(), min_size=rows - 1, max_size=rows - 1))]
    return table


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=25)
@given(tables())
def test_any_table_in_any_form_reads_back_equal(form, table):
    def meant(cell):
        return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, datetime) else cell

    if form in ("stata", "spss", "sas"):
        # They allow only plain names.
        table = {f"v{place}": cells for place, cells in enumerate(table.values())}
    assert values(FORMS[form](table)) == {name: [meant(cell) for cell in cells] for name, cells in table.items()}


@pytest.mark.parametrize(
    "form",
    [
        "csv gzipped",
        "csv zipped",
        "json",
        "jsonl",
        "xlsx",
        "xls",
        "ods",
        "parquet",
        "arrow file",
        "arrow stream",
        "stata",
        "spss",
        "sas",
    ],
)
def test_a_truncated_file_is_refused(form):
    whole = FORMS[form](mixed())
    assert "cut off" in refusal(whole[: len(whole) // 2 + 1]).detail


@pytest.mark.parametrize("form", ["csv gzipped", "csv zipped", "xlsx", "ods", "parquet", "arrow stream"])
def test_the_unzipped_size_is_bounded(form):
    with pytest.raises(InputError) as caught:
        ingest(
            io.BytesIO(FORMS[form]({"a": ["x" * 50] * 5000, "b": [1] * 5000})),
            ReadOptions(),
            ReadLimits(unzipped_bytes=100_000),
        )
    assert caught.value.code == "body_too_large"


def test_large_json_reads_as_small_json_does():
    table = mixed(20_000)
    assert values(FORMS["jsonl"](table)) == table
    assert "row 20000" in refusal(FORMS["jsonl"](table) + b'\n{"age": [1]}').detail


def test_a_far_corner_of_a_sheet_is_refused_before_it_is_loaded():
    rows = [["a", "b"], [1, 2], *[[]] * 999_997, [None] * 16_000 + ["stray"]]
    assert "stray cells" in refusal(workbook(Data=rows)).detail


def test_the_largest_sheet_is_read_unless_one_is_named():
    table = {"a": [1.5, 2.5, 1e-12], "code": ["0870", "870", "NA"], "at": [time(6, 30), time(18), None]}
    book = workbook(
        Notes=[["note"], ["see the data"]],
        Empty=[],
        Data=[[], [None, "Report"], [], *([None, *row] for row in rows_of(table))],
    )
    assert values(book, categorical=["code"]) == {**table, "at": ["06:30:00", "18:00:00", None]}
    assert warned(book, categorical=["code"]) == ["title_rows", "other_sheets"]
    assert values(book, sheet="Notes") == values(book, sheet="1") == {"note": ["see the data"]}
    assert "'Data'" in refusal(book, sheet="Daten").detail
    assert refusal(book, sheet="Empty").code == "empty_file"


def test_typed_columns_keep_their_meaning():
    table = {
        "kind": pl.Series(["1", "2"], dtype=pl.Categorical),
        "price": [Decimal("1.50"), None],
        "ratio": [float("nan"), 0.5],
        "flag": [True, False],
        "id": [2**63 - 1, 2**63 - 2],
        "at": pl.Series([datetime(2024, 7, 1, 12)] * 2).dt.replace_time_zone("Europe/Berlin"),
    }
    assert values(written(table, "write_parquet")) == {
        "kind": ["1", "2"],
        "price": [1.5, None],
        "ratio": [None, 0.5],
        "flag": ["true", "false"],
        "id": [str(2**63 - 1), str(2**63 - 2)],
        "at": ["2024-07-01T10:00:00"] * 2,
    }
    assert "Flatten" in refusal(written({"list": [[1], [2]]}, "write_parquet")).detail


def test_arff_keeps_its_declared_categories():
    data = b"@relation r\n@attribute grade {1,2}\n@attribute 'a b' numeric\n@data\n1,1 % note\n2,?\n"
    assert values(data) == values(gzip.compress(data)) == {"grade": ["1", "2"], "a b": [1, None]}
    assert "Line 7" in refusal(data + b"1\n").detail


def test_a_comment_after_an_arff_row_holds_no_values():
    head = b"@relation r\n@attribute size numeric\n@attribute note string\n@data\n"
    rows = b"1,a % checked, twice\n2,'5 %, or so'\t% by eye\n"
    assert values(head + rows) == {"size": [1, 2], "note": ["a", "5 %, or so"]}
    assert "Line 5" in refusal(head + b"1 % no note, it seems\n").detail


@pytest.mark.parametrize("form", ["parquet", "arrow file", "arrow stream"])
def test_no_damaged_byte_takes_the_process_down(form):
    # In Arrow these are the high bytes of lengths, some of which make the library abort.
    whole, refused = FORMS[form]({"a": [1.5, 2.5], "b": ["x", "y"]}), 0
    for place in range(7, len(whole), 8):
        try:
            values(whole[:place] + b"\x7f" + whole[place + 1 :])
        except InputError:
            refused += 1
    assert refused
    assert values(whole) == {"a": [1.5, 2.5], "b": ["x", "y"]}


def test_a_parquet_file_with_a_repeated_name_is_not_called_damaged(tmp_path):
    pl.DataFrame({"first": [1, 2], "other": [3, 4]}).write_parquet(file := tmp_path / "table.parquet")
    # Polars writes no such file. Its second, encoded copy of the names is hidden too.
    repeated = file.read_bytes().replace(b"other", b"first").replace(b"ARROW:schema", b"UNREAD_ENTRY")
    assert values(repeated) == {"first": [1, 2], "first_2": [3, 4]}
