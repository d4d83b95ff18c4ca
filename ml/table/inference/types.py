"""Deciding a column's type from all of its cells."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Notice, advise, notice, quote
from ml.features.schema import Feature
from ml.table.cells.columns import LEVELLED, ColumnType, Spelling
from ml.table.cells.evidence import Evidence, date_evidence, number_evidence
from ml.table.cells.level_columns import as_text
from ml.table.cells.levels import ANY_MARKER, USUAL_MARKERS
from ml.table.cells.number_columns import parse_numbers, plain_numbers
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.cells.time_columns import parse_times
from ml.table.inference.encoding import separate_words
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.profiling import profile_categories, profile_values

_FEW_VALUES = 10
_SAMPLE = 1000
# 2010 to 2030, as spreadsheets count days.
_SERIAL_DATES = range(40_179, 47_849)
_LIKE_A_DATE = (
    r"^(\d{2,4}[-/]\d\d?[-/]\d\d?(\s.*)?|(19|20)\d\d[-/](0[1-9]|1[0-2])|"
    r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*[- ]\d{2,4})$"
)
_SHORT_YEAR = r"^\s*\d\d[/.]\d\d[/.]\d\d(\s|$)"
_WITH_UNIT = r"^\s*(\p{Sc}\s?[\d.,]+|[+-]?\d[\d.,]*\s?[^\d\s.,:/+-]{1,8})\s*$"


@dataclass
class Finding:
    """A column's profile, the usual markers that it was seen to use, and by row the words that spoil it."""

    profile: ColumnProfile
    notices: list[Notice] = field(default_factory=list)
    evidence: Evidence = field(default_factory=Evidence)
    markers_seen: set[str] = field(default_factory=set)
    strays: dict[int, str] = field(default_factory=dict)
    ends_with_sum: bool | None = None


def infer(
    name: str, cells: pl.Series, markers: tuple[str, ...], forced: ColumnType | None, settled: Spelling | None = None
) -> Finding:
    """A spelling that is not `settled` is the one that the cells show, or for now either."""
    kind, clock = (forced, False) if forced else likely_type(cells, markers)
    if kind in LEVELLED:
        return _as_categories(name, cells, markers, forced=forced)
    evidence, spelling, parsed = _parse(cells, kind, clock, settled)
    feature = Feature(name, kind, missing_markers=markers, spelling=spelling)
    values, words = separate_words(cells, parsed, feature)
    markers_seen, words = _separate_usual_markers(words)
    known = (values.drop_nulls() if values.has_nulls() else values).to_numpy()
    profile = profile_values(replace(feature, missing_markers=tuple({*markers, *markers_seen})), known, len(cells))
    finding = Finding(profile, evidence=evidence, markers_seen=markers_seen if len(known) else set())
    if words.count():
        finding.strays = {row: words[row] for row in words.is_not_null().arg_true()[:ROWS_NAMED]}
        return finding if forced else _despite_words(finding, cells, markers, known, words.count())
    if not forced and len(markers_seen) > 1 and not len(known):
        return _as_categories(name, cells, markers)
    if profile.whole_numbers and not forced and (reason := _why_codes(cells, profile)):
        message = f"{quote(name)} was read as categories because {reason}."
        advice = advise(f"For numbers, upload with numeric={name}.", numeric=name)
        return _as_categories(name, cells, markers, notice("read_as_codes", message, name, advice=advice))
    finding.notices += _doubts_about_dates(cells, profile)
    if kind == "numeric" and np.count_nonzero(known) > 3 and values[-1] is not None and profile.distinct > 2:
        finding.ends_with_sum = _ends_with_sum(known)
    return finding


def _parse(
    cells: pl.Series, kind: ColumnType, clock: bool, settled: Spelling | None
) -> tuple[Evidence, Spelling | None, pl.Series]:
    """What the cells show, the spelling that is used, and their values."""
    if clock:
        return Evidence("time"), "time", _parse_clocks(cells)
    if kind == "datetime":
        evidence = date_evidence(cells)
        order = settled or evidence.shown or ("dmy" if evidence.torn else None)
        return evidence, order, parse_times(cells, order)
    plain = plain_numbers(cells)
    evidence = number_evidence(cells, plain)
    mark = settled or (None if evidence.plain else evidence.shown)
    return evidence, mark, parse_numbers(cells, mark, plain)


def _parse_clocks(cells: pl.Series) -> pl.Series:
    """Until a column is known to hold times, 14 and 10:00-12:00 are likelier a count and a span."""
    return parse_times(cells, "time", rare_iso=False)


def _separate_usual_markers(words: pl.Series) -> tuple[set[str], pl.Series]:
    if not words.count():
        return set(), words
    marked = words.is_in(USUAL_MARKERS).fill_null(False)
    return set(words.filter(marked).unique()), words.set(marked, None)


