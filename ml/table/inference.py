"""Deciding a column's type from all of its cells."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ml.arrays import Floats
from ml.messages import ROWS_NAMED, Fault, Notice, notice, quote, row_error
from ml.table.cells import USUAL_MARKERS, read_numbers
from ml.table.profile import ColumnProfile, LevelCount
from ml.table.schema import ALWAYS_MISSING, EXACT_WHOLE_NUMBERS
from ml.table.table import ColumnType

_COMMONEST = 10
_FEW_VALUES = 10
_FEWEST_IDS = 5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|index|key)\.?$)|[a-z](Id|ID)$|编号|序号")


@dataclass
class Finding:
    """A column's profile, with the usual markers that it was seen to use."""

    profile: ColumnProfile
    notices: list[Notice] = field(default_factory=list)
    markers_seen: set[str] = field(default_factory=set)


def infer(name: str, cells: pl.Series, markers: tuple[str, ...], forced: ColumnType | None) -> Finding:
    if forced == "categorical":
        return Finding(profile_categories(name, cells, markers))
    numbers, words = read_numbers(cells, markers)
    marked = words.is_in(USUAL_MARKERS).fill_null(False)
    markers_seen = set(words.filter(marked).unique())
    words = words.set(marked, None)
    known = numbers.drop_nulls().to_numpy()
    notices: list[Notice] = []
    if words.count() or (markers_seen and not len(known) and len(markers_seen) > 1):
        notices = _weigh_words(name, known, words, forced is not None)
        return Finding(profile_categories(name, cells, markers), notices)
    profile = _profile_numbers(name, known, len(cells), sorted({*markers, *markers_seen}))
    if profile.whole_numbers and not forced and (reason := _why_codes(cells, profile)):
        message = f"{quote(name)} was read as categories because {reason}. For numbers, upload with numeric={name}."
        return Finding(profile_categories(name, cells, markers), [notice("read_as_codes", message, name)])
    return Finding(profile, notices, markers_seen if len(known) else set())


def _weigh_words(name: str, known: Floats, words: pl.Series, forced: bool) -> list[Notice]:
    """Refuse a few words among what are clearly measurements; mention them if they are too many for that."""
    count, distinct = words.count(), len(np.unique(known))
    measured = distinct > _FEW_VALUES or distinct >= max(4, 0.8 * len(known)) or bool(np.any(known % 1))
    if not forced and not (measured and count <= len(known)):
        return []
    rows = words.is_not_null().arg_true()[:ROWS_NAMED].to_list()
    if forced or count <= max(1, len(known) // 10):
        remedy = "Mend the cell, or upload with missing={0}:{1} to count it as missing, or with categorical={0}."
        faults = [
            Fault(
                row=row,
                column=name,
                message=f"{quote(words[row])} stands among numbers. {remedy.format(name, words[row][:60])}",
            )
            for row in rows
        ]
        raise row_error("text_among_numbers", faults)
    message = (
        f"{quote(name)} is mostly numbers, but was read as categories because of text such as {quote(words[rows[0]])} "
        f"in row {rows[0]}. If that means missing, upload with missing={name}:{words[rows[0]][:60]}."
    )
    return [notice("mixed_column", message, name, rows)]


def _why_codes(cells: pl.Series, profile: ColumnProfile) -> str | None:
    if max(abs(profile.min or 0), abs(profile.max or 0)) >= EXACT_WHOLE_NUMBERS:
        if cells.str.contains(r"^\s*\d{16,}\s*$").any():
            return "its digits are too many for a number to hold"
        return None
    if not cells.str.contains(r"^\s*0\d+\s*$").any():
        return None
    # Amounts are sometimes padded to one width, and unlike codes they may be zero.
    widths = cells.str.extract(r"^\s*(0*[1-9]\d*)\s*$").str.len_bytes().drop_nulls()
    return None if profile.min == 0 and widths.n_unique() == 1 else "it has leading zeros"


def _profile_numbers(name: str, known: Floats, rows: int, markers: list[str]) -> ColumnProfile:
    profile = ColumnProfile(name=name, type="numeric", missing=rows - len(known), distinct=0, missing_markers=markers)
    if len(known):
        ordered = np.sort(known)
        profile.distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        profile.min, profile.max = float(ordered[0]), float(ordered[-1])
        profile.mean = float(np.clip((known / (2 * len(known))).sum(), profile.min / 2, profile.max / 2) * 2)
        profile.whole_numbers = bool(np.all(known == np.trunc(known)))
        if profile.whole_numbers and profile.distinct == rows >= _FEWEST_IDS:
            profile.identifier = bool(_ID_NAME.search(name)) or _counts_rows(known)
    return profile


def _counts_rows(values: Floats) -> bool:
    """Whether the values rise or fall by ones, with gaps where rows were taken out."""
    steps = np.diff(values / 2) * np.sign(values[-1] / 2 - values[0] / 2)
    return bool(steps.min() > 0 and np.median(steps) <= (5.0 if len(values) >= 30 else 0.5))


def profile_categories(name: str, cells: pl.Series, markers: tuple[str, ...]) -> ColumnProfile:
    counts = (
        cells.alias("level")
        .value_counts()
        .group_by(pl.col("level").str.strip_chars().str.normalize("NFC"))
        .agg(pl.col("count").sum())
        .filter(~pl.col("level").is_in([*ALWAYS_MISSING, *markers]))
    )
    known = int(counts["count"].sum())
    top = counts.top_k(_COMMONEST, by=["count", "level"], reverse=[False, True])
    return ColumnProfile(
        name=name,
        type="categorical",
        missing=len(cells) - known,
        distinct=len(counts),
        missing_markers=sorted(markers),
        identifier=known >= _FEWEST_IDS and len(counts) >= 0.95 * known,
        commonest=[
            LevelCount(level=level, count=count)
            for level, count in sorted(top.rows(), key=lambda row: (-row[1], row[0]))
        ],
    )
