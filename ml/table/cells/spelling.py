"""Settling how a column spells its numbers or dates. Where its cells can be read both ways, nothing is guessed."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.messages import Fault, InputError, advise, advised_row_error, quote
from ml.table.cells.chunks import Chunk
from ml.table.cells.columns import LEVELLED, ColumnType, Spelling
from ml.table.cells.evidence import DECIMAL_MARKS, Evidence, Stored
from ml.table.cells.values import numbers_of, times_of

NAME_THE_DECIMAL = advise("Add 'decimal=,' or 'decimal=.' to say.", decimal=[",", "."])
NAME_THE_ORDER = advise("Say which, with date_order=dmy or date_order=mdy.", date_order=["dmy", "mdy"])


@dataclass(frozen=True)
class Clues:
    """What is known besides a column's own cells: the caller's options, and what the file's columns show.

    A file `doubts_points` if its writer may have put them between thousands, and no model says how to read them.
    """

    delimiter: str | None = None
    decimal: str | None = None
    date_order: Spelling | None = None
    shown: Collection[Spelling | None] = ()
    doubts_points: bool = False

    def shown_among(self, *spellings: Spelling) -> list[Spelling]:
        return [spelling for spelling in spellings if spelling in self.shown]


def settle_spelling(
    name: str, kind: ColumnType, evidence: Evidence | Stored, clues: Clues, trained: Spelling | None = None
) -> Spelling | None:
    """An option comes first, then the column's cells, then the other columns, and last the model's training file."""
    if kind in LEVELLED:
        return None
    if trained == "time":
        return trained
    if isinstance(evidence, Stored):
        return trained if trained == "decimal_comma" and evidence.could_have_decimal_commas else evidence.spelling
    if kind == "datetime":
        return _settle_date_order(name, evidence, clues, trained)
    return _settle_decimal(name, evidence, clues, trained)


def _settle_date_order(name: str, evidence: Evidence, clues: Clues, trained: Spelling | None) -> Spelling | None:
    if clues.date_order:
        return clues.date_order
    # No cell can show that a short year comes first.
    if trained == "ymd":
        return trained
    if evidence.torn is None:
        return evidence.shown
    if len(shown := clues.shown_among("dmy", "mdy")) == 1:
        return shown[0]
    if trained and not evidence.pointed:
        return trained
    row, text = evidence.torn
    fault = Fault(row=row, column=name, message=f"{quote(text)} could have the day or the month first.")
    raise advised_row_error("ambiguous_dates", [(fault, NAME_THE_ORDER)])


def _settle_decimal(name: str, evidence: Evidence, clues: Clues, trained: Spelling | None) -> Spelling | None:
    if evidence.torn is None:
        return _undoubted_mark(evidence, clues)
    row, text = evidence.torn
    settle = _doubtful_comma if "," in text else _doubtful_point
    if (spelling := settle(clues, trained)) is None:
        raise _ambiguous_number(name, row, text)
    # A point for decimals, with no comma in sight, is how programs write.
    return None if spelling == "decimal_point" and "," not in text else spelling


def _undoubted_mark(evidence: Evidence, clues: Clues) -> Spelling | None:
    # Outside delimited text, numbers that programs wrote stand beside any that people typed.
    spelling = DECIMAL_MARKS[clues.decimal] if clues.decimal and clues.delimiter else evidence.shown
    return None if evidence.plain and spelling == "decimal_point" else spelling


def _doubtful_comma(clues: Clues, trained: Spelling | None) -> Spelling | None:
    """How to read 1,234; None if only the caller can say."""
    if clues.decimal:
        return DECIMAL_MARKS[clues.decimal]
    if len(shown := clues.shown_among(*DECIMAL_MARKS.values())) == 1:
        return shown[0]
    return trained or ("decimal_point" if clues.delimiter == "," else None)


def _doubtful_point(clues: Clues, trained: Spelling | None) -> Spelling | None:
    """How to read 1.234; None if only the caller can say."""
    points_shown = "decimal_point" in clues.shown
    if clues.decimal and (clues.delimiter or not points_shown):
        return DECIMAL_MARKS[clues.decimal]
    if points_shown:
        return "decimal_point"
    if "decimal_comma" in clues.shown:
        return "decimal_comma" if clues.delimiter else None
    if clues.doubts_points:
        return None
    could_hold_commas = clues.delimiter not in (",", None)
    return "decimal_comma" if trained == "decimal_comma" and could_hold_commas else "decimal_point"


def _ambiguous_number(name: str, row: int, text: str) -> InputError:
    fault = Fault(row=row, column=name, message=f"In {quote(text)} the mark could be for decimals or thousands.")
    return advised_row_error("ambiguous_numbers", [(fault, NAME_THE_DECIMAL)])


def surprising_rows(
    chunk: Chunk, values: Floats, spelling: Spelling | None, kind: ColumnType, trained: Spelling | None, clues: Clues
) -> Ints:
    """The rows that contradict the training file's spelling, or whose value other cells have changed.

    `values` are the cells as read with `spelling`. What the caller has set by an option is no surprise.
    """
    if kind in LEVELLED:
        return np.empty(0, np.int64)
    if kind == "datetime":
        surprising = not clues.date_order and spelling != trained and _other_dates(chunk, values, trained)
    else:
        surprising = not clues.decimal and _other_numbers(chunk, values, spelling, trained, clues.delimiter)
    return np.flatnonzero(surprising)


def _other_dates(chunk: Chunk, values: Floats, trained: Spelling | None) -> Flags:
    return _differ(values, times_of(chunk, trained).values, unread_too=trained is not None)


def _other_numbers(
    chunk: Chunk, values: Floats, spelling: Spelling | None, trained: Spelling | None, delimiter: str | None
) -> Flags:
    found, alone, used = np.zeros(len(chunk), bool), Clues(delimiter), spelling or "decimal_point"
    for with_comma, settle in ((True, _doubtful_comma), (False, _doubtful_point)):
        expected = settle(alone, trained)
        if expected in (None, used):
            continue
        other = numbers_of(chunk, expected)
        has_comma = np.zeros(len(chunk), bool)
        has_comma[other.spelt.flagged(other.spelt.texts.str.contains(",", literal=True))] = True
        # A number as programs write it contradicts no training file.
        unread_too = with_comma and trained is not None
        found |= (has_comma == with_comma) & _differ(values, other.values, unread_too)
    return found


def _differ(values: Floats, expected: Floats, unread_too: bool) -> Flags:
    """`unread_too` also counts the known values that the expected spelling cannot read at all."""
    differ: Flags = ~np.isnan(values) & (values != expected)
    return differ if unread_too else differ & ~np.isnan(expected)
