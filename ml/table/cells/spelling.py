"""Which way a column spells its numbers or dates. Where its cells can be read both ways, nothing is guessed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from ml.base.messages import Fault, advise, quote
from ml.table.cells.columns import Spelling
from ml.table.cells.faults import advised_row_error
from ml.table.cells.number_columns import parse_numbers, plain_numbers
from ml.table.cells.numbers import POINT_IN_DOUBT
from ml.table.cells.time_columns import parse_times

_OF_DECIMAL: dict[str | None, Spelling] = {".": "decimal_point", ",": "decimal_comma"}
_SAMPLE = 50


@dataclass(frozen=True)
class Evidence:
    """The spelling that reads more of a column's cells than the other does, or else a row that they read differently.

    Numbers are `plain` if they show nothing of how the file would use a comma.
    """

    shown: Spelling | None = None
    torn: tuple[int, str] | None = None
    plain: bool = False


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
    found = _weigh(cells, {spelling: parse_numbers(cells, spelling, plain) for spelling in _OF_DECIMAL.values()})
    return replace(found, plain=not commas and found.shown != "decimal_comma")


def date_evidence(cells: pl.Series) -> Evidence:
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


def settle_decimal(
    name: str,
    evidence: Evidence,
    option: str | None,
    elsewhere: Collection[Spelling | None],
    delimiter: str | None,
    trained: Spelling | None = None,
) -> Spelling | None:
    """`elsewhere` is what the file's other columns show; `trained` is how the model's training file spelt this one."""
    shown = set(elsewhere).intersection(_OF_DECIMAL.values())
    if evidence.torn is None:
        # Outside delimited text, numbers that programs wrote stand beside any that people typed.
        spelling = _OF_DECIMAL[option] if option and delimiter else evidence.shown
        return None if evidence.plain and spelling == "decimal_point" else spelling
    row, text = evidence.torn
    if "," in text:
        if option or len(shown) == 1:
            return _OF_DECIMAL[option] if option else shown.pop()
        if trained or delimiter == ",":
            return trained or "decimal_point"
    elif option and (delimiter or "decimal_point" not in shown):
        return "decimal_comma" if option == "," else None
    elif shown != {"decimal_comma"}:
        return trained if trained == "decimal_comma" and not shown and delimiter not in (",", None) else None
    elif delimiter:
        return "decimal_comma"
    message = f"In {quote(text)} the mark could be for decimals or thousands."
    advice = advise("Add 'decimal=,' or 'decimal=.' to say.", decimal=[",", "."])
    raise advised_row_error("ambiguous_numbers", [(Fault(row=row, column=name, message=message), advice)])


def settle_date_order(
    name: str,
    evidence: Evidence,
    option: Spelling | None,
    elsewhere: Collection[Spelling | None],
    trained: Spelling | None = None,
) -> Spelling | None:
    if option or evidence.torn is None:
        return option or evidence.shown
    if len(shown := set(elsewhere).intersection(("dmy", "mdy"))) == 1:
        return shown.pop()
    if trained:
        return trained
    row, text = evidence.torn
    message = f"{quote(text)} could have the day or the month first."
    advice = advise("Say which, with date_order=dmy or date_order=mdy.", date_order=["dmy", "mdy"])
    raise advised_row_error("ambiguous_dates", [(Fault(row=row, column=name, message=message), advice)])
