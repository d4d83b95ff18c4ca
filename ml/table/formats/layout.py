"""Finding the table in a sheet or a text: titles above its header, or no header at all."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

from ml.base.messages import InputError, Notice, advise, counted, notice, quote
from ml.table.cells.levels import ANY_MARKER
from ml.table.formats.raw import LITTER

Row = TypeVar("Row")

SAMPLE_ROWS = 60
_WIDE, _FEWEST_WIDE_ROWS = 500, 10
_MOST_TITLES = 30
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?|\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([T ][\d:.]+Z?)?")


class Start(NamedTuple):
    """The place of the table's first row among the rows given, and whether that row is its header."""

    row: int
    header: bool
    notices: list[Notice]


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip(LITTER).strip()


def first_rows(rows: Iterable[Row], most: int, width_of: Callable[[Row], int]) -> Iterator[Row]:
    """Of a very wide table a few tell as much, once they outnumber any titles."""
    wide = 0
    for count, row in enumerate(islice(rows, most), 1):
        yield row
        wide += width_of(row) >= _WIDE
        if wide >= max(_FEWEST_WIDE_ROWS, 2 * (count - wide)):
            return


def find_start(rows: Sequence[Sequence[str]], header: bool | None, skips_titles: bool = True) -> Start:
    """From the first rows that are not blank."""
    if not rows:
        raise InputError("empty_file", "The file is empty. Send a header and at least one row.")
    if header is not None:
        return Start(0, header, [])
    rows = [[cell.strip(LITTER) for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    # Not the fullest row, which may only have a note beside it.
    width = sorted(filled)[len(filled) // 2]

    def is_title(place: int) -> bool:
        # A header may leave its first cell empty, above the names of the rows.
        corner = not any(rows[place][:1]) and filled[place] >= width - 1
        few = filled[place] < width and filled[place] <= max(2, width // 2)
        return (few or filled[place] == 1 < max(filled)) and not corner

    first = next((place for place in range(len(rows)) if not is_title(place)), 0)
    if skips_titles and 0 < first <= _MOST_TITLES and _heads(rows[first], rows[first + 1 :]):
        message = f"Skipped {counted(first, 'row')} above the header, from {quote(' '.join(rows[0]).strip())}."
        advice = advise("If the first row is the header, set header=true.", header=True)
        return Start(first, True, [notice("title_rows", message, count=first, advice=advice)])
    if not _has_values(rows[0]):
        return Start(0, True, _doubts(rows[0], rows[1:], is_title(0)))
    if _is_like(rows[0], rows[1:]):
        message = "The first row looks like data, so the columns are column_1 and so on."
        advice = advise("If it is a header, set header=true.", header=True)
        return Start(0, False, [notice("no_header", message, advice=advice)])
    advice = advise("If that row is data, set header=false.", header=False)
    return Start(0, True, [notice("numeric_header", "The header holds numbers or dates.", advice=advice)])


def _doubts(names: Sequence[str], others: Sequence[Sequence[str]], sparse: bool) -> list[Notice]:
    if len(names) > 1 and names in others:
        detail = f"The header seems to be repeated as row {others.index(names)}."
        raise InputError("repeated_header", detail, advice=advise("Delete it, or set header=false.", header=False))
    if sparse and len(names) > 2:
        return [notice("sparse_header", "Most columns have no name. If the first row is a title, delete it.")]
    if len(names) > 1 and all(name in _column(others, place) for place, name in enumerate(names)):
        advice = advise("If the first row is data, set header=false.", header=False)
        return [notice("header_like_data", "Every name is also a value.", advice=advice)]
    return []


def _column(rows: Sequence[Sequence[str]], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row)]


def _has_values(row: Sequence[str]) -> bool:
    """Whether it has numbers or dates, other than those that could name columns: 0, 1, 2, or rising years."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in numbers):
        return bool(numbers)
    values = list(map(int, numbers))
    years = values[0] >= 1800 and values[-1] <= 2200 and all(before < after for before, after in pairwise(values))
    counting = values[0] <= 1 and all(after == before + 1 for before, after in pairwise(values))
    return not (years or counting)


def _heads(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether it holds names, most rows below are as wide, and none has one of them as a value."""
    width = sum(map(bool, row))
    as_wide = sum(len(other) >= width for other in others)
    if _has_values(row) or as_wide <= len(others) / 2:
        return False
    data = [other for other in others if other != row]
    return not any(name and name in _column(data, place) for place, name in enumerate(row))


def _is_like(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether it has numbers wherever the other rows do, and its text is no name."""
    texts_recur = []
    for place, cell in enumerate(row):
        below = [value for value in _column(others, place) if value not in ANY_MARKER]
        if not _NUMBER.fullmatch(cell) and cell not in ANY_MARKER:
            if below and all(map(_NUMBER.fullmatch, below)):
                return False
            texts_recur.append(cell in below)
    has_fraction = any("." in cell and _NUMBER.fullmatch(cell) for cell in row)
    return bool(others) and (not texts_recur or any(texts_recur) or has_fraction)
