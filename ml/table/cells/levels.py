"""Text as a name or a level, and the texts that stand for a missing value."""

import unicodedata

ALWAYS_MISSING = ("", "?")
# Missing wherever they stand among numbers or dates.
USUAL_MARKERS = (
    *("NA", "N/A", "n/a", "na", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "None", "none", "nil", "\\N", "-", "--", "–", "—", "."),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!", "#ZAHL!", "#BEZUG!"),
)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def tidy_level(text: str) -> str:
    level = tidy(text)
    return level.lower() if len(level) < 6 and level.lower() in ("true", "false") else level
