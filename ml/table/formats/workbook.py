"""Reading xlsx, xls and ods."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice
from typing import IO, Any

import polars as pl
import python_calamine as calamine

from ml.base.messages import InputError, Notice, advise, notice, quote, quote_some
from ml.table.cells.columns import ColumnType
from ml.table.cells.levels import tidy
from ml.table.cells.number_columns import beyond_doubt
from ml.table.formats.layout import SAMPLE_ROWS, find_start, is_blank
from ml.table.formats.options import FileOptions
from ml.table.formats.raw import Cells, Request, block_rows, check_width
from ml.table.formats.sheet_layout import Area, check_xlsx, has_a_password, survey_ods
from ml.table.formats.value_columns import as_texts

Row = list[Any]

_COMMA_NUMBER = r"^[^a-zA-Z]*\d,\d[^a-zA-Z]*$"
# A spreadsheet holds a time or a duration as the days since this one, and so shows 30 hours as a day in 1900.
_DAY_ZERO, _FIRST_REAL_DATE = datetime(1899, 12, 31), datetime(1900, 3, 1)
# The library leaves an ods duration of a day or more as it is written.
_ODS_DURATION = re.compile(r"(-?)PT(\d{1,7})H(\d\d)M([\d.]{2,12})S")


def read_frames(kind: str, file: IO[bytes], request: Request) -> Cells[pl.DataFrame]:
    options = request.options
    merged = survey_ods(file, request.limits) if kind == "ods" else None
    if kind == "xlsx":
        check_xlsx(file, request.limits)
    sheet, others = _choose_sheet(_open(file), options.sheet, with_merges=merged is None)
    check_width(sheet.width, request.limits)
    top, left = sheet.start or (0, 0)
    rows: list[Row] = sheet.to_python(empty_as_none=True)
    wanted = _wanted_rows(options, top, len(rows))
    sample = dict(_first_filled(rows, wanted))
    start = find_start(list(sample.values()), options.header, skips_titles=options.first_row is None)
    if others:
        start.notices.append(_other_sheets(sheet.name, others))
    place = list(sample)[start.row]
    names = sample[place] if start.header else [""] * sheet.width
    first = place + start.header
    areas = sheet.merged_cell_ranges if merged is None else merged.get(sheet.name, [])
    rows = rows[first : wanted.stop]
    _fill_merged(rows, areas, top + first, left)
    frame = _frame(rows, [request.types.get(tidy(name)) for name in names], kind)
    reading = {"format": kind, "sheet": sheet.name, "header": start.header}
    return Cells(names, frame.iter_slices(block_rows(len(names))), reading, start.notices, first_number=top + first + 1)


def _open(file: IO[bytes]) -> calamine.CalamineWorkbook:
    file.seek(0)
    try:
        return calamine.CalamineWorkbook.from_filelike(file)
    except calamine.CalamineError as error:
        file.seek(0)
        if isinstance(error, calamine.PasswordError) or "EncryptedPackage".encode("utf-16-le") in file.read():
            raise has_a_password() from None
        raise


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | None, with_merges: bool
) -> tuple[calamine.CalamineSheet, list[str]]:
    """The sheet, and if it was a choice, the others that hold anything."""
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
        if wanted not in numbered:
            advice = advise(f"Use {quote_some(names)}.", sheet=names)
            raise InputError("unknown_sheet", f"The workbook has no sheet {quote(wanted)}.", advice=advice)
        return book.get_sheet_by_name(numbered[wanted], load_merged_cells=with_merges), []
    best, best_rank, filled = None, (False, -1), []
    for about in book.sheets_metadata:
        if about.typ == calamine.SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=with_merges)
            if sheet.width:
                filled.append(about.name)
            is_visible = about.visible == calamine.SheetVisibleEnum.Visible
            rank = is_visible, sheet.width * sheet.height
            if rank > best_rank:
                best, best_rank = sheet, rank
    if best is None:
        raise InputError("empty_file", "The file has no sheet of cells. Send a workbook that has a table.")
    return best, [name for name in filled if name != best.name]


def _other_sheets(chosen: str, others: list[str]) -> Notice:
    message = f"Read the sheet {quote(chosen)}, the largest."
    advice = advise(f"For {quote_some(others)}, name it with sheet=.", sheet=others)
    return notice("other_sheets", message, count=len(others), advice=advice)


def _wanted_rows(options: FileOptions, top: int, count: int) -> range:
    """Their places among the `count` rows that the library gives, which leaves out the `top` empty ones."""
    first = options.first_row - 1 - top if options.first_row else 0
    end = options.last_row - top if options.last_row else count
    return range(max(first, 0), min(max(end, 0), count))


def _first_filled(rows: Sequence[Row], places: range) -> Iterator[tuple[int, list[str]]]:
    candidates = (place for place in places if rows[place].count(None) < len(rows[place]))
    texts = ((place, as_texts(rows[place]).fill_null("").to_list()) for place in candidates)
    filled = ((place, row) for place, row in texts if not is_blank(row))
    return islice(filled, SAMPLE_ROWS)


def _fill_merged(rows: list[Row], areas: Sequence[Area], top: int, left: int) -> None:
    """A merged area shows its value in all of its cells. `top` and `left` are where the rows begin in the sheet."""
    room = len(rows) * len(rows[0]) if rows else 0
    for (first_row, first_column), (last_row, last_column) in areas:
        if not (0 <= first_row - top < len(rows) and 0 <= first_column - left < len(rows[0])):
            continue
        columns = slice(first_column - left, min(last_column - left + 1, len(rows[0])))
        shown = [rows[first_row - top][columns.start]] * (columns.stop - columns.start)
        for row in rows[first_row - top : last_row - top + 1]:
            row[columns] = shown
            if (room := room - len(shown)) < 0:
                raise InputError("malformed_file", "The sheet's merged cells overlap. Unmerge them, or save it as CSV.")


def _frame(rows: Sequence[Row], types: Sequence[ColumnType | None], kind: str) -> pl.DataFrame:
    """As text, since any column may mix numbers, times and words."""
    columns = [
        _with_durations(cells, asked, kind) for cells, asked in zip(zip(*rows, strict=True), types, strict=False)
    ]
    texts = list(map(as_texts, columns))
    if any(column.str.contains(_COMMA_NUMBER).any() for column in texts):
        # Beside text with decimal commas, a number's point must not be taken for a thousands mark.
        are_numbers = (pl.Series([type(cell) is float for cell in cells]) for cells in columns)
        texts = [beyond_doubt(text).zip_with(flags, text) for text, flags in zip(texts, are_numbers, strict=True)]
    return pl.DataFrame({str(position): text for position, text in enumerate(texts)})


def _with_durations(cells: Sequence[Any], asked: ColumnType | None, kind: str) -> Sequence[Any]:
    """They become seconds. In a column that has any, or that a model takes as numbers, times of day are some too."""
    kinds = set(map(type, cells))
    if kind == "ods" and str in kinds:
        cells = list(map(_from_ods, cells))
        kinds = set(map(type, cells))
    if not kinds & {timedelta, time}:
        return cells
    if asked in ("datetime", "categorical"):
        return [_as_shown(cell) if type(cell) is timedelta else cell for cell in cells]
    past_a_day = datetime in kinds and all(cell < _FIRST_REAL_DATE for cell in cells if type(cell) is datetime)
    return list(map(_seconds, cells)) if timedelta in kinds or past_a_day or asked == "numeric" else cells


def _from_ods(cell: object) -> object:
    if not (isinstance(cell, str) and (found := _ODS_DURATION.fullmatch(cell))):
        return cell
    length = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -length if found[1] else length


def _as_shown(length: timedelta) -> time | datetime:
    moment = _DAY_ZERO + length
    return moment if length.days else moment.time()


def _seconds(cell: object) -> object:
    if isinstance(cell, time):
        cell = datetime.combine(_DAY_ZERO, cell)
    if isinstance(cell, datetime) and cell < _FIRST_REAL_DATE:
        cell -= _DAY_ZERO
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
