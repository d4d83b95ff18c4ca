"""Sorted feature lists. One 64-bit word holds a row's rank in the feature, its class and its number.

A scan over such a list reads memory in order, and sorting the words sorts the rows by the feature.
"""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.kernels import kernel

ROW_BITS = 26
LABEL_BITS = 10
RANK_SHIFT = ROW_BITS + LABEL_BITS
ROW_MASK = (1 << ROW_BITS) - 1
LABEL_MASK = (1 << LABEL_BITS) - 1
# The highest rank, so missing values come last.
MISSING_RANK = (1 << 27) - 1

_DIGIT_BITS = 11
_DIGIT_MASK = (1 << _DIGIT_BITS) - 1
_DIGITS = 4
_RADIX_ROWS = 2000


def tag_rows(labels: Ints) -> Ints:
    """Each row's word before it has a rank."""
    return (labels << ROW_BITS) | np.arange(len(labels))


def sort_feature(values: Floats, tags: Ints, categorical: bool, words: Ints) -> None:
    """Fill `words` in the order of `values`. A category's rank is its code."""
    if len(values) < _RADIX_ROWS:
        order = np.argsort(values, kind="stable")
    else:
        order = np.empty(len(values), np.int64)
        counts = np.zeros((_DIGITS, _DIGIT_MASK + 1), np.int64)
        _sort_by_leading_bits(values, values.view(np.int64), order, words, counts)
    if not _rank(values, order, tags, categorical, words):
        # Only values that share their leading bits are out of place, and a stable sort is quick on such runs.
        _rank(values, order[np.argsort(values[order], kind="stable")], tags, categorical, words)


@kernel
def _sort_by_leading_bits(values: Floats, bits: Ints, order: Ints, spare: Ints, counts: Ints) -> None:
    """A radix sort of the rows by as many leading bits of their values as fit beside a row number."""
    size = len(values)
    row_bits = 64 - _DIGITS * _DIGIT_BITS
    while (1 << row_bits) < size:
        row_bits += 1
    row_mask = (1 << row_bits) - 1
    for row in range(size):
        key = bits[row] ^ ((bits[row] >> 63) | (-1 << 63)) if values[row] == values[row] else -1
        order[row] = (key & ~row_mask) | row
        for digit in range(_DIGITS):
            counts[digit, ((key & ~row_mask) >> (64 - (_DIGITS - digit) * _DIGIT_BITS)) & _DIGIT_MASK] += 1
    source, target = order, spare
    for digit in range(_DIGITS):
        shift = 64 - (_DIGITS - digit) * _DIGIT_BITS
        cursors = counts[digit]
        if cursors[(source[0] >> shift) & _DIGIT_MASK] == size:
            continue
        # With many rows, the lowest digit overlaps the row number.
        digit_mask = _DIGIT_MASK & ~(row_mask >> shift)
        position = 0
        for bucket in range(_DIGIT_MASK + 1):
            position, cursors[bucket] = position + cursors[bucket], position
        for word in source:
            bucket = (word >> shift) & digit_mask
            target[np.uint64(cursors[bucket])] = word
            cursors[bucket] += 1
        source, target = target, source
    for position in range(size):
        order[position] = source[position] & row_mask


@kernel
def _rank(values: Floats, order: Ints, tags: Ints, categorical: bool, words: Ints) -> bool:
    """Write the words in this order, and tell whether it really is sorted."""
    rank, previous, in_order = 0, -np.inf, True
    for position in range(len(order)):
        row = order[position] & ROW_MASK
        value = values[row]
        if value != value:
            rank = MISSING_RANK
        else:
            in_order &= value >= previous
            rank = int(value) if categorical else rank + (value > previous)
            previous = value
        words[position] = (rank << RANK_SHIFT) | tags[row]
    return in_order


@kernel
def keep_rows(words: Ints, weights: Floats, kept: Ints) -> None:
    """Copy the words of the rows that have any weight. `kept` needs one place to spare."""
    position = 0
    for word in words:
        kept[np.uint64(position)] = word
        position += weights[word & ROW_MASK] > 0
