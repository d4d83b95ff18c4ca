"""How many digits a number needs in order to say something."""

import math
from collections.abc import Iterable

USUAL_DIGITS, _MOST_DIGITS = 4, 15
_MOST_DECIMALS = 6


def digits_for(values: Iterable[float], least: int = USUAL_DIGITS) -> int:
    """The significant digits that tell these apart: 1012.54 beside 1012.12, and 3.142 beside 27."""
    halves = [value / 2 for value in values if math.isfinite(value)]
    if not halves or not (spread := max(halves) - min(halves)):
        return least
    shared = math.ceil(math.log10(max(map(abs, halves)) / spread))
    return min(max(shared + 2, least), _MOST_DIGITS)


def thousands(value: float) -> str:
    """The separator to format with. Four digits have none, since they may be a year."""
    return "," if abs(value) >= 10_000 else ""


def percentage(share: float) -> str:
    """With one decimal, or as many as keep a few rows from looking like none, and nearly all from looking like all."""
    gap = 100 * min(abs(share), abs(1 - share))
    decimals = max(-math.floor(math.log10(gap)), 1) if gap > 10**-_MOST_DECIMALS else 1
    return f"{share:.{decimals}%}"
