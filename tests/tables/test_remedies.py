"""What is doubtful in a file comes with the options that settle it, and with a true count."""

import pickle

import pytest

from tests.support.files import refusal, workbook
from tests.support.learn import read

BODY = "Ann,1.5,10\nBob,2.5,25\nCy,4,31\nDee,8,47\n"
CLEAN = f"name,size,n\n{BODY}"
BOOK = workbook(Big=[["a"], [1], [2]], Small=[["b"], [1]], Other=[["c"], [1]])


def choices(advised):
    return [(remedy["option"], remedy["value"]) for remedy in advised["remedies"]]


def as_options(option, value):
    return {option: [value] if option in ("missing", "categorical", "numeric") else value}


@pytest.mark.parametrize(
    ("data", "options", "remedies"),
    [
        (b"a;b\n1,234;x\n5;y\n", {}, [("decimal", ","), ("decimal", ".")]),
        (b"a\n03/04/2024\n", {}, [("date_order", "dmy"), ("date_order", "mdy")]),
        (f"{CLEAN},16,113\n".encode(), {}, [("totals", "drop"), ("totals", "keep")]),
        (f"{CLEAN}{BODY * 6}Al,big,1\nJo,big,2\n".encode(), {}, [("missing", "size:big"), ("categorical", "size")]),
        (BOOK, {"sheet": "None"}, [("sheet", "Big"), ("sheet", "Small"), ("sheet", "Other")]),
    ],
    ids=["decimal", "order", "totals", "stray", "sheet"],
)
def test_each_remedy_of_a_refusal_works(data, options, remedies):
    error = pickle.loads(pickle.dumps(refusal(data, **options)))
    assert choices(error.advised) == remedies
    assert error.detail.startswith(error.advised["cause"] + " ")
    assert "=" not in error.advised["cause"]
    for remedy in remedies:
        read(data, **as_options(*remedy))


@pytest.mark.parametrize(
    ("data", "count", "remedies"),
    [
        (b"Report,,\nBy us,,\nname,city,pet\nAnn,Rome,cat\nBob,Oslo,dog\nCy,Bern,eel\n", 2, [("header", True)]),
        (BODY.encode(), None, [("header", True)]),
        (f"{CLEAN}Total,16,113\n".encode(), 1, [("totals", "keep")]),
        (b"zip\n01234\n99999\n0777\n", None, [("numeric", "zip")]),
        (b"n\n" + b"1\n2\n" * 200 + b"unknown\n" * 25, 25, [("missing", "n:unknown")]),
        (b"d\n24/01/05\n24/02/15\n", None, [("date_order", "ymd")]),
        (BOOK, 2, [("sheet", "Small"), ("sheet", "Other")]),
    ],
    ids=["title", "header", "totals", "codes", "mixed", "years", "sheets"],
)
def test_each_remedy_of_a_warning_ends_it(data, count, remedies):
    [warning] = read(data)[0].notices
    assert (warning.get("count"), choices(warning)) == (count, remedies)
    for remedy in remedies:
        assert warning["code"] not in [found["code"] for found in read(data, **as_options(*remedy))[0].notices]
