"""Text as a name or a level, and the texts that stand for a missing value."""

import unicodedata

from ml.table.cells.numbers import is_exact_whole

ALWAYS_MISSING = ("", "?")
# Missing wherever they stand among numbers or dates.
USUAL_MARKERS = (
    *("NA", "N/A", "n/a", "na", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "None", "none", "nil", "\\N", "-", "--", "–", "—", "."),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!", "#ZAHL!", "#BEZUG!"),
)
ANY_MARKER = (*ALWAYS_MISSING, *USUAL_MARKERS)
# Levels that are the same in any case.
BOOLEANS = ("true", "false")
# What `str.strip` takes away. Polars has a list of its own, which lacks four of these.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def tidy_level(text: str) -> str:
    level = tidy(text)
    return level.lower() if len(level) < 6 and level.lower() in BOOLEANS else level


def as_level(cell: object) -> str:
    """The level that a text, a number or a boolean spells."""
    if isinstance(cell, str):
        return tidy_level(cell)
    if isinstance(cell, float) and is_exact_whole(cell):
        return str(int(cell))
    return str(cell).lower()
