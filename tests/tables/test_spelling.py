"""Numbers, dates and layouts as people write them."""

import numpy as np
import pytest

from tests.support.data import to_csv
from tests.support.files import FORMS, refusal, values, warned
from tests.support.learn import learn, read, unpruned


def column(cells, delimiter=";", **options):
    return values(to_csv({"v": cells, "k": ["k"] * len(cells)}, delimiter), **options)["v"]


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234,567.5", "-12.25"],
        ["1.234.567,5", "-12,25"],
        ["1\u00a0234\u00a0567,5", "−12,25"],
        ["1'234'567.5", "12.25-"],
        ["12,34,567.5", "(12.25)"],
        ["$1,234,567.50", "-$12.25"],
        ["1234567,50 €", "-12,25 €"],
        ["１２３４５６７.５", "-1225%"],
    ],
)
def test_numbers(cells):
    assert column(cells) == [1234567.5, -12.25]


def test_a_mark_before_three_digits_is_settled_by_the_file_or_by_the_user():
    torn = ["1,234", "5"]
    assert "decimal=" in refusal(to_csv({"v": torn, "k": "kk"}, ";")).detail
    assert (column(torn, decimal=","), column(torn, decimal="."), column(torn, ",")) == (
        [1.234, 5],
        [1234, 5],
        [1234, 5],
    )
    assert column(["0,125", "1,234"]) == [0.125, 1.234]
    assert column(["1.234", "5"], ",") == values(b"v\n1.234\n5\n")["v"] == [1.234, 5]
    for delimiter in ";\t|":
        thousands = to_csv({"v": ["12.100", "950"], "k": "kk"}, delimiter)
        assert refusal(thousands).code == "ambiguous_numbers"
        assert [values(thousands, decimal=mark)["v"] for mark in ",."] == [[12_100, 950], [12.1, 950]]
    assert values(b"a;b;c\n1.234;1,234;2,5\n5;5;5\n") == {"a": [1234, 5], "b": [1.234, 5], "c": [2.5, 5]}
    assert values(b"a;b;c\n1.234;1,234;2.5\n5;5;5\n") == {"a": [1.234, 5], "b": [1234, 5], "c": [2.5, 5]}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *(
            (day, "2024-03-31")
            for day in ("2024-03-31", "2024/3/31", "31/03/2024", "3/31/24", "31.03.2024", "31-Mar-24")
        ),
        *((day, "2024-03-31") for day in ("March 31st, 2024", "Sun, 31 Mar 2024", "2024年3月31日")),
        ("03.04.2024", "2024-04-03"),
        ("2024-03-31 14:30:05", "2024-03-31T14:30:05"),
        ("2024-03-31T14:30:05.25+02:00", "2024-03-31T12:30:05.250"),
        ("3/31/2024 12:30 AM", "2024-03-31T00:30:00"),
        ("2:30 pm", "14:30:00"),
        ("18.00.00", "18:00:00"),
    ],
)
def test_dates(text, meant):
    assert column([text, "NA", ""]) == [meant, None, None]


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.2.11"], ["10-11-12", "12-13-14"], ["40-49", "50-59"], ["$5", "€5"], ["1,2,3", "4,5"]]
)
def test_what_only_resembles_a_date_or_a_number_stays_text(cells):
    assert column(cells) == cells


def test_dates_with_no_day_above_twelve_need_an_order():
    cells = ["03/04/2024", "05/05/2024"]
    assert "date_order=dmy" in refusal(to_csv({"v": cells})).detail
    assert [column(cells, date_order=order)[0] for order in ("dmy", "mdy")] == ["2024-04-03", "2024-03-04"]
    assert column([*cells, "12/13/2024"])[0] == "2024-03-04"
    assert values({"a": cells, "b": ["13/01/2024", None]})["a"][0] == "2024-04-03"
    assert column(cells, categorical=["v"]) == cells
    assert "row 1" in refusal({"v": ["2024-02-28", "2024-02-30", "2024-03-01"]}).detail


def test_time_is_learned_as_a_number_and_shown_as_a_date():
    table = {"day": [f"{day}.01.2024" for day in range(1, 21)], "y": [0] * 10 + [1] * 10}
    tree = unpruned(table)
    assert tree.nodes[1]["condition"] == "day ≤ 2024-01-10T12:00:00"
    assert tree.predict({"day": ["2023-05-01", "2024-01-10T13:00:00+02:00", "2024-01-10T13:00:00Z"]}) == [0, 0, 1]
    as_days = learn({"day": [day + 0.5 for day in range(20)], "y": table["y"]}, "logistic")
    assert learn(table, "logistic").coefficients["day"] == pytest.approx(as_days.coefficients["day"])


BODY = "Ann,1.5,10\nBob,2.5,25\nCy,4,31\nDee,8,47\n"
CLEAN = f"name,size,n\n{BODY}"


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        (f"Report,,\n,,\n{CLEAN}", ["title_rows"]),
        (f"Exported,2024-01-01\nBy,the shop\n\n{CLEAN}", ["title_rows"]),
        (f"sep=,\n{CLEAN}", []),
        (f"```csv\n{CLEAN}```\n", []),
        (CLEAN.replace("\n", ",,\n"), []),
        (CLEAN.replace("\n", ",,\n", 1), []),
        (CLEAN.replace("\n", "\r", 2), []),
        (CLEAN.replace(",", "  "), []),
        (f"{CLEAN}Total,16,113\n,,\n", ["totals_row"]),
    ],
)
def test_the_table_is_found_among_its_trimmings(text, warnings):
    assert (values(text.encode()), warned(text.encode())) == (values(CLEAN.encode()), warnings)


