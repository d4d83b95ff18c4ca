"""A file's cells as they were written, and their encoding for a feature."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ml.arrays import Floats
from ml.messages import ROWS_NAMED, Fault, InputError, Notice, row_error
from ml.table.options import ReadLimits
from ml.table.profile import ColumnProfile
from ml.table.schema import ALWAYS_MISSING, Feature, not_a_number, tidy
from ml.table.table import Column, Reading

# Missing wherever they stand among numbers.
USUAL_MARKERS = (
    *("NA", "N/A", "n/a", "na", "n.a.", "N.A.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN"),
    *("NULL", "null", "Null", "None", "none", "nil", "\\N", "-", "--", "–", "—", "."),
)


@dataclass
class Cells:
    """A table of text in pieces. A frame's columns are named by their positions, since `names` may repeat."""

    names: list[str]
    frames: Iterator[pl.DataFrame]
    reading: dict[str, Any]
    notices: list[Notice] = field(default_factory=list)


def text_schema(width: int) -> dict[str, type[pl.String]]:
    return {str(position): pl.String for position in range(width)}


def check_width(width: int, limits: ReadLimits) -> None:
    if width > limits.columns:
        raise InputError(
            "too_many_columns",
            f"The table has more than {limits.columns:,} columns. Send fewer, or raise MELONSERVE_MAX_COLUMNS.",
        )


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, len(frame), eager=True)
    for column in frame.iter_columns():
        empty &= column.str.strip_chars().fill_null("") == ""
        if not empty.any():
            return frame
    return frame.filter(~empty)


def read_numbers(cells: pl.Series, markers: tuple[str, ...]) -> tuple[pl.Series, pl.Series]:
    """The numbers, and by row the text that is neither a finite number nor blank; the rest of each is null."""
    numbers = cells.cast(pl.Float64, strict=False)
    if not markers and numbers.null_count() == cells.null_count() and numbers.is_finite().all():
        return numbers, cells.clear()
    cells = cells.str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False)
    marked = Feature("", "numeric", missing_markers=markers).missing_numbers
    known = numbers.is_finite().fill_null(False)
    blank = cells.is_in([*ALWAYS_MISSING, *markers]).fill_null(True)
    return numbers.set(~known | numbers.is_in(marked).fill_null(False), None), cells.set(known | blank, None)


def encode_cells(cells: pl.Series, feature: Feature, first_row: int = 0) -> Floats:
    """The cells as the feature's numbers or codes, with UNSEEN for a category that it lacks."""
    if feature.type == "categorical":
        spellings = cells.drop_nulls().unique()
        codes = pl.Series([feature.code(spelling) for spelling in spellings], dtype=pl.Float64)
        return cells.replace_strict(spellings, codes, default=None, return_dtype=pl.Float64).to_numpy(writable=True)
    numbers, words = read_numbers(cells, feature.missing_markers)
    wrong = (words.is_not_null() & ~words.is_in(USUAL_MARKERS)).arg_true()[:ROWS_NAMED]
    if len(wrong):
        faults = [Fault(row=first_row + row, column=feature.name, message=not_a_number(words[row])) for row in wrong]
        raise row_error("invalid_rows", faults)
    return numbers.to_numpy(writable=True)


def typed_column(cells: pl.Series, profile: ColumnProfile, like: Reading | None = None) -> Column:
    markers = tuple(profile.missing_markers)
    if like:
        # A word that was a marker only because this file's numbers use it may be a level in the other.
        own = markers if like.type == profile.type == "numeric" else set(markers).difference(USUAL_MARKERS)
        markers = tuple(sorted({*like.missing_markers, *own}))
        profile = profile.model_copy(update={"type": like.type})
    levels: tuple[str, ...] = ()
    if profile.type == "categorical":
        spellings = {tidy(spelling) for spelling in cells.drop_nulls().unique()}
        levels = tuple(sorted(spellings.difference(ALWAYS_MISSING, markers)))
    values = encode_cells(cells, Feature(profile.name, profile.type, levels, missing_markers=markers))
    return Column(profile.name, profile.type, np.ascontiguousarray(values), levels, markers)
