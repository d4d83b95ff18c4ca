"""What a caller may ask for beside the predictions, and the columns that those take in a file."""

from collections.abc import Iterable
from typing import Annotated, Protocol

from pydantic import Field

MOST_REASONS = 20

ReasonCount = Annotated[int, Field(ge=0, le=MOST_REASONS)]
Level = Annotated[float, Field(gt=0, lt=1)]

POINTS, INTERVAL = "points", ("interval_low", "interval_high")
BASE, PATH = "base", "path"


class Asked(Protocol):
    @property
    def explain(self) -> bool: ...
    @property
    def reasons(self) -> int: ...
    @property
    def interval(self) -> float | None: ...


def reason_names(count: int) -> list[str]:
    return [f"reason_{place + 1}" for place in range(count)]


def contribution_name(feature: str) -> str:
    return f"contribution_{feature}"


def words_name(feature: str) -> str:
    return f"words_{feature}"


def further_names(asked: Asked, features: Iterable[str]) -> list[str]:
    """All that the answer may have for this request."""
    names = [*(INTERVAL if asked.interval else ()), *reason_names(asked.reasons)]
    if asked.explain:
        names += [BASE, PATH, *(name(feature) for feature in features for name in (contribution_name, words_name))]
    return names
