"""Terms whose values people read as the calendar's words, with neighbours joined into ranges."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ml.features.schema import Feature


@dataclass(frozen=True)
class CycleFeature(Feature):
    """`labels` name all the positions of its cycle. As a number, it is one of those positions."""

    labels: tuple[str, ...] = ()

    def show(self, value: float) -> float | str:
        if self.type == "categorical":
            return super().show(value)
        # Positions are whole, so one is over 8.5 if it is over 8.
        return self.labels[math.floor(min(max(value, 0), len(self.labels) - 1))]

    def listed(self, levels: Sequence[str]) -> list[str]:
        names = list[str]()
        for first, last in _runs(levels, self.labels):
            run = self.labels[first : last + 1]
            names += run if len(run) < 3 else [f"{run[0]}–{run[-1]}"]
        return names


@dataclass(frozen=True)
class PeriodFeature(Feature):
    """`starts` are the dates that part its levels. Dates after any `end` count as missing."""

    starts: tuple[str, ...] = ()
    end: str | None = None

    @property
    def absence(self) -> str:
        return f"is unknown or after {self.end}" if self.end else super().absence

    def listed(self, levels: Sequence[str]) -> list[str]:
        def span(first: int, last: int) -> str:
            start = [f"from {self.starts[first - 1]}"] if first else []
            end = [f"before {self.starts[last]}"] if last < len(self.starts) else []
            return " and ".join(start + end) or "any"

        return [span(first, last) for first, last in _runs(levels, self.levels)]


def _runs(chosen: Sequence[str], order: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The first and the last position of each run of neighbours."""
    wanted = set(chosen)
    positions = {position for position, label in enumerate(order) if label in wanted}
    firsts = sorted(position for position in positions if position - 1 not in positions)
    lasts = sorted(position for position in positions if position + 1 not in positions)
    return zip(firsts, lasts, strict=True)
