"""Whole columns as text and as levels."""

import polars as pl

from ml.table.cells.levels import BOOLEANS, SPACES


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def tidy_levels(cells: pl.Series) -> pl.Series:
    """`tidy_level` of each cell."""
    levels = cells.str.strip_chars(SPACES).str.strip_chars("\0").str.normalize("NFC")
    lowered = levels.str.to_lowercase()
    return lowered.zip_with(lowered.is_in(BOOLEANS).fill_null(False), levels)
