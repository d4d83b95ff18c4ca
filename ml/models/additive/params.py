"""The settings of additive models and scorecards."""

from typing import Annotated, Literal, Self

from pydantic import Field

from ml.features.schema import Schema
from ml.models.monotone import MonotoneParams
from ml.models.params import Options, Shape, check_pairs

MOST_FOUND_PAIRS, _MOST_NAMED_PAIRS = 20, 100

NamedPairs = Annotated[
    list[Annotated[list[str], Field(min_length=2, max_length=2)]], Field(max_length=_MOST_NAMED_PAIRS)
]


class AdditiveParams(MonotoneParams):
    interactions: Literal["auto", "none"] | NamedPairs = "auto"
    """The pairs of features that get a table of their own. `auto` finds those that help, up to 20."""

    def filled(self, shape: Shape) -> Self:
        check_pairs(self._named, shape)
        return super().filled(shape)

    def narrowed(self, features: list[str]) -> Self:
        left = [pair for pair in self._named if set(pair) <= set(features)]
        return super().narrowed(features).model_copy(update={"interactions": left} if self._named else {})

    def depends_on(self, feature: str) -> bool:
        return any(feature in pair for pair in self._named)

    def named_pairs(self, terms: Schema) -> list[tuple[int, int]] | None:
        """By position, each once. None if they are to be found."""
        if self.interactions == "auto":
            return None
        known = [[terms.positions[name] for name in pair] for pair in self._named if set(pair) <= set(terms.names)]
        return sorted({(min(pair), max(pair)) for pair in known})

    @property
    def _named(self) -> list[list[str]]:
        return [] if isinstance(self.interactions, str) else self.interactions


class Points(Options):
    """`base` points mean `odds` to 1 against the positive class, and `double` more points double those odds."""

    base: float = Field(600.0, ge=-1e6, le=1e6)
    odds: float = Field(50.0, ge=1e-6, le=1e6)
    double: float = Field(20.0, ge=1, le=1e5)


class ScorecardParams(MonotoneParams):
    points: Points = Points()
    """What the points mean, as in `{"base": 600, "odds": 50, "double": 20}`."""
    max_bins: int = Field(8, ge=2, le=20)
    """The most bins that a feature gets, besides the one for its gaps."""
    min_bin_share: float = Field(0.05, ge=0.001, le=0.5)
    """The least share of the rows in a bin. The bin for gaps may have fewer."""
