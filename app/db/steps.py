"""Long work on the database, as an iterator of short transactions between which other writers have their turn."""

import time
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy.exc import DatabaseError

Steps = Iterator[None]

TURN_SECONDS = 0.1
_CALLER_SECONDS = 1


def advance(steps: Steps, seconds: float) -> bool:
    """Take at least one step, and more for so long. Returns whether any may be left."""
    deadline = time.monotonic() + seconds
    return any(time.monotonic() > deadline for _ in steps)


def start_for_caller(steps: Steps) -> None:
    """Do a small task whole, before its request is answered. The sweeper does the rest of a large or a failed one."""
    deadline = time.monotonic() + _CALLER_SECONDS
    with suppress(DatabaseError):
        while advance(steps, TURN_SECONDS) and time.monotonic() < deadline:
            time.sleep(TURN_SECONDS)
