"""Whole columns as text and as levels."""

import polars as pl

from ml.table.cells.levels import BOOLEANS, SPACES

# Tidying is slow, and leaves alone a Latin text that is no boolean and has a visible character at each end.
_MAYBE_UNTIDY = r"^[^!-~]|[^!-~]$|[^\x00-\u02ff]|^(?i:true|false)$"


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def tidy_levels(cells: pl.Series) -> pl.Series:
    """`tidy_level` of each cell."""
    if not len(places := cells.str.contains(_MAYBE_UNTIDY).arg_true()):
        return cells
    levels = cells.gather(places).str.strip_chars(SPACES).str.strip_chars("\0").str.normalize("NFC")
    lowered = levels.str.to_lowercase()
    return cells.clone().scatter(places, lowered.zip_with(lowered.is_in(BOOLEANS), levels))
