"""From a file to a data set: its cells in parts, a profile of each column, and how it was read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

from ml.base.messages import InputError, Notice, counted, notice, quote, unknown_column
from ml.base.threads import ahead
from ml.table.cells.blocks import Block
from ml.table.cells.columns import LEVELLED, ColumnType, Spelling
from ml.table.cells.spelling import Clues, settle_spelling
from ml.table.formats.layout import is_blank
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.formats.raw import Cells, Numbering, Request, unreadable_column, with_lines
from ml.table.formats.reading import filled_rows, read_cells
from ml.table.formats.wishes import wished_markers, wished_types
from ml.table.inference.damage import refuse_strays, refuse_unfit_option, refuse_unlabelled_totals
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.types import Finding, infer
from ml.table.storage.draft import Draft
from ml.table.storage.parts import ROWS_WORTH_THREADS

Markers = dict[str, tuple[str, ...]]

# Files that have these between their cells are often from where a point stands between thousands.
_DELIMITERS_OF_DOUBT = (";", "\t", "|")


@dataclass(frozen=True)
class Ingested:
    parts: Draft
    columns: list[ColumnProfile]
    reading: dict[str, Any]
    notices: list[Notice]


def ingest(file: IO[bytes], options: ReadOptions, limits: ReadLimits) -> Ingested:
    wished = wished_types(options)
    with read_cells(file, Request(options, limits, wished)) as cells:
        names = _distinct_names(cells)
        forced = _forced_types(wished, cells, names)
        markers = wished_markers(options, names)
        draft = _draft_of(cells, options.totals)
    _leave_out_unreadable(cells, names)
    with with_lines(_numbering(cells, draft)):
        return _profiled(cells, draft, names, forced, markers, options)


def _profiled(
    cells: Cells[Block],
    draft: Draft,
    names: list[str],
    forced: dict[str, ColumnType],
    markers: Markers,
    options: ReadOptions,
) -> Ingested:
    settled: dict[int, Spelling | None] = {}

    def examine(positions: Iterable[int]) -> dict[int, Finding]:
        def one(position: int) -> tuple[int, Finding]:
            name = names[position]
            return position, infer(name, draft.column(position), markers[name], forced.get(name), settled.get(position))

        return dict(ahead(one, positions, draft.rows >= ROWS_WORTH_THREADS))

    findings = examine(position for position in range(len(names)) if position not in cells.unreadable)
    clues = _clues(cells, options, findings.values())
    settled |= _spellings_to_change(findings, clues)
    for position, finding in examine(settled).items():
        _require_fit(findings[position], finding, options)
        findings[position] = finding
    findings |= examine(_share_markers(findings, markers))
    refuse_strays(list(findings.values()), draft.rows, _numbering(cells, draft))
    if options.totals is None:
        refuse_unlabelled_totals(list(findings.values()), draft.rows)

    for position, finding in findings.items():
        finding.profile.position = position
        finding.profile.declared_numeric = forced.get(names[position]) == "numeric"
        finding.profile.zone = cells.zones.get(position)
        finding.profile.could_have_decimal_commas = _could_have_decimal_commas(finding, clues)
    kept = [found for position, found in findings.items() if cells.names[position] or not _is_litter(found.profile)]
    notices = cells.notices + [found for finding in kept for found in finding.notices]
    return Ingested(draft, [finding.profile for finding in kept], _reading(options, cells, kept), notices)


def _draft_of(cells: Cells[Block], totals: str | None) -> Draft:
    draft, empty = Draft(), 0
    for stretch in filled_rows(cells, totals):
        empty += stretch.empty_rows
        if len(stretch.block):
            draft.add(stretch)
    if len(cells.unreadable) == len(cells.names) > 0:
        raise unreadable_column(cells, 0)
    if not draft.rows:
        raise InputError("empty_file", "The table has no rows. Send a header and at least one row.")
    if empty:
        message = f"Skipped {counted(empty, 'row')} with nothing in any cell."
        cells.notices.append(notice("empty_rows", message, count=empty))
    return draft


def _leave_out_unreadable(cells: Cells[Block], names: list[str]) -> None:
    for position, held in sorted(cells.unreadable.items()):
        name = names[position]
        message = f"Left out {quote(name)}, which holds {held[:200]}. To use it, make it numbers, times or text."
        cells.notices.append(notice("unreadable_column", message, name))


def _numbering(cells: Cells[Block], draft: Draft) -> Numbering:
    return lambda row: cells.first_number and cells.first_number + row + draft.empty_rows_before(row)


def _clues(cells: Cells[Block], options: ReadOptions, findings: Iterable[Finding]) -> Clues:
    delimiter, shown = cells.reading.get("delimiter"), {finding.evidence.shown for finding in findings}
    doubts_points = delimiter in _DELIMITERS_OF_DOUBT and len(cells.names) > 1
    return Clues(delimiter, options.decimal, options.date_order, shown, doubts_points)


def _spellings_to_change(findings: dict[int, Finding], clues: Clues) -> dict[int, Spelling | None]:
    changes: dict[int, Spelling | None] = {}
    for position, finding in findings.items():
        profile = finding.profile
        if profile.spelling != "time":
            spelling = settle_spelling(profile.name, profile.type, finding.evidence, clues)
            if spelling != profile.spelling:
                changes[position] = spelling
    return changes


def _require_fit(before: Finding, after: Finding, options: ReadOptions) -> None:
    option = "date_order" if before.profile.type == "datetime" else "decimal"
    if value := getattr(options, option):
        refuse_unfit_option(before, after, option, value)


def _share_markers(findings: dict[int, Finding], markers: Markers) -> list[int]:
    """A marker that the file's numbers use is missing among its text too. Gives the columns that hold any."""
    texts = {position: found for position, found in findings.items() if found.profile.type in LEVELLED}
    values = [found for position, found in findings.items() if position not in texts]
    shared: set[str] = set().union(*(found.markers_seen for found in values))
    # A bare NA says nothing of "NA" in quotes, but a model should know it as a gap wherever that is no level.
    bare = {"NA"} if any(found.has_bare_na for found in values) else set()
    for found in texts.values():
        gained = shared | (bare - found.markers_seen)
        markers[found.profile.name] = tuple(gained.union(markers[found.profile.name]))
        found.profile.missing_markers = sorted(gained.union(found.profile.missing_markers))
    return [position for position, found in texts.items() if shared & found.markers_seen]


