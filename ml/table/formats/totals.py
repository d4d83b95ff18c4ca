"""Rows of totals among a table's rows."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from ml.base.messages import Notice, advise, notice, quote
from ml.table.cells.level_columns import as_text
from ml.table.cells.number_columns import parse_numbers
from ml.table.formats.raw import without_empty_rows

_LABEL = r"(?i)^\s*(((grand|sub)[ -]?)?totals?\b|sum\b|(zwischen)?summe|gesamt|[合总總小]\s*[计計])"
# Labels stand at the left.
_LABEL_COLUMNS = 3


def without_totals(
    frames: Iterator[pl.DataFrame], names: Sequence[str], totals: str | None, notices: list[Notice]
) -> Iterator[pl.DataFrame]:
    """The frames, less a last row that calls itself a total and is one. Others so called get a warning."""
    labelled: list[int] = []
    held, first_row = None, 0
    for frame in frames:
        if held is not None and not len(without_empty_rows(frame, names)):
            held = pl.concat([held, frame])
            continue
        if held is not None:
            labelled += _labelled_rows(held, first_row)
            first_row += len(held)
            yield held
        held = frame
    if held is None:
        return
    filled = without_empty_rows(held, names)
    labelled += _labelled_rows(filled, first_row)
    adds_up = totals is None and not first_row and labelled[-1:] == [len(filled) - 1] and _ends_with_sum(filled)
    if len(filled) and (totals == "drop" or adds_up):
        shown = " ".join(cell for column in filled.tail(1) if (cell := as_text(column)[0]))
        message = f"Left out the last row, {quote(shown)}, as a row of totals."
        advice = advise("If it is data, set totals=keep.", totals="keep")
        notices.append(notice("totals_row", message, count=1, advice=advice))
        held, labelled = filled[:-1], [row for row in labelled if row != first_row + len(filled) - 1]
    if labelled and totals != "keep" and len(labelled) <= max(1, (first_row + len(held)) // 4):
        message = f"Row {labelled[0]} calls itself a total, and was kept as data."
        advice = advise("If it is one, delete it, or for the last row set totals=drop.", totals="drop")
        notices.append(notice("maybe_totals", message, rows=labelled, advice=advice))
    yield held


def _labelled_rows(frame: pl.DataFrame, first_row: int) -> list[int]:
    rows: set[int] = set()
    for cells in frame.get_columns()[:_LABEL_COLUMNS]:
        if cells.dtype == pl.String and len(cells):
            # Further up a column of numbers, a label is a word among them and is reported as that.
            start = len(cells) - 1 if cells.head(20).cast(pl.Float64, strict=False).count() == 20 else 0
            rows.update(first_row + start + row for row in cells[start:].str.contains(_LABEL).arg_true().to_list())
    return sorted(rows)


def _ends_with_sum(frame: pl.DataFrame) -> bool:
    """In any column, to within the rounding of what is shown."""
    readings = (parse_numbers(cells, mark) for cells in frame for mark in ("decimal_point", "decimal_comma"))
    return len(frame) > 2 and any(
        bool(numbers[-1]) and math.isclose(float(numbers[:-1].sum()), numbers[-1], rel_tol=1e-3) for numbers in readings
    )
