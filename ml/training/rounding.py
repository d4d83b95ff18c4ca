"""Numbers that differ only by the rounding of the program that computed them."""

from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats
from ml.table.cells.columns import Column
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

# Shares of a number: the error of some hundreds of operations on doubles, and of several on 32-bit floats.
_DOUBLE_ERROR, _SINGLE_ERROR = 1e-13, 1e-6
# More different numbers than this do not fit within the error of a 32-bit float.
_MOST_SINGLES = 20
_SAMPLE_ROWS = 64


def may_be_rounded(column: Column) -> bool:
    """A column that the upload declared numeric is taken to its last digit."""
    return column.type == "numeric" and not column.declared_numeric


def is_constant(values: Floats) -> bool:
    """But for rounding. With a gap among them, they are not."""
    least, greatest = float(values.min()), float(values.max())
    size, spread = max(abs(least), abs(greatest)), greatest - least
    if spread == 0:
        return True
    if size < _SINGLE_ERROR and _are_left_by_cancelling(values):
        return True
    if not spread <= _SINGLE_ERROR * size:
        return False
    distinct = np.unique(values)
    if size < EXACT_WHOLE_NUMBERS and (distinct == np.trunc(distinct)).all():
        return False
    return spread <= _DOUBLE_ERROR * size or (len(distinct) <= _MOST_SINGLES and _are_one_single(distinct.tolist()))


def _are_left_by_cancelling(values: Floats) -> bool:
    """A difference that should be 0 is a small multiple of a power of 2, as a tiny measurement is not."""
    leading_bits = np.frexp(values)[0] * 256
    return bool(np.abs(leading_bits - np.round(leading_bits)).max() < 1e-4)


def _are_one_single(numbers: list[float]) -> bool:
    """Whether these close numbers are 32-bit floats, but for the one that was meant, and not a fine measurement."""
    with np.errstate(over="ignore"):
        others = [number for number in numbers if number not in (float(np.float32(number)), _as_single(number))]
    # Such a float has 7 sure digits, so a measurement may use them all, as 51.50731 and 51.50732 do.
    has_unsure_digits = any(number != _to_digits(number, 7) for number in numbers)
    has_round_number = any(number == _to_digits(number, 4) for number in numbers)
    return len(others) <= 1 and (has_unsure_digits or has_round_number)


def _as_single(number: float) -> float:
    """As a program would write it, after keeping it in 32 bits."""
    return float(str(np.float32(number)))


def _to_digits(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def without_rounding(column: Column) -> Column:
    """If most rows hold one number but for rounding, with exactly that number in them.

    The other rows, or its gaps, keep such a column from being constant, but a fold may have none of them.
    """
    if not may_be_rounded(column):
        return column
    values = column.values
    sample = np.sort(values[:: max(len(values) // _SAMPLE_ROWS, 1)])
    if not (known := np.count_nonzero(sample == sample)):
        return column
    usual = float(sample[known // 2])
    reach = _SINGLE_ERROR * (abs(usual) if abs(usual) >= _SINGLE_ERROR else 1.0)
    if not usual - reach <= sample[known // 4] <= sample[known * 3 // 4] <= usual + reach:
        return column
    is_near = (values >= usual - reach) & (values <= usual + reach)
    near = values[is_near]
    if is_near.all() or (near == usual).all() or not is_constant(near):
        return column
    return replace(column, values=np.where(is_near, usual, values))
