"""A caller's value as a JSON value that means the same. Neither numpy nor pandas is imported to tell."""

import math
from collections.abc import Collection
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

EXACT_WHOLE_NUMBERS = 2**53


def plain(value: Any) -> Any:
    """What cannot be a cell becomes an empty list, which the server refuses only in a column that it needs."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is float:
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if kind is int:
        # A JSON parser may round a longer one.
        return value if abs(value) <= EXACT_WHOLE_NUMBERS else str(value)
    if kind.__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if isinstance(value, Decimal):
        return None if value.is_nan() else format(value, "f")
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Collection) and not isinstance(value, str):
        return []
    if kind.__module__ == "numpy":
        return plain(float(value) if value.dtype.kind == "f" else in_microseconds(value).item())
    return str(value)


def in_microseconds(values: Any) -> Any:
    """numpy hands out its finer times as bare integers."""
    return values.astype(f"{values.dtype.kind}8[us]") if values.dtype.kind in "mM" else values
