"""From a file to a data set: its cells in parts, a profile of each column, and how it was read."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ml.base.messages import InputError, Notice, counted, notice, quote, unknown_column
from ml.table.cells.columns import LEVELLED, MAX_ROWS, ColumnType, Spelling
from ml.table.cells.levels import tidy
from ml.table.cells.spelling import Clues, settle_spelling
from ml.table.formats.layout import is_blank
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.formats.raw import Cells, without_empty_rows
from ml.table.formats.reading import read_cells
from ml.table.inference.damage import refuse_strays, refuse_unlabelled_totals
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.types import Finding, infer
from ml.table.storage.parts import map_columns, pack
from ml.table.storage.pieces import Part


@dataclass(frozen=True)
class Ingested:
    parts: list[Part]
    columns: list[ColumnProfile]
    reading: dict[str, Any]
    notices: list[Notice]


def ingest(data: bytes, options: ReadOptions, limits: ReadLimits) -> Ingested:
    cells = read_cells(data, options, limits)
    del data
    names = _distinct_names(cells)
    forced: dict[str, ColumnType] = {names[position]: "categorical" for position in cells.categorical}
    forced |= _forced_types(options, names)
    markers = _markers(options, names)
    parts = _pack(cells)
    settled: dict[int, Spelling | None] = {}

    def examine(position: int, column: pl.Series) -> Finding:
        name = names[position]
        return infer(name, column, markers[name], forced.get(name), settled.get(position))

    findings = map_columns(parts, range(len(names)), examine)
    shown = {finding.evidence.shown for finding in findings}
    clues = Clues(cells.reading.get("delimiter"), options.decimal, options.date_order, shown)
    settled = _spellings_to_change(findings, clues)
    again = [*settled, *_share_markers(findings, markers)]
    for position, finding in zip(again, map_columns(parts, again, examine), strict=True):
        findings[position] = finding
    refuse_strays(findings)
    if options.totals is None:
        refuse_unlabelled_totals(findings, sum(part.rows for part in parts))

    for position, finding in enumerate(findings):
        finding.profile.position = position
        finding.profile.declared_numeric = forced.get(names[position]) == "numeric"
        finding.profile.zone = cells.zones.get(position)
        finding.profile.could_have_decimal_commas = _could_have_decimal_commas(finding, clues)
    findings = [
        found for found, name in zip(findings, cells.names, strict=True) if name or not _is_litter(found.profile)
    ]
    notices = cells.notices + [found for finding in findings for found in finding.notices]
    return Ingested(parts, [finding.profile for finding in findings], _reading(options, cells, findings), notices)


def _spellings_to_change(findings: list[Finding], clues: Clues) -> dict[int, Spelling | None]:
    changes: dict[int, Spelling | None] = {}
    for position, finding in enumerate(findings):
        profile = finding.profile
        if profile.spelling != "time":
            spelling = settle_spelling(profile.name, profile.type, finding.evidence, clues)
            if spelling != profile.spelling:
                changes[position] = spelling
    return changes


def _share_markers(findings: list[Finding], markers: dict[str, tuple[str, ...]]) -> list[int]:
    """A marker that the file's numbers use is missing among its text too. Gives the columns that gained any."""
    shared: set[str] = set().union(*(finding.markers_seen for finding in findings))
    texts = [place for place, found in enumerate(findings) if shared and found.profile.type in LEVELLED]
    for place in texts:
        name = findings[place].profile.name
        markers[name] = tuple(shared.union(markers[name]))
    return texts


def _could_have_decimal_commas(finding: Finding, clues: Clues) -> bool:
    """Whether a model that was trained on them would tip the balance."""
    profile = finding.profile
    if profile.type != "numeric" or not finding.evidence.torn or profile.spelling == "decimal_comma":
        return False
    return settle_spelling(profile.name, "numeric", finding.evidence, clues, "decimal_comma") == "decimal_comma"


def _is_litter(profile: ColumnProfile) -> bool:
    levels = [level.level for level in profile.commonest or ()]
    return profile.distinct == len(levels) and is_blank(levels)


def _reading(options: ReadOptions, cells: Cells, findings: list[Finding]) -> dict[str, Any]:
    spellings = {finding.profile.spelling for finding in findings}
    orders = spellings.intersection(("dmy", "mdy"))
    found = {
        "decimal": "," if "decimal_comma" in spellings else ".",
        "date_order": orders.pop() if len(orders) == 1 else None,
    }
    return found | options.model_dump(exclude_defaults=True) | cells.reading


def _pack(cells: Cells) -> list[Part]:
    parts, rows, empty = [], 0, 0
    for frame in cells.frames:
        filled = without_empty_rows(frame, cells.names)
        rows, empty = rows + len(filled), empty + len(frame) - len(filled)
        if rows > MAX_ROWS:
            raise InputError("too_many_rows", f"The table has more than {MAX_ROWS:,} rows. Send a sample of them.")
        if len(filled):
            parts.append(pack(filled))
    if not parts:
        raise InputError("empty_file", "The table has no rows. Send a header and at least one row.")
    if empty:
        cells.notices.append(
            notice("empty_rows", f"Skipped {counted(empty, 'row')} with nothing in any cell.", count=empty)
        )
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
    wishes: dict[ColumnType, list[str]] = {
        "categorical": options.categorical,
        "numeric": options.numeric,
        "text": options.text,
    }
    for kind, wished in wishes.items():
        for name in map(tidy, wished):
            if name not in names:
                raise unknown_column(name, f"The option {kind}", names)
            if forced.setdefault(name, kind) != kind:
                raise InputError("invalid_options", f"{quote(name)} cannot be {forced[name]} and {kind}. Choose one.")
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
