"""The zone that a column of times was written in, as a table of offsets that needs no database of zones later."""

from bisect import bisect_left
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ml.base.arrays import Floats, Ints
from ml.table.cells.chunks import Chunk
from ml.table.cells.forms import TIMES
from ml.table.cells.times import SECONDS_A_DAY, UTC_ZONE, Zone, zone_names

_WEEK, _YEAR = 7 * SECONDS_A_DAY, 31_556_952
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A zone's changes are listed from a little before the column's times until long after them, and within 1900 to 2200.
_YEARS_BEFORE, _YEARS_AFTER = 5, 30
_EARLIEST, _LATEST = -70 * _YEAR, 230 * _YEAR
_CELLS_READ, _CELLS_COMPARED = 20_000, 200
_CLOCK = r"(?i)(?:^|[t ])\d[\d:.,]*(?: ?[ap]m)? ?(?:z|utc|gmt)?"
_OFFSET = _CLOCK + r"(?<sign>[+-])(?<hour>[01]\d|2[0-3]):?(?<minute>[0-5]\d)?\s*$"
_BARE_DATE = r"^\s*\d+-\d+(-\d+)?\s*$"


def zone_of(chunk: Chunk, days: Floats, declared: str | None = None) -> Zone:
    """The zone that the file's format has `declared`, or else the one that explains most of the cells' offsets."""
    known = np.flatnonzero(~np.isnan(days))
    if not len(known) or not (declared or len(chunk.spelt(TIMES).texts)):
        return UTC_ZONE
    rows = _evenly_spaced(known, _CELLS_READ)
    rows = rows[np.argsort(days[rows], kind="stable")]
    moments = np.clip(np.round(days[rows] * SECONDS_A_DAY), _EARLIEST, _LATEST).astype(np.int64)
    if declared and declared in zone_names():
        return _listed(ZoneInfo(declared), moments, declared)
    offsets = _written_offsets(chunk.take(rows).written())
    usual = Counter(offsets.tolist()).most_common(1)[0][0]
    if (offsets != usual).any() and (region := _region_of(moments, offsets, usual)):
        return _listed(region, moments)
    return Zone(_offset_name(usual), (), (usual,)) if usual else UTC_ZONE


def _evenly_spaced(items: Ints, most: int) -> Ints:
    return items[:: -(-len(items) // most) or 1]


def _written_offsets(cells: pl.Series) -> Ints:
    """0 for a time that has none, since that is taken as UTC."""
    size = pl.col("hour").cast(pl.Int64) * 3600 + pl.col("minute").cast(pl.Int64).fill_null(0) * 60
    offset = pl.when(pl.col("sign") == "-").then(-size).otherwise(size).fill_null(0)
    parts = cells.set(cells.str.contains(_BARE_DATE), None).str.extract_groups(_OFFSET).struct.unnest()
    return parts.select(offset).to_series().to_numpy()


def _region_of(moments: Ints, offsets: Ints, usual: int) -> ZoneInfo | None:
    """None unless a region's rules explain the offsets better than the usual one alone does."""
    # The times on either side of a change tell regions apart best.
    before_change = _evenly_spaced(np.flatnonzero(np.diff(offsets)), _CELLS_COMPARED // 4)
    rows = np.concatenate([_evenly_spaced(np.arange(len(moments)), _CELLS_COMPARED), before_change, before_change + 1])
    written = list(zip(moments[rows].tolist(), offsets[rows].tolist(), strict=True))
    usual_moments = moments[offsets == usual]
    typical = int(usual_moments[len(usual_moments) // 2])
    regions = [ZoneInfo(name) for name in zone_names() if "/" in name]
    agreement = {
        region: sum(_offset_at(region, moment) == offset for moment, offset in written)
        for region in regions
        if _offset_at(region, typical) == usual
    }
    best = max(agreement.values(), default=0)
    if best <= np.count_nonzero(offsets[rows] == usual):
        return None
    # Regions that agree so far may part later. The rules that most of them follow are the likeliest.
    next_year = range(int(moments[-1]), int(moments[-1]) + _YEAR, _WEEK)
    rules = {
        region: tuple(_offset_at(region, moment) for moment in next_year)
        for region, agreed in agreement.items()
        if agreed == best
    }
    followers = Counter(rules.values())
    return max(rules, key=lambda region: followers[rules[region]])


def _listed(region: ZoneInfo, moments: Ints, name: str | None = None) -> Zone:
    """Many regions share their rules, so one that was only inferred is named by its offsets."""
    weeks = range(int(moments[0]) - _YEARS_BEFORE * _YEAR, int(moments[-1]) + _YEARS_AFTER * _YEAR, _WEEK)
    changes, offsets = list[int](), [_offset_at(region, weeks[0])]
    for week in weeks:
        if (offset := _offset_at(region, week)) != offsets[-1]:
            changes.append(_change_before(region, week))
            offsets.append(offset)
    used = {_offset_at(region, moment) for moment in _evenly_spaced(moments, _CELLS_COMPARED).tolist()}
    return Zone(name or "/".join(map(_offset_name, sorted(used))), tuple(changes), tuple(offsets))


def _change_before(region: ZoneInfo, moment: int) -> int:
    """The second, in the week up to this moment, from which the region has had its offset."""
    week, offset = range(moment - _WEEK, moment + 1), _offset_at(region, moment)
    return week[bisect_left(week, True, key=lambda second: _offset_at(region, second) == offset)]


def _offset_at(region: ZoneInfo, moment: int) -> int:
    offset = (_EPOCH + timedelta(seconds=moment)).astimezone(region).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def _offset_name(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
