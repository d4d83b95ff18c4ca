"""Deciding a column's type from all of its cells."""

from dataclasses import dataclass, field, replace

import numpy as np

from ml.base.messages import ROWS_NAMED, Notice, advise, notice, quote
from ml.features.schema import Feature
from ml.table.cells.chunks import Batched, Chunk
from ml.table.cells.columns import LEVELLED, ColumnType, Spelling
from ml.table.cells.evidence import Evidence, date_evidence, number_evidence
from ml.table.cells.forms import BARE_NA, FLOAT, MOST_PLACES
from ml.table.cells.levels import USUAL_MARKERS
from ml.table.formats.totals import LastValue
from ml.table.inference import doubts
from ml.table.inference.encoding import Read, read_values
from ml.table.inference.guessing import likely_type
from ml.table.inference.level_profiles import profile_levels
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.value_profiles import Summary

_FEW_VALUES = 10


@dataclass
class Finding:
    """A column's profile, and by row the first words that spoil it.

    `markers_seen` are the usual markers that stand in it: as gaps among values, or as levels among levels.
    """

    profile: ColumnProfile
    notices: list[Notice] = field(default_factory=list)
    evidence: Evidence = field(default_factory=Evidence)
    markers_seen: set[str] = field(default_factory=set)
    has_bare_na: bool = False
    strays: dict[int, str] = field(default_factory=dict)
    # The first of the words that made it a column of categories.
    first_word: tuple[int, str] | None = None
    last_value: LastValue | None = None


@dataclass
class _Tally:
    """What one reading of a column as numbers or times comes to."""

    summary: Summary
    markers: set[str] = field(default_factory=set)
    has_bare_na: bool = False
    strays: dict[int, str] = field(default_factory=dict)
    words: int = 0
    ends_with_value: bool = False

    def add(self, first_row: int, chunk: Chunk, read: Read) -> None:
        values, spelt, words = read
        gaps = np.isnan(values)
        self.summary.add(values[~gaps] if gaps.any() else values, _most_places(chunk, read))
        self.has_bare_na |= bool(chunk.form_counts[BARE_NA])
        self.ends_with_value = not gaps[-1]
        if words.count():
            marked = words.is_in(USUAL_MARKERS)
            self.markers.update(words.filter(marked))
            rows = spelt.flagged(~marked)
            self.words += len(rows)
            for row in rows[: ROWS_NAMED - len(self.strays)].tolist():
                self.strays[first_row + row] = spelt.text(row).strip()


def infer(
    name: str, column: Batched, markers: tuple[str, ...], forced: ColumnType | None, settled: Spelling | None = None
) -> Finding:
    """A spelling that is not `settled` is the one that the cells show, or for now either."""
    kind, clock = (forced, False) if forced else likely_type(column, markers)
    if kind in LEVELLED:
        return _as_categories(name, column, markers, forced=forced)
    evidence, spelling = _spelling(column, kind, clock, settled)
    feature = Feature(name, kind, missing_markers=markers, spelling=spelling)
    summary = Summary(column.rows)
    tally = _Tally(summary)
    for first_row, chunk in column:
        tally.add(first_row, chunk, read_values(chunk, feature, spelling, rare_iso=not clock))
    all_markers = {*markers, *tally.markers}
    if tally.has_bare_na:
        all_markers.add("NA")
    profile = summary.profile(replace(feature, missing_markers=tuple(all_markers)))
    finding = Finding(
        profile,
        evidence=evidence,
        markers_seen=tally.markers if summary.count else set(),
        has_bare_na=tally.has_bare_na,
        strays=tally.strays,
    )
    if tally.words:
        return finding if forced else _despite_words(finding, column, markers, summary.count, tally.words)
    if not forced and len(tally.markers) > 1 and not summary.count:
        return _as_categories(name, column, markers)
    if profile.whole_numbers and not forced and (reason := doubts.why_codes(column, profile)):
        message = f"{quote(name)} was read as categories because {reason}."
        advice = advise(f"For numbers, upload with numeric={name}.", numeric=name)
        return _as_categories(name, column, markers, notice("read_as_codes", message, name, advice=advice))
    finding.notices += doubts.about_values(column.first, profile)
    if kind == "numeric" and not forced:
        finding.notices += doubts.spelt_two_ways(column.first, name)
    if kind == "numeric" and tally.ends_with_value and profile.distinct > 2:
        finding.last_value = summary.last_value()
    return finding


def _spelling(
    column: Batched, kind: ColumnType, clock: bool, settled: Spelling | None
) -> tuple[Evidence, Spelling | None]:
    """What the cells show, and the spelling that is used."""
    if clock:
        return Evidence("time"), "time"
    if kind == "datetime":
        evidence = date_evidence(column)
        return evidence, settled or evidence.shown or ("dmy" if evidence.torn else None)
    evidence = number_evidence(column)
    return evidence, settled or (None if evidence.plain else evidence.shown)


def _most_places(chunk: Chunk, read: Read) -> int | None:
    """None unless every value is a decimal with no more places than those that were held as decimals."""
    [places] = chunk.form_counts[: MOST_PLACES + 1].nonzero()
    if chunk.form_counts[FLOAT] or not len(places):
        return None
    most, others = int(places[-1]), read.values[read.spelt.rows]
    with np.errstate(over="ignore", invalid="ignore"):
        others_fit = not len(others) or np.array_equal(others.round(most), others, equal_nan=True)
    return most if others_fit else None


def _despite_words(finding: Finding, column: Batched, markers: tuple[str, ...], known: int, words: int) -> Finding:
    """A few words among measurements are strays. Otherwise the column holds categories."""
    profile = finding.profile
    row_of_units = list(finding.strays) == [0] and known > 4
    measured = profile.type == "datetime" or row_of_units or _measured(profile, known, words)
    if measured and words <= max(1, known // 10) and known > 1:
        return finding
    mostly_values = words <= known / (1 if measured else 10)
    notices = [_mixed(finding, words)] if mostly_values else []
    categories = _as_categories(profile.name, column, markers, *notices)
    return replace(categories, first_word=next(iter(finding.strays.items())))


def _as_categories(
    name: str, column: Batched, markers: tuple[str, ...], *notices: Notice, forced: ColumnType | None = None
) -> Finding:
    profile, found, marker_like = profile_levels(name, column, markers, forced)
    return Finding(profile, [*notices, *found, *doubts.about_levels(profile)], markers_seen=marker_like)


def _measured(profile: ColumnProfile, known: int, words: int) -> bool:
    """Whether the numbers are clearly measurements, and not a few codes beside a few words."""
    varied = profile.distinct > _FEW_VALUES or profile.distinct >= max(4, 0.8 * known)
    return varied or profile.whole_numbers is False or (words == 1 and known >= 20)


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
