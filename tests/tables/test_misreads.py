"""Files that would give a wrong table in silence, if they were read in the obvious way."""

import pandas as pd
import pytest

from tests.support.data import to_csv
from tests.support.files import refusal, rows_of, values, warned, workbook
from tests.support.learn import read

SALES = {
    "shop": ["a", "b", "c"] * 8,
    "sold": [31 + row * 7 % 23 for row in range(24)],
    "takings": [round(100.37 + row * 13 % 29 * 3.11, 2) for row in range(24)],
    "rate": [round(0.1 + row % 7 / 20, 2) for row in range(24)],
    "age": [20 + row for row in range(24)],
    "score": [row % 5 + 0.5 for row in range(24)],
}


def with_last(*row):
    return {name: [*cells, cell] for (name, cells), cell in zip(SALES.items(), row, strict=True)}


def test_a_rounded_total_beside_means_is_not_taken_for_data():
    unlabelled = with_last(None, None, round(sum(SALES["takings"])), 0.25, 31.5, 2.4)
    assert refusal(unlabelled).code == "totals_row"
    assert values(unlabelled, totals="drop") == SALES
    labelled = with_last("All", sum(SALES["sold"]) + 1, 140, 0.25, 31.5, 2.4)
    assert (values(labelled), warned(labelled)) == (SALES, ["totals_row"])
    assert warned(with_last("Average", 42, 140, 0.25, 31.5, 2.4)) == ["maybe_totals"]


def test_what_only_resembles_a_total_is_data():
    assert warned({"doubling": [2**power for power in range(30)], "who": ["all", "some"] * 14 + ["none", "all"]}) == []


@pytest.mark.parametrize(
    ("cells", "options", "word"),
    [
        (["1.5", "2.25", "3"], {"decimal": ","}, "1.5"),
        (["13/02/2024", "25/03/2024"], {"date_order": "mdy"}, "13/02/2024"),
    ],
)
def test_an_option_that_does_not_fit_is_refused_with_the_column(cells, options, word):
    table = {"v": cells * 5, "k": "k" * len(cells) * 5}
    error = refusal(table, **options)
    assert (error.code, error.faults[0]["column"]) == ("option_does_not_fit", "v")
    assert word in error.detail
    fitting = error.advised["remedies"][0]
    assert read(table, **{fitting["option"]: fitting["value"]})[1]["v"].type != "categorical"
    assert values(table, categorical=["v"], **options)["v"] == table["v"]


@pytest.mark.parametrize(
    ("encoding", "city"), [("big5", "高雄"), ("cp1250", "Gdańsk"), ("cp1252", "Nîmes"), ("gbk", "北京")]
)
def test_a_guessed_encoding_shows_the_text_as_it_was_read(encoding, city):
    data = to_csv({"city": [city] * 20, "n": range(20)}).decode().encode(encoding)
    [warning] = read(data)[0].notices
    assert warning["code"] == "encoding_guessed"
    assert values(data)["city"][0] in warning["message"]
    assert (values(data, encoding=encoding)["city"][0], warned(data, encoding=encoding)) == (city, [])
    assert warned(data.decode(encoding).encode("utf-16")) == []


@pytest.mark.parametrize("delimiter", [",", " "])
def test_na_in_quotes_is_a_label_where_all_text_is_quoted(delimiter):
    data = '"x","market","kind"\n1,"EU","a"\nNA,"NA","b"\n3,NA,"a"\n4,"NA","b"\n'.replace(",", delimiter).encode()
    assert values(data) == {"x": [1, None, 3, 4], "market": ["EU", "NA", None, "NA"], "kind": ["a", "b", "a", "b"]}
    assert [column.missing_markers for column in read(data)[0].columns] == [["NA"], [], ["NA"]]


def test_quotes_say_nothing_of_na_where_everything_or_little_is_quoted():
    assert values(b'"x","land"\n"1","DE"\n"NA","NA"\n')["land"] == ["DE", None]
    assert values(b'"x","land"\n1,DE\n2,NA\n')["land"] == ["DE", "NA"]


def test_one_number_in_two_spellings_may_be_two_codes():
    table = {"code": ["401.1", "401.10", "786.5"] * 3}
    assert warned(table) == ["maybe_codes"]
    assert (values(table, categorical=["code"]), warned(table, categorical=["code"])) == (table, [])
    assert warned({"price": ["4.10", "4.25", "5.00", "5"]}) == []


@pytest.mark.parametrize(
    "spelling", ["%b-%Y", "%Y-%m", "%B %Y", "%m/%Y", "%Y/%m", "%YM%m", "%Y年%m月", "%Y-%b", "%b%Y", "%YQ%q", "Q%q %Y"]
)
def test_months_and_quarters_are_dates(spelling):
    periods = pd.period_range("2017-10", periods=8, freq="Q" if "%q" in spelling else "M")
    assert values({"when": list(periods.strftime(spelling))})["when"] == list(periods.start_time.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(
    "cells", [["2009-10", "2010-11", "2011-12"], ["3/2018", "11/2018", "14/2018"], ["1234-05", "1234-06"]]
)
def test_seasons_and_case_numbers_are_not(cells):
    assert values({"v": cells}) == {"v": cells}


def test_a_backslash_before_a_quote_is_an_escape_only_if_it_must_be():
    data = b'part,n\n"2\\" pipe, red",1\n"5\\"",2\n"C:\\temp\\",3\n"a ""b""",4\n'
    assert values(data)["part"] == ['2" pipe, red', '5"', "C:\\temp\\", 'a "b"']


ABOVE = [["Sales by shop"], ["unit:", "north", None, "owner:", "sales", "draft"]]
BELOW = [[], ["Source: the tills", "checked"], ["Not for print"]]


def as_csv(rows):
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows).encode()


@pytest.mark.parametrize("save", [as_csv, lambda rows: workbook(Data=rows)], ids=["csv", "xlsx"])
def test_a_table_is_taken_out_from_between_notes(save):
    assert values(save([[], *ABOVE, *rows_of(SALES), *BELOW]), first_row=4, last_row=28) == SALES
    for rows, remedy in [
        ([[], *ABOVE, *rows_of(SALES)], {"first_row": 4}),
        ([*rows_of(SALES), *BELOW[1:]], {"last_row": 25}),
    ]:
        offered = refusal(save(rows)).advised["remedies"]
        assert remedy in [{one["option"]: one["value"]} for one in offered]
        assert values(save(rows), **remedy) == SALES


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    data = b'sep=;\n"A title\nof two lines"\n\na;b\n1;"x\ny"\n2;z\n3;w\n'
    assert values(data, first_row=3, last_row=5) == {"a": [1, 2], "b": ["x\ny", "z"]}
    assert refusal(data, first_row=90).code == "empty_file"
    assert refusal(b'[{"a": 1}]', last_row=1).code == "invalid_options"
