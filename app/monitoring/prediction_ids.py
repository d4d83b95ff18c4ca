"""A prediction's id tells when it was made and whether it was sampled, so no worker need ask another."""

import time
from random import getrandbits

_RANDOM_BITS = 52
_TIME_DIGITS = 11
# Ids are hexadecimal.
AFTER_EVERY_ID = "g"


def new_id() -> str:
    return (time.time_ns() // 1_000_000 << _RANDOM_BITS | getrandbits(_RANDOM_BITS)).to_bytes(12).hex()


def time_of(prediction_id: str) -> float:
    return int(prediction_id[:_TIME_DIGITS], 16) / 1000


def first_id_within(days: float) -> str:
    return f"{max(int((time.time() - days * 86400) * 1000), 0) << _RANDOM_BITS:024x}"


def is_sampled(prediction_id: str, sample: float) -> bool:
    return int(prediction_id[_TIME_DIGITS:], 16) < sample * (1 << _RANDOM_BITS)
