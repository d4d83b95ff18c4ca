"""The kernel that finds the cells of regular delimited text. Python's `csv` reads the rest, and words its faults."""

import numpy as np

from ml.base.arrays import Codes, Records
from ml.base.kernels import inlined, kernel
from ml.base.wide_reads import next_of

_QUOTE, _SPACE, _RETURN, _NEWLINE = b'" \r\n'
IRREGULAR = -1


@kernel
def split_rows(text: Records, delimiter: int, starts: Codes, ends: Codes) -> int:
    """The number of rows, or IRREGULAR. The padded text ends with a newline. Doubled quotes are undone in place."""
    at, row, last_column = 0, 0, starts.shape[1] - 1
    while at < len(text):
        if row == len(starts):
            return IRREGULAR
        for column in range(last_column + 1):
            start = at
            while text[np.uint32(at)] == _SPACE:
                at += 1
            if text[np.uint32(at)] == _QUOTE:
                start = at + 1
                end, at = _unquote(text, start)
                if at >= len(text):
                    return IRREGULAR
            else:
                at = end = next_of(text, at, delimiter, _NEWLINE, _RETURN)
            starts[row, column], ends[row, column] = start, end
            while column == last_column and text[np.uint32(at)] == _RETURN:
                at += 1
            if text[np.uint32(at)] != (_NEWLINE if column == last_column else delimiter):
                return IRREGULAR
            at += 1
        row += 1
    return row


@inlined
def _unquote(text: Records, at: int) -> tuple[int, int]:
    """Where the cell's own text ends, and the place after its closing quote."""
    end = at = next_of(text, at, _QUOTE, _QUOTE, _QUOTE)
    while at < len(text):
        if text[np.uint32(at)] == _QUOTE:
            at += 1
            if text[np.uint32(at)] != _QUOTE:
                break
        text[np.uint32(end)] = text[np.uint32(at)]
        end, at = end + 1, at + 1
    return end, at