def _could_have_decimal_commas(finding: Finding, clues: Clues) -> bool:
    """Whether a model that was trained on them would tip the balance."""
    profile = finding.profile
    if profile.type != "numeric" or not finding.evidence.torn or profile.spelling == "decimal_comma":
        return False
    return settle_spelling(profile.name, "numeric", finding.evidence, clues, "decimal_comma") == "decimal_comma"


def _is_litter(profile: ColumnProfile) -> bool:
    levels = [level.level for level in profile.commonest or ()]
    return profile.distinct == len(levels) and is_blank(levels)


def _reading(options: ReadOptions, cells: Cells[Block], findings: list[Finding]) -> dict[str, Any]:
    spellings = {finding.profile.spelling for finding in findings}
    orders = spellings.intersection(("dmy", "mdy"))
    found = {
        "decimal": "," if "decimal_comma" in spellings else ".",
        "date_order": orders.pop() if len(orders) == 1 else None,
    }
    return found | options.model_dump(exclude_defaults=True) | cells.reading


def _distinct_names(cells: Cells[Block]) -> list[str]:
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


def _forced_types(wished: dict[str, ColumnType], cells: Cells[Block], names: list[str]) -> dict[str, ColumnType]:
    for name, kind in wished.items():
        if name not in names:
            raise unknown_column(name, f"The option {kind}", names)
    declared: dict[str, ColumnType] = {names[position]: "categorical" for position in cells.categorical}
    return declared | wished
