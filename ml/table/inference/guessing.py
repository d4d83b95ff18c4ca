"""Which type is worth trying on a whole column."""

import numpy as np
import polars as pl

from ml.table.cells.chunks import Batched, Chunk
from ml.table.cells.columns import ColumnType
from ml.table.cells.forms import GAPS, NUMBERS, TIMES
from ml.table.cells.levels import ANY_MARKER
from ml.table.cells.number_columns import parse_numbers
from ml.table.cells.time_columns import is_period, parse_times

_SAMPLE = 1000


def likely_type(column: Batched, markers: tuple[str, ...]) -> tuple[ColumnType, bool]:
    """By cells from all through the first batch that has any; and whether those are clock times."""
    for _, chunk in column:
        filled = len(chunk) - chunk.count(GAPS)
        # The commonest cases first, in few steps, since a table may have thousands of columns.
        if 2 * chunk.count(NUMBERS) > filled and not markers:
            return "numeric", False
        if 2 * chunk.count(TIMES) > filled and not markers:
            return "datetime", False
        if filled and len(sample := _sample(chunk, [*ANY_MARKER, *markers])):
            return _type_of(sample)
    return "numeric", False


def _sample(chunk: Chunk, blanks: list[str]) -> pl.Series:
    def known(texts: pl.Series) -> pl.Series:
        stripped = texts.drop_nulls().str.strip_chars()
        return stripped.filter(~stripped.is_in(blanks))

    # An odd step, so that rows of two sorts that take turns are both seen.
    step = max(len(chunk) // _SAMPLE, 1) | 1
    spread_out = chunk.take(np.arange(0, len(chunk), step))
    sample = known(spread_out.trimmed().written())
    return sample if len(sample) else known(chunk.spelt().texts).head(_SAMPLE)


def _type_of(sample: pl.Series) -> tuple[ColumnType, bool]:
    half = len(sample) / 2
    if sample.cast(pl.Float64, strict=False).count() >= half:
        return "numeric", False
    if sample.str.contains(r"\d").sum() < 0.8 * half:
        return "categorical", False
    numbers = max(parse_numbers(sample, "decimal_point").count(), parse_numbers(sample, "decimal_comma").count())
    if numbers >= 0.8 * half:
        return "numeric", False
    if is_period(sample).sum() >= half:
        return "datetime" if _are_periods(sample) else "categorical", False
    if sample.str.contains(r"\d[^\d].*[^\d]\d|\d:\d").sum() < half:
        return "categorical", False
    dates = max(parse_times(sample, "dmy").count(), parse_times(sample, "mdy").count())
    # Until a column is known to hold times, 14 and 10:00-12:00 are likelier a count and a span.
    clock = parse_times(sample, "time", rare_iso=False).count()
    return "datetime" if max(dates, clock) >= half else "categorical", clock > dates


def _are_periods(sample: pl.Series) -> bool:
    """Case numbers such as 14/2018 and seasons such as 2010-11 only look like months."""
    periods = sample.filter(is_period(sample))
    years = periods.str.extract_groups(r"^\d\d(\d\d)[-/](\d\d)$").struct.unnest().cast(pl.Int64)
    are_seasons = ((years.to_series(0) + 1) % 100 == years.to_series(1)).fill_null(False).all()
    return not parse_times(periods, None).has_nulls() and not (are_seasons and periods.n_unique() > 1)
