"""Summing a column up."""

import re

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import Notice, notice, quote
from ml.features.schema import Feature
from ml.table.cells.level_columns import tidy_levels
from ml.table.cells.levels import ALWAYS_MISSING
from ml.table.inference.profile import ColumnProfile, Histogram, LevelCount

_COMMONEST = 10
_BINS = 20
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_FEWEST_IDS = 5
# A table that is sorted by one of these may count up in it by ones.
_MEASURE_NAME = re.compile(r"(?i:(^|[\W_])(age|year|month|week|day|hour|minute)s?($|[\W_]))|年")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|index|key)\.?$)|[a-z](Id|ID)$|编号|序号")


def profile_values(feature: Feature, known: Floats, rows: int) -> ColumnProfile:
    """Of numbers or times."""
    profile = ColumnProfile(
        name=feature.name,
        type=feature.type,
        missing=rows - len(known),
        distinct=0,
        spelling=feature.spelling,
        missing_markers=sorted(feature.missing_markers),
    )
    if not len(known):
        return profile
    # On some processors polars sorts a long column three times as fast as numpy.
    ordered, show = pl.Series(known).sort().to_numpy() if len(known) > 10_000 else np.sort(known), feature.show
    low, high = ordered[0], ordered[-1]
    profile.distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    # Halves and blends throughout, so that no sum of huge numbers overflows.
    mean = np.clip((known / (2 * len(known))).sum(), low / 2, high / 2) * 2
    profile.min, profile.max, profile.mean = show(low), show(high), show(mean)
    places = _QUANTILES * (len(known) - 1)
    quantiles = _blend(ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)], places % 1)
    profile.quantiles = {f"{share:g}": show(value) for share, value in zip(_QUANTILES, quantiles, strict=True)}
    edges = np.sort(_blend(low, high, np.linspace(0.0, 1.0, min(_BINS, profile.distinct) + 1)))
    counts = np.diff(np.searchsorted(ordered, edges[:-1]), append=len(known))
    profile.histogram = Histogram(edges=[show(edge) for edge in edges], counts=counts.tolist())
    if feature.type == "numeric":
        profile.whole_numbers = bool(low.is_integer() and np.all(known == np.trunc(known)))
        if profile.whole_numbers and profile.distinct >= max(0.95 * rows, _FEWEST_IDS):
            counter = not _MEASURE_NAME.search(feature.name) and _counts_rows(known)
            profile.identifier = counter or bool(_ID_NAME.search(feature.name))
    return profile


def _blend(low: Floats, high: Floats, shares: Floats) -> Floats:
    return np.asarray(np.clip(low / 2 * (1 - shares) + high / 2 * shares, low / 2, high / 2) * 2)


def _counts_rows(values: Floats) -> bool:
    """Whether the values rise or fall by ones, with gaps where rows were taken out."""
    steps = np.diff(values / 2) * np.sign(values[-1] / 2 - values[0] / 2)
    return bool(np.mean(steps > 0) >= 0.95 and np.median(steps) <= (5.0 if len(values) >= 30 else 0.5))


def profile_categories(name: str, cells: pl.Series, markers: tuple[str, ...]) -> tuple[ColumnProfile, list[Notice]]:
    spellings = cells.alias("level").value_counts()
    counts = spellings.with_columns(tidy_levels(spellings["level"])).group_by("level").agg(pl.col("count").sum())
    counts = counts.filter(~pl.col("level").is_in([*ALWAYS_MISSING, *markers]))
    known = int(counts["count"].sum())
    top = counts.top_k(_COMMONEST, by=["count", "level"], reverse=[False, True]).sort(
        "count", "level", descending=[True, False]
    )
    profile = ColumnProfile(
        name=name,
        type="categorical",
        missing=len(cells) - known,
        distinct=len(counts),
        missing_markers=sorted(markers),
        identifier=known >= _FEWEST_IDS and len(counts) >= 0.95 * known,
        commonest=[LevelCount(level=text, count=count) for text, count in top.rows()],
    )
    return profile, [] if profile.identifier else _case_variants(name, cells, counts)


def _case_variants(name: str, cells: pl.Series, counts: pl.DataFrame) -> list[Notice]:
    folded = pl.col("level").str.to_lowercase()
    alike = counts.filter(folded.is_duplicated()).sort(folded, "count", "level")
    if not len(alike):
        return []
    rarer, other = alike["level"][:2]
    rows = (tidy_levels(cells) == rarer).arg_true()
    message = (
        f"{quote(name)} has {quote(rarer)} (first in row {rows.first()}) beside {quote(other)}, and they count as two "
        "categories. If they mean the same, spell them alike and upload again."
    )
    return [notice("case_variants", message, name, rows)]