def test_a_first_row_of_data_is_not_taken_for_a_header():
    assert (len(values(BODY.encode())["column_1"]), warned(BODY.encode())) == (4, ["no_header"])
    assert list(values(BODY.encode(), header=True)) == ["Ann", "1.5", "10"]
    for header in ("0,1,2", "name,2023,2024"):
        assert list(values(f"{header}\n{BODY}".encode())) == header.split(",")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"name,size,n\n,cm,pieces\n{BODY}", "row of units"),
        (f"{CLEAN}{BODY * 4}{CLEAN}", "header seems to be repeated"),
        (f"{CLEAN}3,Eve,left\n{BODY * 4}", "may be shifted"),
        (f"{CLEAN},16,113\n", "totals=drop"),
    ],
)
def test_a_damaged_row_is_named(text, words):
    assert words in refusal(text.encode()).detail


def test_a_last_row_can_be_kept_or_dropped():
    assert values(f"{CLEAN},16,113\n".encode(), totals="drop") == values(CLEAN.encode())
    assert values(f"{CLEAN}Total,16,113\n".encode(), totals="keep")["name"][-1] == "Total"


def test_doubtful_text_gets_a_warning():
    [found] = read({"y": ["yes", "no", "yes", "Yes", "no"]})[0].notices
    assert (found["code"], found["rows"]) == ("case_variants", [3])
    assert values({"b": ["TRUE", "true", "False"]})["b"] == ["true", "true", "false"]
    assert warned({"mass": [f"{number} kg" for number in range(9)]}) == ["numbers_with_units"]
    assert warned({"day": [45300, 45350, 45310, 45400, 45301]}) == ["maybe_dates"]


def test_profiles_agree_with_numpy():
    numbers = np.random.default_rng(0).lognormal(size=500)
    profile, words = read({"n": [*numbers, None], "c": ["a"] * 300 + ["b"] * 201})[0].columns
    assert (profile.missing, profile.min, profile.max) == (1, numbers.min(), numbers.max())
    assert list(profile.quantiles.values()) == pytest.approx(np.quantile(numbers, [0.05, 0.25, 0.5, 0.75, 0.95]))
    counts, edges = np.histogram(numbers, 20)
    assert (profile.histogram.counts, profile.histogram.edges) == (counts.tolist(), pytest.approx(edges))
    assert [(level.level, level.count) for level in words.commonest] == [("a", 300), ("b", 201)]


@pytest.mark.parametrize(
    ("text", "names", "rows", "warnings"),
    [
        ('"x" "y"\n"1" 1.5 "a"\n"2" 2.5 "b"\n', ["row", "x", "y"], 2, []),
        ("x y\n1.5 a\n2.5 b\n", ["x", "y"], 2, []),
        ("Order date\n2024-01-02 10:00\n2024-01-03 11:00\n", ["Order date"], 2, []),
        ("x\n1,5\n2,25\n", ["x"], 2, []),
        ("x,y\n1,2\n\x1a", ["x", "y"], 1, []),
        ('{"x": {"0": 1.5, "1": 2}, "y": {"0": "a", "1": "b"}}', ["x", "y"], 2, []),
        ("People,,\nland,2010,2020\nDE,81.1,83.3\nFR,62.5,65.2\n", ["land", "2010", "2020"], 2, ["title_rows"]),
        ("Name,Note,\nAnn,hi,\nBob,yo,extra\nCy,ok,\n", ["Name", "Note", "column_3"], 3, []),
        ("2024-01-01,a\n2024-01-02,b\n2024-01-03,a\n", ["column_1", "column_2"], 3, ["no_header"]),
        ("Al,34,35\nBob,50,41\nCy,22,60\n", ["Al", "34", "35"], 2, ["numeric_header"]),
        ("red,yes\nblue,no\nred,no\nblue,yes\n", ["red", "yes"], 3, ["header_like_data"]),
        ("n;a\nx;1 234,5\ny;2 000,5\nGesamtergebnis;3 235,0\n", ["n", "a"], 2, ["totals_row"]),
        ("brand,q\nShell,1\nBP,7\nTotal,4\n", ["brand", "q"], 3, ["maybe_totals"]),
        ("n,q\na,1\nb,7\nTotal,8\nSource: us,\n", ["n", "q"], 4, ["maybe_totals"]),
        ("n\n" + "1\n2\n" * 20 + "unknown\n" * 2, ["n"], 42, ["mixed_column"]),
        ("m\nJan-24\nFeb-24\nMar-24\n", ["m"], 3, ["unread_dates"]),
        ("d\n24/01/05\n24/02/15\n", ["d"], 2, ["short_years"]),
    ],
)
def test_other_habits_are_read_or_remarked_on(text, names, rows, warnings):
    table = values(text.encode())
    assert (list(table), len(table[names[0]]), warned(text.encode())) == (names, rows, warnings)


def test_years_can_come_first_and_zero_can_be_a_dash():
    assert column(["24/01/05", "24/02/15"], date_order="ymd") == ["2024-01-05", "2024-02-15"]
    assert column([" $ 5.50 ", " $-   "]) == [5.5, 0]


@pytest.mark.parametrize("form", ["xlsx", "json"])
def test_a_typed_number_is_never_taken_for_thousands(form):
    assert values(FORMS[form]({"a": [1.234, 2.345], "b": ["1,5", "2,5"]})) == {"a": [1.234, 2.345], "b": [1.5, 2.5]}
    assert "1.234" in refusal(FORMS[form]({"a": ["1,5", 1.234, "2,5", "3,5"]})).detail


def test_a_json_number_keeps_its_point_whatever_the_decimal_mark_of_texts():
    table = read(b'[{"a": 1.234, "b": "1.234"}, {"a": 5.678, "b": "5.678"}]', decimal=",")[1]
    assert table["a"].values.tolist() == [1.234, 5.678]
