"""From cells to a feature's numbers."""

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Fault, row_error
from ml.features.schema import UNSEEN, Feature
from ml.table.cells.columns import Column, Reading, Spelling
from ml.table.cells.levels import ALWAYS_MISSING, USUAL_MARKERS, tidy_level
from ml.table.cells.number_columns import parse_numbers
from ml.table.cells.spelling import date_evidence, number_evidence, settle_date_order, settle_decimal
from ml.table.cells.time_columns import parse_times
from ml.table.formats.raw import as_text
from ml.table.inference.profile import ColumnProfile

# For so few, the fixed cost of each call to polars outweighs its speed.
_FEW_CELLS = 2000


def read_values(
    cells: pl.Series, feature: Feature, spelling: Spelling | None, plain: pl.Series | None = None
) -> tuple[pl.Series, pl.Series]:
    """The numbers or times, and by row the text that is neither one nor missing; the rest of each is null."""
    values = parse_times(cells, spelling) if feature.type == "datetime" else parse_numbers(cells, spelling, plain)
    if not feature.missing_markers and values.null_count() == cells.null_count():
        return values, pl.Series(dtype=pl.String)
    text = as_text(cells).str.strip_chars()
    missing = text.is_in([*ALWAYS_MISSING, *feature.missing_markers]).fill_null(True)
    if feature.type == "numeric":
        missing |= values.is_in(feature.missing_numbers).fill_null(False)
    return values.set(missing, None), text.set(missing | values.is_not_null(), None)


def encode_cells(cells: pl.Series, feature: Feature, spelling: Spelling | None, first_row: int = 0) -> Floats:
    """The cells as the feature's numbers or codes, with UNSEEN for a category that it lacks."""
    if feature.type == "categorical":
        cells = _as_levels(cells, feature) if cells.dtype.is_float() else as_text(cells)
        if len(cells) <= _FEW_CELLS:
            return np.fromiter(map(feature.code, cells.to_list()), np.float64, len(cells))
        spellings = cells.drop_nulls().unique()
        codes = pl.Series([feature.code(text) for text in spellings], dtype=pl.Float64)
        return cells.replace_strict(spellings, codes, default=None, return_dtype=pl.Float64).to_numpy(writable=True)
    values, words = read_values(cells, feature, spelling)
    if len(words) and len(wrong := (words.is_not_null() & ~words.is_in(USUAL_MARKERS)).arg_true()[:ROWS_NAMED]):
        faults = [Fault(row=first_row + row, column=feature.name, message=feature.refusal(words[row])) for row in wrong]
        raise row_error("invalid_rows", faults)
    return values.to_numpy(writable=True)


def _as_levels(numbers: pl.Series, feature: Feature) -> pl.Series:
    """A column of narrow floats has been widened, which turned the level 0.1 into 0.10000000149."""
    wide, narrow = as_text(numbers), numbers.cast(pl.Float32)
    unseen = [text for text in wide.drop_nulls().unique() if feature.code(text) == UNSEEN]
    return (
        as_text(narrow).zip_with((wide.is_in(unseen) & (narrow == numbers)).fill_null(False), wide) if unseen else wide
    )


def read_as(profile: ColumnProfile, like: Reading, cells: pl.Series) -> tuple[tuple[str, ...], Spelling | None]:
    """The missing markers and the spelling by which a stored column is read for another table's or a model's."""
    # A word that was a marker only because this file's numbers use it may be a level in the other.
    own = set(profile.missing_markers).difference(USUAL_MARKERS if like.type == "categorical" else ())
    markers = tuple(sorted({*like.missing_markers, *own}))
    if like.type == "datetime" and "time" in (like.spelling, profile.spelling):
        return markers, "time" if like.spelling == "time" else None
    if like.spelling == "decimal_comma" and profile.could_have_decimal_commas:
        return markers, like.spelling
    if like.type in (profile.type, "categorical"):
        return markers, profile.spelling
    if like.type == "datetime":
        return markers, settle_date_order(like.name, date_evidence(cells), None, (), like.spelling)
    return markers, settle_decimal(like.name, number_evidence(cells), None, (), None, like.spelling)


def typed_column(cells: pl.Series, profile: ColumnProfile, like: Reading | None = None) -> Column:
    kind = like.type if like else profile.type
    markers, spelling = read_as(profile, like, cells) if like else (tuple(profile.missing_markers), profile.spelling)
    levels: tuple[str, ...] = ()
    if kind == "categorical":
        spellings = {tidy_level(text) for text in as_text(cells).drop_nulls().unique()}
        levels, spelling = tuple(sorted(spellings.difference(ALWAYS_MISSING, markers))), None
    feature = Feature(profile.name, kind, levels, missing_markers=markers, spelling=spelling)
    return Column(
        profile.name, kind, np.ascontiguousarray(encode_cells(cells, feature, spelling)), levels, markers, spelling
    )
