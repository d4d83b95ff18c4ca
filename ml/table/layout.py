"""Finding the table in a sheet or a text: titles above its header, no header at all, and totals below."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from ml.messages import InputError, Notice, counted, notice, quote
from ml.table.cells import LITTER, USUAL_MARKERS, Cells, as_text, without_empty_rows
from ml.table.schema import ALWAYS_MISSING

SAMPLE_ROWS = 60
_MOST_TITLES = 30
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?|sum|summe|gesamt(summe)?|合\s*计|总\s*计|合計|總計", re.IGNORECASE)


class Start(NamedTuple):
    """The place of the table's first row among the rows given, and whether that row is its header."""

    row: int
    header: bool
    notices: list[Notice]


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip(LITTER).strip()


def find_start(rows: Sequence[Sequence[str]], header: bool | None) -> Start:
    """From the first rows that are not blank."""
    if not rows:
        raise InputError("empty_file", "The file is empty. Send a header and at least one row.")
    if header is not None:
        return Start(0, header, [])
    rows = [[cell.strip(LITTER) for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    width = max(filled)

    def is_title(place: int) -> bool:
        # A header may leave its first cell empty, above the names of the rows.
        corner = not rows[place][0] and filled[place] >= width - 1
        return filled[place] < width and filled[place] <= max(2, width // 2) and not corner

    first = next(place for place in range(len(rows)) if not is_title(place))
    if 0 < first <= _MOST_TITLES and _heads(rows[first], rows[first + 1 :]):
        message = (
            f"Skipped {counted(first, 'row')} above the header, from {quote(' '.join(rows[0]).strip())}. "
            "If the first row is the header, set header=true."
        )
        return Start(first, True, [notice("title_rows", message)])
    if not _has_values(rows[0]):
        return Start(0, True, [])
    if _is_like(rows[0], rows[1:]):
        message = (
            "The first row looks like data, so the columns are column_1 and so on. If it is a header, set header=true."
        )
        return Start(0, False, [notice("no_header", message)])
    return Start(
        0, True, [notice("numeric_header", "The header holds numbers. If that row is data, set header=false.")]
    )


def _has_values(row: Sequence[str]) -> bool:
    """Whether it has numbers, other than a run of them that could name columns: 0, 1, 2, or years."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in numbers):
        return bool(numbers)
    return any(int(after) != int(before) + 1 for before, after in pairwise(numbers))


def _heads(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether it holds names, most rows below are as wide, and none has one of them as a value."""
    if _has_values(row) or sum(len(other) >= sum(map(bool, row)) for other in others) <= len(others) / 2:
        return False
    return not any(
        cell and cell == below for other in others if other != row for cell, below in zip(row, other, strict=False)
    )


def _is_like(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether it has numbers wherever the other rows do, and its text is no name."""
    texts = []
    for place, cell in enumerate(row):
        below = [
            other[place]
            for other in others
            if place < len(other) and other[place] not in (*ALWAYS_MISSING, *USUAL_MARKERS)
        ]
        if not _NUMBER.fullmatch(cell) and cell not in (*ALWAYS_MISSING, *USUAL_MARKERS):
            if below and all(map(_NUMBER.fullmatch, below)):
                return False
            texts.append(cell in below)
    return bool(others) and (not texts or any(texts) or any("." in cell and _NUMBER.fullmatch(cell) for cell in row))


def without_totals(cells: Cells, totals: str | None) -> Iterator[pl.DataFrame]:
    """The frames, less a last row that calls itself a total."""
    frames, held = cells.frames, None
    for frame in frames:
        if held is not None and not len(without_empty_rows(frame, cells.names)):
            held = pl.concat([held, frame])
            continue
        if held is not None:
            yield held
        held = frame
    if held is None:
        return
    filled = without_empty_rows(held, cells.names)
    if len(filled) and (totals == "drop" or (totals is None and _ends_with_total(filled))):
        shown = " ".join(cell for column in filled.tail(1) if (cell := as_text(column)[0]))
        message = f"Left out the last row, {quote(shown)}, as a row of totals. If it is data, set totals=keep."
        cells.notices.append(notice("totals_row", message))
        held = filled[:-1]
    yield held


def _ends_with_total(frame: pl.DataFrame) -> bool:
    last = [(place, cell.strip()) for place, cell in enumerate(frame.row(-1)) if isinstance(cell, str) and cell.strip()]
    words = [(place, cell) for place, cell in last if not _NUMBER.fullmatch(cell)]
    if len(frame) < 3 or not words or len(words) == len(last) or not _TOTAL.fullmatch(words[0][1].rstrip(":：")):
        return False
    return int((frame.to_series(words[0][0]).str.strip_chars() == words[0][1]).sum()) == 1
