"""The kernel that finds the cells in a JSON array of cells, of lists of one length, or of objects with the same names.

It reads plain decimals and null. Of any other cell it only finds the bounds, and leaves it to the parser to judge.
"""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Codes, Ints, Records
from ml.base.kernels import inlined, kernel
from ml.base.wide_reads import next_of, word_within
from ml.table.cells.forms import FORM_COUNT, GAP, SPELT
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.cells.scanning import leading_decimal

# The form of a string, of true and of false. A number that is no plain decimal is SPELT.
WORD = FORM_COUNT - 1
IRREGULAR = -1
_FAILED = IRREGULAR, 0, 0

_LIST, _LIST_END, _OBJECT, _OBJECT_END = b"[]{}"
_COMMA, _COLON, _QUOTE, _BACKSLASH, _T, _F = b',:"\\tf'
_SPACE, _TAB, _RETURN, _NEWLINE = b" \t\r\n"
_NULL = int.from_bytes(b"\0\0\0\0null", "little")


class Found(NamedTuple):
    """Room for the cells, row after row, and for the bounds of the first object's names."""

    forms: Records
    payload: Ints
    starts: Codes
    ends: Codes
    name_starts: Codes
    name_ends: Codes

    @classmethod
    def for_text(cls, length: int) -> "Found":
        """A cell takes at least two bytes. Memory that is never written costs nothing."""
        most = length // 2 + 1
        return cls(np.empty(most, np.uint8), np.empty(most, np.int64), *np.empty((4, most), np.int32))


@kernel
def scan_array(text: Records, start: int, found: Found) -> tuple[int, int, int]:
    """Of the array at `start` in a padded text: its end or IRREGULAR, its number of cells, and how many a row has."""
    at = _after_spaces(text, start + 1)
    opening = text[np.uint32(at)]
    is_flat = opening != _LIST and opening != _OBJECT
    if is_flat:
        at, opening = start, text[np.uint32(start)]
    count = width = 0
    while text[np.uint32(at)] == opening:
        at, length = _scan_row(text, at, count, width, found)
        if at == IRREGULAR or (width and length != width):
            break
        count, width = count + length, length
        if is_flat:
            return at, count, 1
        at = _after_spaces(text, at)
        if text[np.uint32(at)] == _LIST_END:
            return at + 1, count, width
        if text[np.uint32(at)] != _COMMA:
            break
        at = _after_spaces(text, at + 1)
    return _FAILED


@inlined
def _scan_row(text: Records, at: int, first_cell: int, width: int, found: Found) -> tuple[int, int]:
    """Its end or IRREGULAR, and its number of cells. `width` is 0 for the first row."""
    has_names, column = text[np.uint32(at)] == _OBJECT, 0
    while True:
        at = _after_spaces(text, at + 1)
        if has_names:
            at = _after_name(text, at, column, width, found)
            if at == IRREGULAR:
                return IRREGULAR, 0
        end, form, payload = _scan_cell(text, at)
        if not at < end < len(text):
            return IRREGULAR, 0
        cell = np.uint32(first_cell + column)
        found.forms[cell], found.payload[cell], found.starts[cell], found.ends[cell] = form, payload, at, end
        at, column = _after_spaces(text, end), column + 1
        if text[np.uint32(at)] != _COMMA:
            is_closed = text[np.uint32(at)] == (_OBJECT_END if has_names else _LIST_END)
            return at + 1 if is_closed else IRREGULAR, column


@inlined
def _after_name(text: Records, at: int, column: int, width: int, found: Found) -> int:
    """Where the cell begins. The first row's names are noted, and the others must repeat them byte for byte."""
    place = np.uint32(column)
    if not width and text[np.uint32(at)] == _QUOTE:
        found.name_starts[place], found.name_ends[place] = at, _after_string(text, at)
    elif column >= width:
        return IRREGULAR
    name, length = found.name_starts[place], found.name_ends[place] - found.name_starts[place]
    if at + length >= len(text):
        return IRREGULAR
    differing = 0
    for offset in range(0, length, 8):
        differing |= word_within(text, at + offset, length - offset) ^ word_within(text, name + offset, length - offset)
    at = _after_spaces(text, at + length)
    return _after_spaces(text, at + 1) if text[np.uint32(at)] == _COLON and not differing else IRREGULAR


@inlined
def _scan_cell(text: Records, at: int) -> tuple[int, int, int]:
    """Its end, its form and its payload."""
    first = text[np.uint32(at)]
    if first == _QUOTE:
        return _after_string(text, at), WORD, 0
    end, form, digits = leading_decimal(text, at, len(text))
    goes_on = text[np.uint32(end)] != _COMMA and not _ends_cell(text[np.uint32(end)])
    if form != SPELT and not goes_on and (form > 0 or abs(digits) < EXACT_WHOLE_NUMBERS):
        return end, form, digits
    if word_within(text, at, 4) == _NULL:
        return at + 4, GAP, 0
    is_boolean = (first == _T) | (first == _F)
    return next_of(text, at, _COMMA, _LIST_END, _OBJECT_END), WORD if is_boolean else SPELT, 0


@inlined
def _ends_cell(byte: int) -> bool:
    return (byte == _LIST_END) | (byte == _OBJECT_END) | (byte <= _SPACE)


@inlined
def _after_string(text: Records, at: int) -> int:
    """Past the end of the text, if it never closes."""
    at = next_of(text, at + 1, _QUOTE, _BACKSLASH, _BACKSLASH)
    while at < len(text) and text[np.uint32(at)] == _BACKSLASH:
        at = next_of(text, at + 2, _QUOTE, _BACKSLASH, _BACKSLASH)
    return at + 1


@inlined
def _after_spaces(text: Records, at: int) -> int:
    byte = text[np.uint32(at)]
    while byte <= _SPACE and (byte == _SPACE) | (byte == _NEWLINE) | (byte == _RETURN) | (byte == _TAB):
        at += 1
        byte = text[np.uint32(at)]
    return at
