"""A number as programs write it."""

import math
import re

EXACT_WHOLE_NUMBERS = 2**53
POINT_IN_DOUBT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None
