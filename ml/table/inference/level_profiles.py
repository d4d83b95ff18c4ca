"""Summing up a column of categories or texts, exactly, with about one batch of it in memory at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ml.base.messages import ROWS_NAMED, Notice, notice, quote
from ml.base.spool import Span, Spool
from ml.table.cells.chunks import Batched, Chunk
from ml.table.cells.columns import ColumnType
from ml.table.cells.forms import BARE_NA
from ml.table.cells.level_columns import tidy_levels
from ml.table.cells.levels import ALWAYS_MISSING, USUAL_MARKERS
from ml.table.inference.identifiers import nearly_all_differ
from ml.table.inference.profile import ColumnProfile, LevelCount
from ml.table.inference.prose import is_prose, sample_of_texts

_COMMONEST, _SAMPLE = 10, 1000
_LEVELS_HELD, _BYTES_HELD = 1 << 19, 16 << 20
_FOLDED = pl.col("level").str.to_lowercase()


class Levels(NamedTuple):
    """`marker_like` are the levels that would be missing among numbers."""

    profile: ColumnProfile
    notices: list[Notice]
    marker_like: set[str]


def profile_levels(name: str, column: Batched, markers: tuple[str, ...], forced: ColumnType | None) -> Levels:
    """Of categories; or of free text, if it is that or is `forced` to be."""
    distinct = known = alone = 0
    commonest, samples, marker_like = list[tuple[str, int]](), list[str](), set[str]()
    groups = _Groups(column, markers, pl.col("level"))
    for counts in groups:
        distinct, known = distinct + len(counts), known + int(counts["count"].sum())
        alone += int((counts["count"] == 1).sum())
        # Copied out, since a few texts of a frame keep all of its memory.
        commonest += _commonest(counts).rows()
        samples = sample_of_texts(pl.concat([pl.Series(samples, dtype=pl.String), counts["level"]])).to_list()
        marker_like.update(counts["level"].filter(counts["level"].is_in(USUAL_MARKERS)))
    if groups.has_bare_na and "NA" not in {*marker_like, *markers}:
        markers = (*markers, "NA")
    is_text = forced == "text" if forced else is_prose(pl.Series(samples, dtype=pl.String), alone / max(known, 1))
    top = sorted(commonest, key=lambda found: (-found[1], found[0]))[:_COMMONEST]
    profile = ColumnProfile(
        name=name,
        type="text" if is_text else "categorical",
        missing=column.rows - known,
        distinct=distinct,
        missing_markers=sorted(markers),
        identifier=not is_text and nearly_all_differ(distinct, known),
        commonest=[LevelCount(level=text, count=count) for text, count in top],
    )
    if profile.identifier or is_text:
        return Levels(profile, [], marker_like)
    by_case = groups if groups.are_one else _Groups(column, markers, _FOLDED)
    return Levels(profile, _case_variants(name, column, by_case), marker_like)


def _commonest(counts: pl.DataFrame) -> pl.DataFrame:
    """In order, and alphabetically where they tie."""

    def first_of(some: pl.DataFrame) -> pl.DataFrame:
        return some.sort("count", "level", descending=[True, False]).head(_COMMONEST)

    if len(counts) > _SAMPLE:
        # The last of a sample's best rules out most others, which spares sorting them.
        level, count = first_of(counts.gather_every(len(counts) // _SAMPLE)).row(-1)
        counts = counts.filter((pl.col("count") > count) | ((pl.col("count") == count) & (pl.col("level") <= level)))
    return first_of(counts)


class _Groups:
    """Each level with its rows. If they are too many for memory, they come in groups, where one key has one group."""

    def __init__(self, column: Batched, markers: tuple[str, ...], key: pl.Expr) -> None:
        self._held, self._key = list[pl.DataFrame](), key
        self._spool, self._spans = Spool(), [list[Span]() for _ in range(len(column))]
        self.has_bare_na = False
        for _, chunk in column:
            if self._holds_too_much():
                self._put_aside()
            self._held.append(_counts_in(chunk, markers))
            self.has_bare_na |= bool(chunk.form_counts[BARE_NA])
        self.are_one = not any(self._spans)
        if self.are_one:
            self._held = [_summed(pl.concat(self._held))]
        else:
            self._put_aside()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if self.are_one:
            return iter(self._held)
        return (
            _summed(pl.concat(pl.read_ipc_stream(self._spool.read(*span)) for span in spans))
            for spans in self._spans
            if spans
        )

    def _holds_too_much(self) -> bool:
        too_many = sum(map(len, self._held)) > _LEVELS_HELD
        return too_many or sum(counts.estimated_size() for counts in self._held) > _BYTES_HELD

    def _put_aside(self) -> None:
        counts, self._held = pl.concat(self._held), []
        dealt = counts.with_columns(group=self._key.hash() % len(self._spans))
        for (group,), levels in dealt.partition_by("group", include_key=False, as_dict=True).items():
            self._spans[group].append(self._spool.add(levels.write_ipc_stream(None).getbuffer()))


def _counts_in(chunk: Chunk, markers: tuple[str, ...]) -> pl.DataFrame:
    spelt = chunk.spelt()
    counts = pl.DataFrame({"level": tidy_levels(spelt.texts), "count": spelt.counts})
    return counts.filter(~pl.col("level").is_in([*ALWAYS_MISSING, *markers]))


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("level").agg(pl.col("count").sum())


def _case_variants(name: str, column: Batched, groups: _Groups) -> list[Notice]:
    alike = pl.concat([counts.filter(_FOLDED.is_duplicated()) for counts in groups])
    if not len(alike):
        return []
    rarer, other = alike.sort(_FOLDED, "count", "level")["level"][:2]
    spelts = ((first_row, chunk.spelt()) for first_row, chunk in column)
    rows = np.concatenate([first_row + spelt.flagged(tidy_levels(spelt.texts) == rarer) for first_row, spelt in spelts])
    message = (
        f"{quote(name)} has {quote(rarer)} (first in row {rows[0]}) beside {quote(other)}, and they count as two "
        "categories. If they mean the same, spell them alike and upload again."
    )
    return [notice("case_variants", message, name, rows[:ROWS_NAMED], len(rows))]