def _despite_words(finding: Finding, cells: pl.Series, markers: tuple[str, ...], known: Floats, words: int) -> Finding:
    """A few words among measurements are strays. Otherwise the column holds categories."""
    profile = finding.profile
    row_of_units = list(finding.strays) == [0] and len(known) > 4
    measured = profile.type == "datetime" or row_of_units or _measured(profile, known, words)
    if measured and words <= max(1, len(known) // 10) and len(known) > 1:
        return finding
    mostly_values = words <= len(known) / (1 if measured else 10)
    notices = [_mixed(finding, words)] if mostly_values else []
    return _as_categories(profile.name, cells, markers, *notices)


def _doubts_about_dates(cells: pl.Series, profile: ColumnProfile) -> list[Notice]:
    name = profile.name
    if profile.whole_numbers and profile.distinct >= 5 and all(int(end) in _SERIAL_DATES for end in profile.bounds):
        message = (
            f"{quote(name)} was read as numbers, but may be a spreadsheet's serial dates. If so, save them as dates."
        )
        return [notice("maybe_dates", message, name)]
    year_last = profile.type == "datetime" and profile.spelling not in ("time", "ymd")
    if year_last and profile.distinct and cells.head(_SAMPLE).str.contains(_SHORT_YEAR).any():
        message = f"{quote(name)} has years of two digits, which were taken to come last."
        return [notice("short_years", message, name, advice=advise("Otherwise set date_order=ymd.", date_order="ymd"))]
    return []


def _ends_with_sum(known: Floats) -> bool:
    # In shares, so that no sum of huge numbers overflows.
    shares = known / len(known)
    return bool(known[-1] and np.isclose(shares[:-1].sum(), shares[-1], 1e-9, 0))


def likely_type(cells: pl.Series, markers: tuple[str, ...]) -> tuple[ColumnType, bool]:
    """What is worth trying on the whole column, by cells from all through it, and whether those are clock times."""
    # The commonest case first, in few steps, since a table may have thousands of columns.
    if cells.dtype != pl.String or cells.head(_SAMPLE).cast(pl.Float64, strict=False).count() == len(cells):
        return "numeric", False
    sample = cells.gather_every(max(len(cells) // _SAMPLE, 1) | 1).drop_nulls().str.strip_chars()
    blanks = [*ANY_MARKER, *markers]
    sample = sample.filter(~sample.is_in(blanks))
    if not len(sample):
        sample = cells.drop_nulls().str.strip_chars()
        sample = sample.filter(~sample.is_in(blanks)).head(_SAMPLE)
    half = len(sample) / 2
    if sample.cast(pl.Float64, strict=False).count() >= half:
        return "numeric", False
    if sample.str.contains(r"\d").sum() < 0.8 * half:
        return "categorical", False
    if (
        max(parse_numbers(sample, "decimal_point").count(), parse_numbers(sample, "decimal_comma").count())
        >= 0.8 * half
    ):
        return "numeric", False
    if sample.str.contains(r"\d[^\d].*[^\d]\d|\d:\d").sum() < half:
        return "categorical", False
    dates = max(parse_times(sample, "dmy").count(), parse_times(sample, "mdy").count())
    clock = _parse_clocks(sample).count()
    return "datetime" if max(dates, clock) >= half else "categorical", clock > dates


def _as_categories(
    name: str, cells: pl.Series, markers: tuple[str, ...], *notices: Notice, forced: ColumnType | None = None
) -> Finding:
    cells = as_text(cells)
    profile, found = profile_categories(name, cells, markers, forced)
    common = pl.Series([level.level for level in profile.commonest or ()], dtype=pl.String)
    units = common.str.replace_all(r"[\d.,\s+-]", "")
    if profile.distinct > 4 and common.str.contains(_WITH_UNIT).all() and units.n_unique() <= 3:
        message = (
            f"{quote(name)} holds numbers with units, such as {quote(common[0])}, and was read as categories. "
            "For numbers, move the unit into the column's name and upload again."
        )
        found.append(notice("numbers_with_units", message, name))
    if profile.distinct > 2 and common.str.contains(_LIKE_A_DATE).all():
        message = (
            f"{quote(name)} looks like dates, such as {quote(common[0])}, but was read as categories. "
            "For times, write them in ISO 8601, as in 2024-03-31T14:30:00+01:00."
        )
        found.append(notice("unread_dates", message, name))
    return Finding(profile, [*notices, *found])


def _measured(profile: ColumnProfile, known: Floats, words: int) -> bool:
    """Whether the numbers are clearly measurements, and not a few codes beside a few words."""
    varied = profile.distinct > _FEW_VALUES or profile.distinct >= max(4, 0.8 * len(known))
    return varied or profile.whole_numbers is False or (words == 1 and len(known) >= 20)


def _mixed(finding: Finding, count: int) -> Notice:
    name, (row, word) = finding.profile.name, next(iter(finding.strays.items()))
    kind = "dates" if finding.profile.type == "datetime" else "numbers"
    message = (
        f"{quote(name)} is mostly {kind}, but was read as categories because of text such as {quote(word)} in "
        f"row {row}."
    )
    marker = f"{name}:{word[:60]}"
    advice = advise(f"If that means missing, upload with missing={marker}.", missing=marker)
    return notice("mixed_column", message, name, finding.strays, count, advice)


def _why_codes(cells: pl.Series, profile: ColumnProfile) -> str | None:
    if max(map(abs, profile.bounds)) >= EXACT_WHOLE_NUMBERS:
        too_long = cells.dtype.is_integer() or (
            cells.dtype == pl.String and cells.str.contains(r"^\s*\d{16,}\s*$").any()
        )
        return "its digits are too many for a number to hold" if too_long else None
    if cells.dtype != pl.String or not cells.str.contains(r"^\s*0\d+\s*$").any():
        return None
    # Amounts are sometimes padded to one width, and unlike codes they may be zero.
    widths = cells.str.extract(r"^\s*(0*[1-9]\d*)\s*$").str.len_bytes().drop_nulls()
    return None if profile.min == 0 and widths.n_unique() <= 1 else "it has leading zeros"
