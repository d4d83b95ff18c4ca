"""The kernels between text and forms. They take only what they can write back exactly, and leave the rest as text."""

import math
import secrets

import numpy as np

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.kernels import inlined, kernel, prefetch, routine
from ml.base.wide_reads import PADDING, eight_digits, put_word, word_at, word_within
from ml.table.cells import forms as form_of
from ml.table.cells.forms import DATE, END_OF_SPELLING, FLOAT, FORM_COUNT, GAP, MOMENT, MOST_PLACES, SPELT
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.cells.times import MICROSECONDS_A_DAY

_ZERO, _MINUS, _POINT, _SPACE, _T, _Z = b"0-. TZ"
_ROOM_FOR_A_DIGIT, _ROOM_FOR_EIGHT = 10**17, 10**10
# So that no file can be made whose texts all have one hash.
_SEED = secrets.randbits(62)
_ROWS_AHEAD = 16
_ODD = 0x3F58476D1CE4E5B9
_DIVISORS = np.array([float(10**form) if form <= MOST_PLACES else np.nan for form in range(FORM_COUNT)])
_FIVES = 5 ** np.arange(MOST_PLACES + 1)
# In these shapes, 9 stands for any digit.
_ANY_DIGIT = ord("9")
_DATE, _CLOCK, _ZERO_OFFSET = (np.frombuffer(shape, np.uint8) for shape in (b"9999-99-99", b"99:99:99", b"+00:00"))
_DAYS_BEFORE_MONTH = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_DAYS_BEFORE_1970 = 719_162
_NO_TIME = (SPELT, 0)


@kernel
def classify(text: Records, starts: Codes, ends: Codes, forms: Records, payload: Ints) -> None:
    """The bounds have a line for each row, and the results one for each column."""
    for row in range(starts.shape[0]):
        for column in range(starts.shape[1]):
            start, end = starts[row, column], ends[row, column]
            stop, form, value = leading_decimal(text, start, end) if end > start else (end, GAP, 0)
            if stop != end or form == SPELT:
                form, value = _time(text, start, end) if end - start >= len(_DATE) else _NO_TIME
            forms[column, row], payload[column, row] = form, value


@inlined
def leading_decimal(text: Records, start: int, end: int) -> tuple[int, int, int]:
    """Where the decimal at the start of a padded text stops, its form and its digits. SPELT if it has none."""
    is_negative = text[np.uint32(start)] == _MINUS
    first = start + is_negative
    point, digits = _read_digits(text, first, end, 0)
    stop = point
    if point < end and text[np.uint32(point)] == _POINT:
        stop, digits = _read_fraction(text, point + 1, end, digits)
    places, whole_digits = max(stop - point - 1, 0), point - first
    is_decimal = (whole_digits > 0) & (stop != point + 1) & (places <= MOST_PLACES)
    # A leading zero and the sign of zero would be lost.
    is_padded = (text[np.uint32(first)] == _ZERO) & (whole_digits > 1)
    if is_decimal & ~is_padded & ~(is_negative & (digits == 0)):
        return stop, places, digits * (1 - 2 * is_negative)
    return stop, SPELT, 0


@inlined
def _read_digits(text: Records, at: int, end: int, number: int) -> tuple[int, int]:
    """Where they stop, and the number with them appended. They stop early if it would not fit."""
    while at < end:
        digit = np.uint8(text[np.uint32(at)] - _ZERO)
        if digit > 9 or number >= _ROOM_FOR_A_DIGIT:
            break
        number, at = 10 * number + int(np.int64(digit)), at + 1
    return at, number


@inlined
def _read_fraction(text: Records, at: int, end: int, number: int) -> tuple[int, int]:
    """The same, for digits that are often many."""
    while at + 8 <= end and number < _ROOM_FOR_EIGHT:
        eight = eight_digits(text, at)
        if eight < 0:
            break
        number, at = 10**8 * number + eight, at + 8
    return _read_digits(text, at, end, number)


@routine
def _time(text: Records, start: int, end: int) -> tuple[int, int]:
    date = _digits_in_shape(text, start, end, _DATE)
    year, month, day = date // 10_000, date // 100 % 100, date % 100
    if year < 1000 or not 1 <= month <= 12:
        return _NO_TIME
    is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    day_of_year = _DAYS_BEFORE_MONTH[month - 1] + (is_leap and month > 2) + day
    if day < 1 or day_of_year > _DAYS_BEFORE_MONTH[month] + (is_leap and month > 1):
        return _NO_TIME
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400 + day_of_year - 1 - _DAYS_BEFORE_1970
    if start + len(_DATE) == end:
        return DATE, days
    form, microseconds = _time_of_day(text, start + len(_DATE), end)
    return _NO_TIME if form == SPELT else (form, days * MICROSECONDS_A_DAY + microseconds)


@routine
def _time_of_day(text: Records, start: int, end: int) -> tuple[int, int]:
    """From the mark that follows the date."""
    clock = _digits_in_shape(text, start + 1, end, _CLOCK)
    hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
    if (text[start] != _SPACE and text[start] != _T) or clock < 0 or hour > 23 or minute > 59 or second > 59:
        return _NO_TIME
    form = MOMENT + form_of.WITH_T * (text[start] == _T)
    at, nanoseconds, unit = start + 1 + len(_CLOCK), 0, 10**9
    if at + 1 < end and text[at] == _POINT and 0 <= np.int64(text[at + 1]) - _ZERO <= 9:
        at += 1
        while at < end and unit > 1 and 0 <= np.int64(text[at]) - _ZERO <= 9:
            unit //= 10
            nanoseconds += int(np.int64(text[at]) - _ZERO) * unit
            form, at = form + 1, at + 1
    if at + 1 == end and text[at] == _Z:
        form, at = form + form_of.WITH_Z, end
    elif at + len(_ZERO_OFFSET) == end and _digits_in_shape(text, at, end, _ZERO_OFFSET) == 0:
        form, at = form + form_of.WITH_ZERO_OFFSET, end
    if at != end or nanoseconds % 1000:
        return _NO_TIME
    return form, (hour * 3600 + minute * 60 + second) * 10**6 + nanoseconds // 1000


