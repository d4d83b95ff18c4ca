"""A prediction's id tells when it was made and whether it was sampled, so no worker need ask another."""

import time
from random import getrandbits

import numpy as np

from ml.base.arrays import Floats, Records

_RANDOM_BITS = 52
_TIME_DIGITS = 11
_HOUR, _DAY = 3_600_000, 86_400_000
ID_BYTES = 12
AFTER_EVERY_ID = "ff" * ID_BYTES


def new_id() -> str:
    return (time.time_ns() // 1_000_000 << _RANDOM_BITS | getrandbits(_RANDOM_BITS)).to_bytes(ID_BYTES).hex()


def twin_of(prediction_id: str) -> str:
    """Another id of the same millisecond."""
    return f"{_millisecond(prediction_id) << _RANDOM_BITS | getrandbits(_RANDOM_BITS):024x}"


def id_after(prediction_id: str) -> str:
    return prediction_id if prediction_id == AFTER_EVERY_ID else f"{int(prediction_id, 16) + 1:024x}"


def time_of(prediction_id: str) -> float:
    return _millisecond(prediction_id) / 1000


def first_id_at(seconds: float) -> str:
    return _first_id(max(round(seconds * 1000), 0))


def first_id_within(days: float) -> str:
    return first_id_at(time.time() - days * 86400)


def first_id_of_hour(prediction_id: str) -> str:
    return _first_id(_millisecond(prediction_id) // _HOUR * _HOUR)


def is_sampled(prediction_id: str, sample: float) -> bool:
    return int(prediction_id[_TIME_DIGITS:], 16) < sample * (1 << _RANDOM_BITS)


def as_text(packed_id: bytes) -> str:
    """Numpy drops the zeros at the end of one."""
    return packed_id.ljust(ID_BYTES, b"\0").hex()


def days_of(packed_ids: Records) -> Floats:
    """Their times, as days since 1970."""
    halves = np.ascontiguousarray(packed_ids).view([("high", ">u8"), ("low", ">u4")])
    return np.asarray((halves["high"] >> (_RANDOM_BITS - 32)) / _DAY)


def _millisecond(prediction_id: str) -> int:
    return int(prediction_id[:_TIME_DIGITS], 16)


def _first_id(millisecond: int) -> str:
    return f"{millisecond << _RANDOM_BITS:024x}"
