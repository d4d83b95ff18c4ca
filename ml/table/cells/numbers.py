"""One number, as programs write it. Nothing here loads polars."""

import math
import re

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.messages import quote

EXACT_WHOLE_NUMBERS = 2**53
POINT_IN_DOUBT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PADDED = re.compile(r"[+-]?0\d")
_POINT_IN_DOUBT = re.compile(POINT_IN_DOUBT)


def parse_number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None


def meaning(text: str) -> float | None:
    """What spellings such as 1.0 and 1e0 have in common. A padded code has only its spelling."""
    number = None if _PADDED.match(text) else parse_number(text)
    return number if number is not None and abs(number) < EXACT_WHOLE_NUMBERS else None


def is_exact_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < EXACT_WHOLE_NUMBERS


def number_beyond_doubt(text: str) -> str:
    """A number that a program wrote, spelt so that its point cannot be taken for a thousands mark."""
    return f"{text}0" if _POINT_IN_DOUBT.match(text) else text


def as_written(narrow: Records) -> Floats:
    """Narrow floats by way of their shortest spelling, so that 0.1 does not become 0.10000000149."""
    return narrow.astype(str).astype(np.float64)


def not_a_number(value: object) -> str:
    return f"{quote(value)} is not a finite number. Send a number, or null or an empty cell if it is missing."
