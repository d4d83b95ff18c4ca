"""The terms of a date: the passing of time, and parts of the calendar. `ml.training.calendar` chooses them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from typing_extensions import TypedDict

from ml.base.arrays import Floats
from ml.base.messages import quote
from ml.features.calendar.course import Later, Moment, Periods
from ml.features.calendar.cycles import PartName
from ml.features.calendar.parts import Part
from ml.features.calendar.stored import StoredCalendar, StoredPeriods
from ml.features.schema import Feature
from ml.table.cells.times import Zone, show_time

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect


class DateUse(TypedDict):
    """What a model makes of a date: the `parts` of the calendar that it uses, as they are in `zone`.

    For `later` dates than training had, it can `hold` the recent level, take the `mean` or go on with the `trend`.
    That is null for a time of day. `description` says it all in words.
    """

    feature: str
    parts: list[PartName]
    zone: str
    later: Later | None
    description: str


@dataclass(frozen=True)
class Calendar:
    """Without a `course`, the model does not know one date from another but by their parts."""

    name: ClassVar[str] = "calendar"

    zone: Zone
    course: Moment | Periods | None
    parts: tuple[Part, ...] = ()

    @classmethod
    def from_json(cls, feature: Feature, stored: dict[str, Any]) -> Self:
        checked = StoredCalendar.model_validate(stored)
        if feature.type != "datetime" or len({part.name for part in checked.parts}) < len(checked.parts):
            raise ValueError("Only a date has parts, and each once.")
        zone = Zone(checked.zone.name, tuple(checked.zone.changes), tuple(checked.zone.offsets))
        parts = tuple(Part(part.name, zone, tuple(part.seen) if part.seen else None) for part in checked.parts)
        if isinstance(course := checked.course, StoredPeriods):
            return cls(zone, Periods(tuple(course.starts), course.last, course.later), parts)
        return cls(zone, Moment(course.held_from) if course else None, parts)

    def to_json(self) -> dict[str, Any]:
        return {
            "zone": asdict(self.zone),
            "parts": [{"name": part.name, "seen": part.seen} for part in self.parts],
            "course": self.course and asdict(self.course),
        }

    def features(self, feature: Feature) -> Sequence[Feature]:
        return [term.feature(feature) for term in self._terms]

    def extended(self, values: Floats) -> Self:
        parts = tuple(part.extended(values) for part in self.parts)
        return replace(self, course=self.course and self.course.extended(values), parts=parts)

    def derive(self, terms: Floats, first: int, inputs: Floats, position: int) -> None:
        for column, term in enumerate(self._terms, first):
            term.derive(terms, column)

    def sql(self, dialect: "Dialect", value: str) -> Sequence[str]:
        return [term.sql(dialect, value) for term in self._terms]

    def onnx(self, op: "Graph", values: str) -> Sequence[str]:
        return [term.onnx(op, values) for term in self._terms]

    def describe(self, feature: Feature) -> str:
        sentences = [self._parts_in_words(quote(feature.name))] if self.parts else []
        if feature.spelling != "time":
            sentences.append(self._course_in_words(quote(feature.name)))
        return " ".join(sentences)

    def use(self, feature: Feature) -> DateUse:
        later = self.course.later if self.course else "mean"
        return DateUse(
            feature=feature.name,
            parts=[part.name for part in self.parts],
            zone=self.zone.name,
            later=None if feature.spelling == "time" else later,
            description=self.describe(feature),
        )

    @cached_property
    def _terms(self) -> tuple[Moment | Periods | Part, ...]:
        return (self.course, *self.parts) if self.course else self.parts

    def _parts_in_words(self, name: str) -> str:
        *others, last = (part.name for part in self.parts)
        listed = f"{', '.join(others)} and {last}" if others else last
        return f"The model uses the {listed} of {name}, in {self.zone.name}."

    def _course_in_words(self, name: str) -> str:
        match self.course:
            case Moment(held_from=None):
                return f"The trend in {name} goes on past the last training date."
            case Moment(held_from=float(recent)) | Periods(starts=(*_, recent), later="hold"):
                return f"Later dates in {name} keep the recent level, which is that from {show_time(recent)}."
            case Periods(last=last):
                return f"Dates in {name} after {show_time(last)} get the mean level of the training dates."
            case _:
                return f"{name} showed no lasting change over time, so any date gets the mean level."
