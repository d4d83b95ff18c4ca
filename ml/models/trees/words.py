"""Sorted feature lists. One 64-bit word holds a row's rank in the feature, its class and its number.

A scan over such a list reads memory in order, and sorting the words sorts the rows by the feature.
"""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.kernels import kernel, prefetch

ROW_BITS = 26
LABEL_BITS = 10
RANK_SHIFT = ROW_BITS + LABEL_BITS
ROW_MASK = (1 << ROW_BITS) - 1
LABEL_MASK = (1 << LABEL_BITS) - 1
# The highest rank, so missing values come last.
MISSING_RANK = (1 << 27) - 1

_LARGEST = (1 << 63) - 1
_ROWS_AHEAD = 32


def tag_rows(labels: Ints) -> Ints:
    """Each row's word before it has a rank."""
    return (labels << ROW_BITS) | np.arange(len(labels))


def sort_feature(values: Floats, tags: Ints, categorical: bool, words: Ints) -> None:
    """Fill `words` in the order of `values`. A category's rank is its code."""
    # Numpy sorts bare integers several times as fast as it finds an order.
    row_mask = (1 << len(values).bit_length()) - 1
    _write_keys(values, row_mask, words)
    words.sort()
    words &= row_mask
    ordered = values.take(words)
    if not _settle(ordered, words):
        order = np.argsort(ordered, kind="stable")
        ordered, words[:] = ordered[order], words[order]
    _rank(ordered, tags, categorical, words)


@kernel
def _write_keys(values: Floats, row_mask: int, keys: Ints) -> None:
    """Integers in the order of the values, with their last bits given up for the row's number."""
    for row in range(len(values)):
        # Adding zero makes a negative zero a plain one.
        bits = np.float64(values[row] + 0.0).view(np.int64)
        rising = bits ^ ((bits >> 63) & _LARGEST) if values[row] == values[row] else _LARGEST
        keys[row] = (rising & ~row_mask) | row


@kernel
def _settle(ordered: Floats, rows: Ints) -> bool:
    """Sort by insertion the few values that differ only in those last bits. False if they are not so few."""
    moves_left = len(ordered)
    for position in range(1, len(ordered)):
        while position > 0 and ordered[position] < ordered[position - 1]:
            before = position - 1
            ordered[before], ordered[position] = ordered[position], ordered[before]
            rows[before], rows[position] = rows[position], rows[before]
            position, moves_left = before, moves_left - 1
        if moves_left < 0:
            return False
    return True


@kernel
def _rank(ordered: Floats, tags: Ints, categorical: bool, words: Ints) -> None:
    """Turn the numbers of the sorted rows into their words."""
    rank, previous = 0, -np.inf
    for position in range(len(words)):
        prefetch(tags, words[min(position + _ROWS_AHEAD, len(words) - 1)])
        value = ordered[position]
        if value != value:
            rank = MISSING_RANK
        else:
            rank = int(value) if categorical else rank + (value > previous)
            previous = value
        words[position] = (rank << RANK_SHIFT) | tags[words[position]]


@kernel
def keep_rows(words: Ints, weights: Floats, kept: Ints) -> None:
    """Copy the words of the rows that have any weight. `kept` needs one place to spare."""
    position = 0
    for word in words:
        kept[np.uint64(position)] = word
        position += weights[word & ROW_MASK] > 0
