"""What a column's cells show of how it spells its numbers or dates."""

import re
from dataclasses import dataclass, replace

import polars as pl

from ml.table.cells.columns import Spelling
from ml.table.cells.number_columns import parse_numbers, plain_numbers
from ml.table.cells.numbers import POINT_IN_DOUBT
from ml.table.cells.time_columns import parse_times

DECIMAL_MARKS: dict[str | None, Spelling] = {".": "decimal_point", ",": "decimal_comma"}
_SAMPLE = 50


@dataclass(frozen=True)
class Evidence:
    """The spelling that reads more of a column's cells than the other does, or else a row that they read differently.

    Numbers are `plain` if they show nothing of how the file would use a comma. Dates are `pointed` if they are torn
    only because points put the day first, and the model's training file put the month first.
    """

    shown: Spelling | None = None
    torn: tuple[int, str] | None = None
    plain: bool = False
    pointed: bool = False


@dataclass(frozen=True)
class Stored:
    """What the upload of a data set settled, and whether it only assumed that there were no decimal commas."""

    spelling: Spelling | None
    could_have_decimal_commas: bool


def number_evidence(cells: pl.Series, plain: pl.Series | None = None) -> Evidence:
    """`plain` are the cells' plain numbers, if already known."""
    if cells.dtype != pl.String:
        return Evidence()
    plain = plain_numbers(cells) if plain is None else plain
    commas = plain.null_count() > cells.null_count() and cells.str.contains(",", literal=True).any()
    if not commas:
        # One number such as 1.5 settles it, and the first rows usually hold one.
        first = zip(cells.head(_SAMPLE).to_list(), plain.head(_SAMPLE).to_list(), strict=True)
        if any(number is not None and "." in text and not re.match(POINT_IN_DOUBT, text) for text, number in first):
            return Evidence("decimal_point", plain=True)
        pointed = cells.str.contains(".", literal=True)
        if not pointed.any() and plain.null_count() == cells.null_count():
            return Evidence(plain=True)
        if not cells.filter(pointed & plain.is_not_null()).str.contains(POINT_IN_DOUBT).all():
            return Evidence("decimal_point", plain=True)
    found = _weigh(cells, {spelling: parse_numbers(cells, spelling, plain) for spelling in DECIMAL_MARKS.values()})
    return replace(found, plain=not commas and found.shown != "decimal_comma")


def date_evidence(cells: pl.Series, trained: Spelling | None = None) -> Evidence:
    found = _order_shown(cells)
    if trained == "mdy" and found == Evidence():
        rows = (parse_times(cells, None) != parse_times(cells, "mdy")).arg_true()
        if len(rows):
            return Evidence(torn=(rows[0], cells[rows[0]]), pointed=True)
    return found


def _order_shown(cells: pl.Series) -> Evidence:
    neutral = parse_times(cells, None)
    if neutral.null_count() == cells.null_count():
        return Evidence()
    readings: dict[Spelling, pl.Series] = {"dmy": parse_times(cells, "dmy"), "mdy": parse_times(cells, "mdy")}
    return Evidence() if max(one.count() for one in readings.values()) == neutral.count() else _weigh(cells, readings)


def _weigh(cells: pl.Series, readings: dict[Spelling, pl.Series]) -> Evidence:
    (one, first), (other, second) = readings.items()
    if first.count() != second.count():
        return Evidence(one if first.count() > second.count() else other)
    rows = first.ne_missing(second).arg_true()
    return Evidence(torn=(rows[0], cells[rows[0]])) if len(rows) else Evidence()
