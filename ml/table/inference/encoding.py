"""From cells to a feature's numbers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Fault, quote, row_error
from ml.features.schema import Feature
from ml.table.cells.chunks import Batched, Chunk, Spelt
from ml.table.cells.columns import LEVELLED, Column, Reading, Spelling
from ml.table.cells.evidence import Evidence, Stored, date_evidence, number_evidence
from ml.table.cells.forms import END, FLOAT, NOTHING, NUMBERS, TIMES
from ml.table.cells.levels import ALWAYS_MISSING, USUAL_MARKERS, tidy_level
from ml.table.cells.number_columns import currency_signs
from ml.table.cells.spelling import Clues, settle_spelling
from ml.table.cells.time_zones import zone_of
from ml.table.cells.times import UTC_ZONE
from ml.table.cells.values import numbers_of, times_of
from ml.table.inference.profile import ColumnProfile

_IN_PLAIN_NUMBERS = b"0123456789+-.eE" + END
_NO_WORDS = pl.Series(dtype=pl.String)


class Read(NamedTuple):
    """Each row's value or NaN. For each of the `spelt` texts, `words` has it if it is neither a value nor missing.

    It may be empty if there are none.
    """

    values: Floats
    spelt: Spelt
    words: pl.Series


def read_values(chunk: Chunk, feature: Feature, spelling: Spelling | None, rare_iso: bool = True) -> Read:
    """Of numbers or times."""
    if feature.type == "datetime":
        # A marker such as 1900-01-01 is known by its text.
        typed = NOTHING if any(marker[:1].isdigit() for marker in feature.missing_markers) else TIMES
        values, spelt, of_texts = times_of(chunk, spelling, typed, rare_iso)
    else:
        values, spelt, of_texts = numbers_of(chunk, spelling)
        if feature.missing_numbers:
            values[np.isin(values, feature.missing_numbers)] = np.nan
    if not len(spelt.rows) or not (feature.missing_markers or of_texts.has_nulls()):
        return Read(values, spelt, _NO_WORDS)
    texts = spelt.texts.str.strip_chars()
    missing = texts.is_in([*ALWAYS_MISSING, *feature.missing_markers])
    values[spelt.flagged(missing & of_texts.is_not_null())] = np.nan
    return Read(values, spelt, texts.set(missing | of_texts.is_not_null(), None))


def encode_cells(chunk: Chunk, feature: Feature, spelling: Spelling | None, first_row: int = 0) -> Floats:
    """The cells as the feature's numbers or codes, with UNSEEN for a category that it lacks."""
    if feature.type in LEVELLED:
        return _encode_levels(_rewidened(chunk, feature).spelt(), feature, len(chunk))
    if feature.currency:
        _refuse_other_currencies(chunk.spelt(NUMBERS), feature, first_row)
    values, spelt, words = read_values(chunk, feature, spelling)
    if words.count():
        refuse_cells(spelt, ~words.is_in(USUAL_MARKERS), feature, first_row)
    return values


def texts_of(chunk: Chunk) -> list[str]:
    return chunk.written().fill_null("").to_list()


def refuse_cells(spelt: Spelt, wrong: pl.Series, feature: Feature, first_row: int = 0) -> None:
    """`wrong` flags the texts."""
    faults = [
        Fault(row=first_row + row, column=feature.name, message=feature.refusal(spelt.text(row).strip()))
        for row in spelt.flagged(wrong)[:ROWS_NAMED].tolist()
    ]
    if faults:
        raise row_error("invalid_rows", faults)


def _refuse_other_currencies(spelt: Spelt, feature: Feature, first_row: int) -> None:
    signs, faults = currency_signs(spelt.texts), []
    for row in spelt.flagged(signs != feature.currency)[:ROWS_NAMED].tolist():
        message = f"{quote(spelt.text(row))} {feature.other_currency(signs[spelt.code(row)])}"
        faults.append(Fault(row=first_row + row, column=feature.name, message=message))
    if faults:
        raise row_error("wrong_currency", faults)


def _encode_levels(spelt: Spelt, feature: Feature, rows: int) -> Floats:
    codes = np.fromiter(map(feature.code, spelt.texts.to_list()), np.float64, len(spelt.texts))
    return spelt.fill(np.full(rows, np.nan), codes)


def _rewidened(chunk: Chunk, feature: Feature) -> Chunk:
    """Readers widen narrow floats, so any number that fits one may have been one."""
    if not chunk.form_counts[FLOAT]:
        return chunk
    numbers = chunk.payload.view(np.float64).copy()
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = numbers.astype(np.float32)
    fits = (chunk.forms == FLOAT) & (narrow == numbers)
    numbers[fits] = feature.widen(narrow[fits])
    return Chunk(chunk.forms, numbers.view(np.int64), chunk.spellings)


def evidence_for(reading: Reading, chunk: Chunk) -> Evidence:
    """What the cells show of their spelling, if they are to be read like this."""
    if reading.type == "numeric":
        return number_evidence(Batched(chunk))
    if reading.type in LEVELLED or reading.spelling == "time":
        return Evidence()
    return date_evidence(Batched(chunk), reading.spelling)


def read_as(profile: ColumnProfile, like: Reading, chunk: Chunk) -> tuple[tuple[str, ...], Spelling | None]:
    """The missing markers and the spelling by which a stored column is read for another table's or a model's."""
    # A word that was a marker only because this file's numbers use it may be a level in the other.
    own = set(profile.missing_markers).difference(USUAL_MARKERS if like.type in LEVELLED else ())
    markers = tuple(sorted({*like.missing_markers, *own}))
    settled_at_upload = like.type == profile.type and profile.spelling != "time"
    stored = Stored(profile.spelling, profile.could_have_decimal_commas)
    evidence = stored if settled_at_upload else evidence_for(like, chunk)
    return markers, settle_spelling(like.name, like.type, evidence, Clues(), like.spelling)


def typed_column(chunk: Chunk, profile: ColumnProfile, like: Reading | None = None) -> Column:
    kind = like.type if like else profile.type
    markers, spelling = read_as(profile, like, chunk) if like else (tuple(profile.missing_markers), profile.spelling)
    levels: tuple[str, ...] = ()
    if kind in LEVELLED:
        spelt, spelling = chunk.spelt(), None
        levels = tuple(sorted(set(map(tidy_level, spelt.texts.to_list())).difference(ALWAYS_MISSING, markers)))
        feature = Feature(profile.name, "categorical", levels, missing_markers=markers)
        values = _encode_levels(spelt, feature, len(chunk))
    else:
        feature = Feature(profile.name, kind, missing_markers=markers, spelling=spelling)
        values = encode_cells(chunk, feature, spelling)
    currency = _currency(chunk, values) if kind == "numeric" else None
    zone = zone_of(chunk, values, profile.zone) if kind == "datetime" else UTC_ZONE
    return Column(profile.name, kind, values, levels, markers, spelling, currency, profile.declared_numeric, zone)


def _currency(chunk: Chunk, values: Floats) -> str | None:
    """Numbers that could be read have one at most."""
    if not chunk.spellings.translate(None, _IN_PLAIN_NUMBERS):
        return None
    spelt = chunk.spelt(NUMBERS)
    signs = currency_signs(spelt.texts)
    rows = spelt.flagged(signs.is_not_null())
    read = rows[~np.isnan(values[rows])]
    return str(signs[spelt.code(read[0])]) if len(read) else None
