"""A chunk as the bytes that are stored.

They are: the form of all its cells, or VARIED; the bytes of one payload; if VARIED, each cell's form; each cell's
payload, signed and little-endian; and the spellings.
"""

from collections.abc import Iterator

import numpy as np

from ml.base.arrays import Ints
from ml.table.cells.blocks import Block
from ml.table.cells.chunks import Chunk

_HEADING_BYTES = 2
_VARIED = 255
_PAYLOAD_TYPES = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}
_COUNT = np.dtype("<u4")


def pack(block: Block) -> Iterator[bytes]:
    """Each of its columns."""
    is_varied = (block.forms.min(axis=1) != block.forms.max(axis=1)).tolist()
    reach = np.maximum(block.payload.max(axis=1), ~block.payload.min(axis=1))
    sizes = (1 << np.searchsorted([2**7, 2**15, 2**31], reach, "right")).tolist()
    for forms, payload, spellings, varied, size in zip(
        block.forms, block.payload, block.spellings, is_varied, sizes, strict=True
    ):
        heading = bytes([_VARIED if varied else forms[0], size])
        yield b"".join([heading, forms.data if varied else b"", payload.astype(_PAYLOAD_TYPES[size]).data, spellings])


def unpack(packed: bytes, rows: int) -> Chunk:
    """Its payload stays narrow until it is joined."""
    form, size = packed[0], packed[1]
    if form == _VARIED:
        start = _HEADING_BYTES + rows
        forms = packed[_HEADING_BYTES:start]
    else:
        start = _HEADING_BYTES
        forms = packed[:1] * rows
    payload = np.frombuffer(packed, _PAYLOAD_TYPES[size], rows, start)
    return Chunk(np.frombuffer(forms, np.uint8), payload, packed[start + rows * size :])


def pack_counts(counts: Ints) -> bytes:
    return counts.astype(_COUNT).tobytes()


def unpack_counts(packed: bytes) -> Ints:
    return np.frombuffer(packed, _COUNT).astype(np.int64)
