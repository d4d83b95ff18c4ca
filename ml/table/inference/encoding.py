"""From cells to a feature's numbers."""

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Fault, quote, row_error
from ml.features.schema import Feature
from ml.table.cells.columns import LEVELLED, Column, Reading, Spelling
from ml.table.cells.evidence import Evidence, Stored, date_evidence, number_evidence
from ml.table.cells.level_columns import as_text
from ml.table.cells.levels import ALWAYS_MISSING, USUAL_MARKERS, tidy_level
from ml.table.cells.number_columns import currency_signs, parse_numbers
from ml.table.cells.spelling import Clues, settle_spelling
from ml.table.cells.time_columns import parse_times
from ml.table.cells.time_zones import zone_of
from ml.table.cells.times import UTC_ZONE
from ml.table.inference.profile import ColumnProfile

# For so few, the fixed cost of each call to polars outweighs its speed.
_FEW_CELLS = 2000


def separate_words(cells: pl.Series, values: pl.Series, feature: Feature) -> tuple[pl.Series, pl.Series]:
    """The parsed values without the missing ones, and by row the text that is neither; the rest of each is null."""
    if not feature.missing_markers and values.null_count() == cells.null_count():
        return values, pl.Series(dtype=pl.String)
    text = as_text(cells).str.strip_chars()
    missing = text.is_in([*ALWAYS_MISSING, *feature.missing_markers]).fill_null(True)
    if feature.type == "numeric":
        missing |= values.is_in(feature.missing_numbers).fill_null(False)
    return values.set(missing, None), text.set(missing | values.is_not_null(), None)


def encode_cells(cells: pl.Series, feature: Feature, spelling: Spelling | None, first_row: int = 0) -> Floats:
    """The cells as the feature's numbers or codes, with UNSEEN for a category that it lacks."""
    if feature.type in LEVELLED:
        return _encode_levels(cells, feature)
    if feature.currency:
        _refuse_other_currencies(cells, feature, first_row)
    parse = parse_times if feature.type == "datetime" else parse_numbers
    values, words = separate_words(cells, parse(cells, spelling), feature)
    if len(words):
        refuse_cells(words, words.is_not_null() & ~words.is_in(USUAL_MARKERS), feature, first_row)
    return values.to_numpy(writable=True)


def texts_of(cells: pl.Series) -> list[str]:
    return as_text(cells).fill_null("").to_list()


def refuse_cells(cells: pl.Series, wrong: pl.Series, feature: Feature, first_row: int = 0) -> None:
    rows = wrong.arg_true()[:ROWS_NAMED]
    if faults := [Fault(row=first_row + row, column=feature.name, message=feature.refusal(cells[row])) for row in rows]:
        raise row_error("invalid_rows", faults)


def _refuse_other_currencies(cells: pl.Series, feature: Feature, first_row: int) -> None:
    signs, faults = currency_signs(cells), []
    for row in (signs != feature.currency).arg_true()[:ROWS_NAMED]:
        message = f"{quote(cells[row])} {feature.other_currency(signs[row])}"
        faults.append(Fault(row=first_row + row, column=feature.name, message=message))
    if faults:
        raise row_error("wrong_currency", faults)


def _encode_levels(cells: pl.Series, feature: Feature) -> Floats:
    cells = as_text(_rewidened(cells, feature) if cells.dtype.is_float() else cells)
    if len(cells) <= _FEW_CELLS:
        return np.fromiter(map(feature.code, cells.to_list()), np.float64, len(cells))
    spellings = cells.drop_nulls().unique()
    codes = pl.Series([feature.code(text) for text in spellings], dtype=pl.Float64)
    return cells.replace_strict(spellings, codes, default=None, return_dtype=pl.Float64).to_numpy(writable=True)


def _rewidened(numbers: pl.Series, feature: Feature) -> pl.Series:
    """Readers widen narrow floats, so any number that fits one may have been one."""
    narrow = numbers.cast(pl.Float32)
    fits = (narrow == numbers).fill_null(False)
    return pl.Series(feature.widen(narrow.to_numpy())).zip_with(fits, numbers) if fits.any() else numbers


def evidence_for(reading: Reading, cells: pl.Series) -> Evidence:
    """What the cells show of their spelling, if they are to be read like this."""
    if reading.type == "numeric":
        return number_evidence(cells)
    if reading.type in LEVELLED or reading.spelling == "time":
        return Evidence()
    return date_evidence(cells, reading.spelling)


def read_as(profile: ColumnProfile, like: Reading, cells: pl.Series) -> tuple[tuple[str, ...], Spelling | None]:
    """The missing markers and the spelling by which a stored column is read for another table's or a model's."""
    # A word that was a marker only because this file's numbers use it may be a level in the other.
    own = set(profile.missing_markers).difference(USUAL_MARKERS if like.type in LEVELLED else ())
    markers = tuple(sorted({*like.missing_markers, *own}))
    settled_at_upload = like.type == profile.type and profile.spelling != "time"
    stored = Stored(profile.spelling, profile.could_have_decimal_commas)
    evidence = stored if settled_at_upload else evidence_for(like, cells)
    return markers, settle_spelling(like.name, like.type, evidence, Clues(), like.spelling)


def typed_column(cells: pl.Series, profile: ColumnProfile, like: Reading | None = None) -> Column:
    kind = like.type if like else profile.type
    markers, spelling = read_as(profile, like, cells) if like else (tuple(profile.missing_markers), profile.spelling)
    levels: tuple[str, ...] = ()
    if kind in LEVELLED:
        spellings = {tidy_level(text) for text in as_text(cells).drop_nulls().unique()}
        levels, spelling = tuple(sorted(spellings.difference(ALWAYS_MISSING, markers))), None
    feature = Feature(
        profile.name, "categorical" if kind == "text" else kind, levels, missing_markers=markers, spelling=spelling
    )
    values = np.ascontiguousarray(encode_cells(cells, feature, spelling))
    currency = _currency(cells, values) if kind == "numeric" else None
    zone = zone_of(cells, values, profile.zone) if kind == "datetime" else UTC_ZONE
    return Column(profile.name, kind, values, levels, markers, spelling, currency, profile.declared_numeric, zone)


def _currency(cells: pl.Series, values: Floats) -> str | None:
    """Numbers that could be read have one at most."""
    signs = currency_signs(cells).filter(~np.isnan(values)).drop_nulls()
    return str(signs[0]) if len(signs) else None
