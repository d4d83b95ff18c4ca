import json
import unicodedata

import pytest

from ml.table.formats import delimited
from ml.table.storage.parts import slice_table
from tests.support.data import to_csv, watermelon
from tests.support.files import refusal, values, warned
from tests.support.learn import read

CLEAN = 'city,size,note\nKöln,1.5,"a, b"\nZürich,2,"say ""hi"""\nMünchen,,"two\nlines"\n'
MEANING = {"city": ["Köln", "Zürich", "München"], "size": [1.5, 2.0, None], "note": ["a, b", 'say "hi"', "two\nlines"]}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        unicodedata.normalize("NFD", CLEAN).encode(),
        CLEAN.rstrip().encode(),
        ("\n" + CLEAN.replace("Zürich", "\n,,\nZürich") + "\n\n").encode(),
        CLEAN.replace('"\n', '"\r\n').encode(),
        CLEAN.replace('"\n', '",\n').encode(),
        b' city , size,note \n K\xc3\xb6ln , 1.5 , "a, b"\n' + CLEAN.split("\n", 2)[2].encode(),
        *(to_csv(MEANING, delimiter) for delimiter in ";\t|"),
        json.dumps([dict(zip(MEANING, row, strict=True)) for row in zip(*MEANING.values(), strict=True)]).encode(),
        json.dumps({"columns": list(MEANING), "data": list(zip(*MEANING.values(), strict=True))}).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(data):
    assert values(data) == MEANING


def test_chinese_windows_files():
    assert values(watermelon("3.0").decode().encode("gbk")) == values(watermelon("3.0"))


@pytest.mark.parametrize("piece_bytes", [1, 7, 30, 100])
def test_pieces_may_end_anywhere(monkeypatch, piece_bytes):
    monkeypatch.setattr(delimited, "_LARGEST_PIECE", piece_bytes)
    table = {name: cells * 10 for name, cells in MEANING.items()}
    assert values(to_csv(table)) == table


def test_a_quote_inside_a_cell_is_text():
    assert values(b'part,n\n5" pipe,1\nnut,2\n8" pipe,3\n')["part"] == ['5" pipe', "nut", '8" pipe']


def test_cells_are_stored_as_they_were_written():
    for data in (
        b"v,id\n1.10,12345678901234567890\nNA,2\n",
        b'[{"v": 1.10, "id": 12345678901234567890}, {"v": "NA", "id": 2}]',
    ):
        stored, table = read(data)
        assert (table["v"].type, table["id"].levels) == ("numeric", ("12345678901234567890", "2"))
        as_text = [
            column.model_copy(update={"type": "categorical", "missing_markers": []}) for column in stored.columns
        ]
        assert slice_table(*stored.parts, as_text, 0, 2)["v"].levels == ("1.10", "NA")


def test_a_nested_cell_in_a_list_of_lists_is_refused_with_its_place():
    [fault] = refusal(b'[["a", "b"], [1, 2], [3, 4], [[5], 6]]').faults
    assert (fault["row"], fault["column"]) == (2, "a")


def test_json_rows_may_omit_keys_and_hold_booleans():
    assert values(b'{"rows": [{"a": true, "b": NaN}, {"a": false, "c": 1}]}') == {
        "a": ["true", "false"],
        "b": [None, None],
        "c": [None, 1],
    }


@pytest.mark.parametrize("rows", [2, 4, 8, 16, 100])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_columns_have_the_layout_that_the_kernels_are_compiled_for(rows, width):
    table = read({f"x{column}": [row + 0.5 for row in range(rows)] for column in range(width)})[1]
    assert [column.values.flags.carray for column in table.values()] == [True] * width


def test_codes_with_leading_zeros_stay_apart():
    data = b"code\n0870\n870\n"
    assert (values(data), warned(data)) == ({"code": ["0870", "870"]}, ["read_as_codes"])
    assert values(data, numeric=["code"]) == {"code": [870, 870]}
    assert values(b"amount\n00202\n00000\n00043\n") == {"amount": [202, 0, 43]}


def test_a_type_comes_from_the_whole_column():
    assert values({"n": [*range(100_000), 2.1]})["n"][-2:] == [99_999, 2.1]


@pytest.mark.parametrize("marker", ["NA", "NULL", "n/a", "#N/A", "NaN", "?", " "])
def test_a_marker_among_numbers_is_missing_in_the_whole_file(marker):
    assert values({"n": [1, marker, 3], "land": ["DE", "FR", marker]}) == {
        "n": [1, None, 3],
        "land": ["DE", "FR", None],
    }


def test_a_marker_that_no_number_uses_is_a_category():
    table = {"n": [1, None, 3], "land": ["DE", "NA", "US"], "medal": ["Gold", "None", "Silver"]}
    assert values(table) == table


def test_markers_can_be_named():
    table = {"a": [1, "-200.0", "unknown"], "b": [-200, 2, 3]}
    assert values(table, missing=["a:-200", "unknown"]) == {"a": [1, None, None], "b": [-200, 2, 3]}
    assert refusal(table, missing=["c:-200"]).code == "unknown_column"


@pytest.mark.parametrize("word", ["about 30", "inf", "1e999"])
def test_a_word_among_numbers_is_named_with_its_remedy(word):
    ages = [row % 400 for row in range(500)]
    table = {"age": [*ages[:123], word, *ages[123:]]}
    error = refusal(table)
    assert (error.faults[0]["row"], error.faults[0]["column"]) == (123, "age")
    assert f"missing=age:{word}" in error.detail
    assert values(table, missing=[f"age:{word}"])["age"][123] is None
    assert values(table, categorical=["age"])["age"][123] == word


def test_a_few_numbers_with_a_word_are_categories():
    assert warned({"doors": ["2", "3", "4", "5more"] * 9}) == []


def test_blank_and_repeated_names_are_made_distinct():
    data = b",a,a\n1,2,3\n"
    assert (list(values(data)), warned(data)) == (["column_1", "a", "a_3"], ["renamed_column"])
    assert values(b"1,x\n2,y\n", header=False) == {"column_1": [1, 2], "column_2": ["x", "y"]}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,b,c\n1,2,3\n4,5", "Line 3 has 2 of"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        (b'a,b\n1,2\n3,"4\n5,6\n', "Line 3 opens a quote"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(100), "Send"),
        (b'[{"a": 1}, {"a": [1]}]', "row 1, column 'a'"),
        (b'[{"a": 1, "a": 2}]', "twice"),
        (b'[{"a": "\\ud800"}]', "surrogate"),
        (b'{"columns": ["a", "b"], "data": [[1, 2, 3], [4]]}', "row 0"),
        (b'[{"a": 1}, {"a": ', "line 1"),
        (b"[" * 100_000, "nested"),
        (b",".join(b"c%d" % column for column in range(10_001)) + b"\n1\n", "10,000 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_file_is_refused_with_the_place(data, words):
    assert words in refusal(data).detail
