"""Summing a column up."""

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import Notice, notice, quote
from ml.features.schema import Feature
from ml.table.cells.columns import ColumnType
from ml.table.cells.level_columns import tidy_levels
from ml.table.cells.levels import ALWAYS_MISSING
from ml.table.inference.identifiers import counts_rows, nearly_all_differ, numbers_are_ids
from ml.table.inference.profile import ColumnProfile, Histogram, LevelCount
from ml.table.inference.prose import is_prose

_COMMONEST = 10
_BINS = 20
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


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
        profile.identifier = numbers_are_ids(profile) or counts_rows(profile, known)
    return profile


def _blend(low: Floats, high: Floats, shares: Floats) -> Floats:
    return np.asarray(np.clip(low / 2 * (1 - shares) + high / 2 * shares, low / 2, high / 2) * 2)


def profile_categories(
    name: str, cells: pl.Series, markers: tuple[str, ...], forced: ColumnType | None
) -> tuple[ColumnProfile, list[Notice]]:
    """Or free text, if it is that or is `forced` to be."""
    spellings = cells.alias("level").value_counts()
    counts = spellings.with_columns(tidy_levels(spellings["level"])).group_by("level").agg(pl.col("count").sum())
    counts = counts.filter(~pl.col("level").is_in([*ALWAYS_MISSING, *markers]))
    known = int(counts["count"].sum())
    top = counts.top_k(_COMMONEST, by=["count", "level"], reverse=[False, True]).sort(
        "count", "level", descending=[True, False]
    )
    is_text = forced == "text" if forced else is_prose(counts["level"], counts["count"])
    profile = ColumnProfile(
        name=name,
        type="text" if is_text else "categorical",
        missing=len(cells) - known,
        distinct=len(counts),
        missing_markers=sorted(markers),
        identifier=not is_text and nearly_all_differ(len(counts), known),
        commonest=[LevelCount(level=text, count=count) for text, count in top.rows()],
    )
    return profile, [] if profile.identifier or is_text else _case_variants(name, cells, counts)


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
