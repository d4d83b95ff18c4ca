"""A date's terms in a model file. It may have been imported, so all of it is checked."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from ml.features.calendar.cycles import CYCLES, FIRST_DAY, LAST_DAY, PartName
from ml.table.cells.times import SECONDS_A_DAY, show_time

_MOST_ITEMS = 100_000


def _rising(items: list[float]) -> list[float]:
    if any(earlier >= later for earlier, later in pairwise(items)):
        raise ValueError("must rise")
    return items


_Day = Annotated[float, Field(ge=FIRST_DAY, le=LAST_DAY)]
_Second = Annotated[int, Field(ge=FIRST_DAY * SECONDS_A_DAY, le=LAST_DAY * SECONDS_A_DAY)]
_Offset = Annotated[int, Field(gt=-SECONDS_A_DAY, lt=SECONDS_A_DAY)]
_LIST = Field(max_length=_MOST_ITEMS, fail_fast=True)
_RISING = AfterValidator(_rising)


class _Shape(BaseModel, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True):
    pass


class StoredZone(_Shape):
    name: str = Field(pattern=r"^[\w+:/-]{1,100}$")
    changes: Annotated[list[_Second], _LIST, _RISING]
    offsets: Annotated[list[_Offset], _LIST]

    @model_validator(mode="after")
    def _has_an_offset_for_each_stretch(self) -> Self:
        if len(self.offsets) != len(self.changes) + 1:
            raise ValueError("needs one more offset than changes")
        return self


class StoredPart(_Shape):
    name: PartName
    seen: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1), _LIST, _RISING] | None = None

    @model_validator(mode="after")
    def _is_within_its_cycle(self) -> Self:
        if self.seen and self.seen[-1] >= len(CYCLES[self.name].labels):
            raise ValueError("has seen a position that its cycle lacks")
        return self


class StoredMoment(_Shape):
    held_from: _Day | None = None


class StoredPeriods(_Shape):
    starts: Annotated[list[_Day], Field(min_length=1), _LIST, _RISING]
    last: _Day
    later: Literal["hold", "mean"]

    @model_validator(mode="after")
    def _names_each_period(self) -> Self:
        if self.last < self.starts[-1] or len(set(map(show_time, self.starts))) < len(self.starts):
            raise ValueError("needs starts that differ by a millisecond, and none after the last date")
        return self


class StoredCalendar(_Shape):
    zone: StoredZone
    parts: list[StoredPart] = Field(max_length=len(CYCLES))
    course: StoredPeriods | StoredMoment | None = None
