"""From a file to a data set: its cells in parts, a profile of each column, and how it was read."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ml.messages import InputError, Notice, counted, notice, quote, unknown_column
from ml.problem import MAX_ROWS
from ml.table.cells import Cells, without_empty_rows
from ml.table.inference import Finding, infer, profile_categories
from ml.table.options import ReadLimits, ReadOptions
from ml.table.parts import column_groups, pack
from ml.table.profile import ColumnProfile
from ml.table.reading import read_cells
from ml.table.schema import tidy
from ml.table.table import ColumnType, Part
from ml.threads import run_each


@dataclass(frozen=True)
class Ingested:
    parts: list[Part]
    columns: list[ColumnProfile]
    reading: dict[str, Any]
    notices: list[Notice]


def ingest(data: bytes, options: ReadOptions, limits: ReadLimits) -> Ingested:
    cells = read_cells(data, options, limits)
    names = _distinct_names(cells)
    forced = _forced_types(options, names)
    markers = _markers(options, names)
    parts = _pack(cells)

    def examine(item: tuple[int, pl.Series]) -> Finding:
        name = names[item[0]]
        return infer(name, item[1], markers[name], forced.get(name))

    findings: list[Finding] = []
    for group in column_groups(parts, range(len(names))):
        findings += run_each(examine, group, len(group[0][1]) > 10_000)

    # A marker that the file's numbers use is missing among its text too.
    shared = set().union(*(finding.markers_seen for finding in findings))
    texts = [index for index, finding in enumerate(findings) if shared and finding.profile.type == "categorical"]
    for group in column_groups(parts, texts):
        for index, column in group:
            findings[index].profile = profile_categories(
                names[index], column, tuple(shared.union(markers[names[index]]))
            )
    notices = cells.notices + [found for finding in findings for found in finding.notices]
    reading = options.model_dump(exclude_none=True) | cells.reading
    return Ingested(parts, [finding.profile for finding in findings], reading, notices)


def _pack(cells: Cells) -> list[Part]:
    parts, rows, empty = [], 0, 0
    for frame in cells.frames:
        filled = without_empty_rows(frame)
        rows, empty = rows + len(filled), empty + len(frame) - len(filled)
        if rows > MAX_ROWS:
            raise InputError("too_many_rows", f"The table has more than {MAX_ROWS:,} rows. Send a sample of them.")
        if len(filled):
            parts.append(pack(filled))
    if not parts:
        raise InputError("empty_file", "The table has no rows. Send a header and at least one row.")
    if empty:
        cells.notices.append(notice("empty_rows", f"Skipped {counted(empty, 'row')} with nothing in any cell."))
    return parts


def _distinct_names(cells: Cells) -> list[str]:
    taken, names = set(cells.names), dict[str, None]()
    for position, written in enumerate(cells.names, 1):
        name = written
        if not written or written in names:
            name = f"{written or 'column'}_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
            if written:
                message = f"The header has {quote(written)} twice; column {position} is now {quote(name)}."
                cells.notices.append(notice("renamed_column", message, name))
        names[name] = None
    return list(names)


def _forced_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    forced: dict[str, ColumnType] = {}
    wishes: dict[ColumnType, list[str]] = {"categorical": options.categorical, "numeric": options.numeric}
    for kind, wished in wishes.items():
        for name in map(tidy, wished):
            if name not in names:
                raise unknown_column(name, f"The option {kind}", names)
            if forced.setdefault(name, kind) != kind:
                raise InputError("invalid_options", f"{quote(name)} cannot be categorical and numeric. Choose one.")
    return forced


def _markers(options: ReadOptions, names: list[str]) -> dict[str, tuple[str, ...]]:
    markers: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for option in map(tidy, options.missing):
        owner = max((name for name in names if option.startswith(f"{name}:")), key=len, default=None)
        column, colon, _ = option.partition(":")
        # A time such as 00:00 is a marker, but a word before the colon was meant as a column.
        if owner is None and colon and any(map(str.isalpha, column)):
            raise unknown_column(column, "The option missing", names)
        for name in names if owner is None else [owner]:
            markers[name] += (option if owner is None else option[len(owner) + 1 :].strip(),)
    return markers