@routine
def _digits_in_shape(text: Records, start: int, end: int, shape: Records) -> int:
    """As one number, or -1 if the text does not begin in that shape."""
    if end - start < len(shape):
        return -1
    number = 0
    for place in range(len(shape)):
        digit = np.int64(text[start + place]) - _ZERO
        if shape[place] == _ANY_DIGIT and 0 <= digit <= 9:
            number = 10 * number + int(digit)
        elif text[start + place] != shape[place]:
            return -1
    return number


def spellings_of(
    text: Records, bounds: tuple[Codes, Codes], column: int, forms: Records, payload: Ints, most_bytes: int = 0
) -> bytes:
    """Each different text among a column's spelt cells, with END after it. Their payloads become its place.

    The text is padded. Where cells may overlap, `most_bytes` is the sum of their lengths.
    """
    most = int(np.count_nonzero(forms == SPELT))
    scratch = np.zeros(2 << most.bit_length(), np.int32), np.empty(most + 1, np.int32)
    room = np.empty((most_bytes or len(text)) + most + PADDING, np.uint8)
    # Or the kernel would be compiled twice.
    read_only = text.view()
    read_only.flags.writeable = False
    return room[: _gather_spellings(read_only, bounds, column, forms, payload, _SEED, scratch, room)].tobytes()


@kernel
def _gather_spellings(
    text: Records,
    bounds: tuple[Codes, Codes],
    column: int,
    forms: Records,
    payload: Ints,
    seed: int,
    scratch: tuple[Codes, Codes],
    spellings: Records,
) -> int:
    """Returns how many bytes of the padded `spellings` it has filled.

    The scratch is a hash table of zeros, whose size is a power of two, and room for where each spelling begins.
    """
    (starts, ends), (slots, offsets) = bounds, scratch
    count, offsets[0] = 0, 0
    for row in range(len(forms)):
        if forms[row] != SPELT:
            continue
        prefetch(text, starts[min(row + _ROWS_AHEAD, len(forms) - 1), column])
        start, length, hashed = starts[row, column], ends[row, column] - starts[row, column], seed
        for at in range(0, length, 8):
            hashed = (hashed ^ word_within(text, start + at, length - at)) * _ODD
            hashed ^= hashed >> 32 & 0xFFFFFFFF
        slot = (hashed * _ODD >> 32) & (len(slots) - 1)
        while slots[slot] and not _is_same(text, start, length, spellings, offsets, slots[slot] - 1):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            for at in range(0, length, 8):
                put_word(spellings, offsets[count] + at, word_at(text, start + at))
            spellings[offsets[count] + length] = END_OF_SPELLING
            count += 1
            slots[slot], offsets[count] = count, offsets[count - 1] + length + 1
        payload[row] = slots[slot] - 1
    return int(offsets[count])


@inlined
def _is_same(text: Records, start: int, length: int, spellings: Records, offsets: Codes, code: int) -> bool:
    offset = offsets[np.uint32(code)]
    if offsets[np.uint32(code + 1)] - offset != length + 1:
        return False
    differing = 0
    for at in range(0, length, 8):
        differing |= word_within(text, start + at, length - at) ^ word_within(spellings, offset + at, length - at)
    return differing == 0


@kernel
def count_forms(forms: Records, counts: Ints) -> None:
    for form in forms:
        counts[form] += 1


def numbers_in(forms: Records, payload: Ints) -> Floats:
    """NaN for the other forms."""
    values = np.empty(forms.shape)
    _read_numbers(forms.ravel(), payload.ravel(), values.ravel())
    return values


@kernel
def _read_numbers(forms: Records, payload: Ints, values: Floats) -> None:
    has_long_digits = False
    for at in range(len(forms)):
        form, digits = forms[at], payload[at]
        values[at] = np.int64(digits).view(np.float64) if form == FLOAT else digits / _DIVISORS[form]
        has_long_digits |= (form <= MOST_PLACES) & (abs(digits) > EXACT_WHOLE_NUMBERS)
    # With no branch for each cell, since no processor could predict which are long.
    for at in range(len(forms) if has_long_digits else 0):
        form, digits = forms[at], payload[at]
        nearest = _nearest_float(abs(digits), min(int(np.int64(form)), MOST_PLACES), abs(values[at]))
        is_long = (form <= MOST_PLACES) & (abs(digits) > EXACT_WHOLE_NUMBERS)
        values[at] = math.copysign(nearest, digits) if is_long else values[at]


@inlined
def _nearest_float(digits: int, places: int, rough: float) -> float:
    """For digits that a float does not hold, so that dividing them has rounded twice.

    The rough quotient is off by a few units in its last place. The products overflow, but their difference is exact.
    """
    bits = int(np.float64(rough).view(np.int64))
    units, unit_exponent = bits & (2**52 - 1) | 2**52, (bits >> 52) - 1075
    twos = -unit_exponent - places
    divisor = _FIVES[np.uint8(places)] << (max(-twos, 0) & 63)
    remainder = (digits << (max(twos, 0) & 63)) - units * divisor
    unit = np.int64((unit_exponent + 1023) << 52).view(np.float64)
    return float((units + remainder / divisor) * unit)
