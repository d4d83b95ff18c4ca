"""Counting a byte in a long text."""

import numpy as np


def count_byte(body: bytes | bytearray, byte: bytes) -> int:
    """`bytes.count` goes one byte at a time."""
    return body.count(byte) if len(body) < 4000 else int(np.count_nonzero(np.frombuffer(body, np.uint8) == byte[0]))
