"""An Arrow stream to a model's matrix with no child process, if numbers come as numbers and categories as text."""

import secrets
import struct

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import kernel, routine
from ml.base.messages import InputError
from ml.features.schema import Feature, Schema
from ml.table.batches.arrow_stream import Batch, read_stream
from ml.table.batches.binding import bind, check_batch_size

_MOST_BUFFERS = 20_000
# The rows being filled stay in the cache.
_CELLS_AT_ONCE = 40_000
# Views may all point at one text, so a long one could cost far more than the stream's size.
_MOST_TEXT_BYTES = 200
# A slot is the top 16 bits of a digest. A column with half as many kinds of text is left to the usual reader.
_MOST_SLOTS = 1 << 16
# Unknown to callers, who could otherwise make all their texts collide.
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)


def decode_stream(body: bytes, schema: Schema, most_columns: int) -> Floats | None:
    """None for any other stream. The usual reader then takes it, or words its fault."""
    if any(feature.type not in ("numeric", "categorical") for feature in schema.features):
        return None
    try:
        fields, batches = read_stream(body)
        places, pieces, rows = bind(schema.names, [field.name for field in fields]), list[Floats](), 0
        if len(fields) > most_columns or [fields[place].is_text for place in places] != schema.categorical.tolist():
            return None
        for batch in batches:
            check_batch_size(rows := rows + batch.rows)
            cannot_be_held = rows * len(fields) > len(body)
            if cannot_be_held or len(pieces) * len(fields) > _MOST_BUFFERS:
                return None
            pieces.append(_matrix_of(batch, schema, places))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    except (InputError, ValueError, TypeError, IndexError, StopIteration, struct.error):
        return None


# A narrow NaN of the signalling kind is a gap like any other.
@np.errstate(invalid="ignore")
def _matrix_of(batch: Batch, schema: Schema, places: list[int]) -> Floats:
    columns = [
        batch.numbers(place) if feature.type == "numeric" else _codes(batch, place, feature)
        for feature, place in zip(schema.features, places, strict=True)
    ]
    matrix, step = np.empty((batch.rows, len(columns))), max(_CELLS_AT_ONCE // len(columns), 2000)
    for start in range(0, batch.rows, step):
        block = matrix[start : start + step]
        block.T[:] = np.array([values[start : start + step] for values in columns], np.float64)
        if np.isinf(block).any():
            raise ValueError
    return matrix


def _codes(batch: Batch, place: int, feature: Feature) -> Floats:
    starts, lengths = batch.texts(place)
    if lengths.max(initial=0) > _MOST_TEXT_BYTES:
        raise ValueError
    first_rows, kinds = distinct_texts(np.frombuffer(batch.data, np.uint8), starts, lengths)
    spans = zip(starts[first_rows].tolist(), lengths[first_rows].tolist(), strict=True)
    codes = [feature.code(str(batch.data[start : start + length], "utf-8")) for start, length in spans]
    return np.array(codes, np.float64)[kinds]


def distinct_texts(data: Records, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The first row of each kind of text, and each row's kind."""
    slots = np.full(min(4 << len(starts).bit_length(), _MOST_SLOTS), -1)
    first_rows, kinds = np.empty(len(slots) // 2, np.int64), np.empty(len(starts), np.int64)
    count = _number_texts(data, starts, lengths, _MULTIPLIER, slots, first_rows, kinds)
    if count < 0:
        raise ValueError
    return first_rows[:count], kinds


@kernel
def _number_texts(
    data: Records, starts: Ints, lengths: Ints, multiplier: np.uint64, slots: Ints, first_rows: Ints, kinds: Ints
) -> int:
    """By a hash table, whose size is a power of two. Returns the number of kinds, or -1 if they are too many."""
    count, last_slot = 0, len(slots) - 1
    for row in range(len(starts)):
        text, digest = data[starts[row] : starts[row] + lengths[row]], multiplier
        for byte in text:
            digest = (digest ^ byte) * multiplier
        slot = np.int64(digest >> np.uint64(48)) & last_slot
        while slots[slot] >= 0:
            other = first_rows[slots[slot]]
            if _are_same(text, data[starts[other] : starts[other] + lengths[other]]):
                break
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            if count == len(first_rows):
                return -1
            slots[slot], first_rows[count] = count, row
            count += 1
        kinds[row] = slots[slot]
    return count


@routine
def _are_same(one: Records, other: Records) -> bool:
    if len(one) != len(other):
        return False
    differences = 0
    for place in range(len(one)):
        differences |= one[place] ^ other[place]
    return differences == 0
