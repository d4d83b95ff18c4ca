"""Signs that a column is not what it was read as."""

import numpy as np
import polars as pl

from ml.base.messages import Notice, advise, notice, quote
from ml.table.cells.chunks import Batched, Chunk
from ml.table.cells.forms import FLOATS, MOST_PLACES, NUMBERS, POINTED, TIMES
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.inference.profile import ColumnProfile

_SAMPLE = 1000
_ROWS_COMPARED = 20_000
# 2010 to 2030, as spreadsheets count days.
_SERIAL_DATES = range(40_179, 47_849)
_LIKE_A_DATE = (
    r"^(\d{2,4}[-/]\d\d?[-/]\d\d?(\s.*)?|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*[- ]\d{2,4})$"
)
_SHORT_YEAR = r"^\s*\d\d[/.]\d\d[/.]\d\d(\s|$)"
_WITH_UNIT = r"^\s*(\p{Sc}\s?[\d.,]+|[+-]?\d[\d.,]*\s?[^\d\s.,:/+-]{1,8})\s*$"


def why_codes(column: Batched, profile: ColumnProfile) -> str | None:
    """For whole numbers."""
    if max(map(abs, profile.bounds)) >= EXACT_WHOLE_NUMBERS:
        too_long = any(chunk.spelt(FLOATS).texts.str.contains(r"^\s*-?\d{16,}\s*$").any() for _, chunk in column)
        return "its digits are too many for a number to hold" if too_long else None
    spelt = (chunk.spelt(NUMBERS).texts for _, chunk in column if chunk.spellings)
    if not any(texts.str.contains(r"^\s*0\d+\s*$").any() for texts in spelt):
        return None
    # Amounts are sometimes padded to one width, and unlike codes they may be zero.
    digits = (chunk.spelt().texts.str.extract(r"^\s*(0*[1-9]\d*)\s*$").drop_nulls() for _, chunk in column)
    is_padded = profile.min == 0 and len({width for texts in digits for width in texts.str.len_bytes().unique()}) <= 1
    return None if is_padded else "it has leading zeros"


def about_values(first: Chunk, profile: ColumnProfile) -> list[Notice]:
    """From a column's first batch."""
    name = profile.name
    if profile.whole_numbers and profile.distinct >= 5 and all(int(end) in _SERIAL_DATES for end in profile.bounds):
        message = (
            f"{quote(name)} was read as numbers, but may be a spreadsheet's serial dates. If so, save them as dates."
        )
        return [notice("maybe_dates", message, name)]
    year_last = profile.type == "datetime" and profile.spelling not in ("time", "ymd")
    if year_last and first.spelt(TIMES).texts.head(_SAMPLE).str.contains(_SHORT_YEAR).any():
        message = f"{quote(name)} has years of two digits, which were taken to come last."
        return [notice("short_years", message, name, advice=advise("Otherwise set date_order=ymd.", date_order="ymd"))]
    return []


def spelt_two_ways(first: Chunk, name: str) -> list[Notice]:
    """A program writes a number in one way, so 250.1 beside 250.10 may be two codes."""
    if np.count_nonzero(first.form_counts * POINTED) < 2:
        return []
    chunk = first.take(slice(_ROWS_COMPARED))
    forms, payload = chunk.forms, chunk.payload
    padded = np.flatnonzero((forms >= 2) & (forms <= MOST_PLACES) & (payload % 10 == 0))
    if not len(padded):
        return []
    # A decimal's digits and places as one number. It may wrap around, which at worst gives a needless warning.
    spellings = np.where(POINTED[forms], payload * 32 + forms, 0)
    shorter = payload[padded] // 10 * 32 + forms[padded] - 1
    if not len(twins := padded[np.isin(shorter, spellings)]):
        return []
    longer = chunk.take(twins[:1]).written()[0]
    message = f"{quote(name)} has both {longer[:-1]} and {longer}, which were read as one number."
    advice = advise(f"If they are different codes, upload with categorical={name}.", categorical=name)
    return [notice("maybe_codes", message, name, advice=advice)]


def about_levels(profile: ColumnProfile) -> list[Notice]:
    name, found = profile.name, []
    common = pl.Series([level.level for level in profile.commonest or ()], dtype=pl.String)
    has_units = profile.distinct > 4 and common.str.contains(_WITH_UNIT).all()
    if has_units and common.str.replace_all(r"[\d.,\s+-]", "").n_unique() <= 3:
        message = (
            f"{quote(name)} holds numbers with units, such as {quote(common[0])}, and was read as categories. "
            "For numbers, move the unit into the column's name and upload again."
        )
        found.append(notice("numbers_with_units", message, name))
    if profile.distinct > 2 and common.str.contains(_LIKE_A_DATE).all():
        message = (
            f"{quote(name)} looks like dates, such as {quote(common[0])}, but was read as categories. "
            "For times, write them in ISO 8601, as in 2024-03-31T14:30:00+01:00."
        )
        found.append(notice("unread_dates", message, name))
    return found
