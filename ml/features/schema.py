"""The features that a model takes, and how a caller's value becomes a number in its matrix."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.digits import thousands
from ml.base.messages import InputError, quote
from ml.features.ranges import Range
from ml.table.cells.columns import LEVELLED, Column, ColumnType, Spelling
from ml.table.cells.levels import ALWAYS_MISSING, as_level
from ml.table.cells.numbers import as_written, meaning, not_a_number, parse_number
from ml.table.cells.times import not_a_time, parse_iso, show_time

# Stands for an unseen category between encoding and `Gaps.settle`, which turns it into a missing value.
UNSEEN = -1.0

Cell = str | float | bool | None


@dataclass(frozen=True)
class Feature:
    """`spelling` and `currency` are how the training file wrote it. Only numbers and dates may have a `range`."""

    name: str
    type: ColumnType
    levels: tuple[str, ...] = ()
    had_missing: bool = False
    missing_markers: tuple[str, ...] = ()
    spelling: Spelling | None = None
    currency: str | None = None
    range: Range | None = None

    @classmethod
    def of(cls, column: Column) -> "Feature":
        had_missing = bool(np.isnan(column.values.min()))
        return cls(
            column.name,
            column.type,
            column.levels if column.type == "categorical" else (),
            had_missing,
            column.missing_markers,
            column.spelling,
            column.currency,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Feature":
        parsed: dict[str, Any] = {
            "levels": tuple(stored["levels"]),
            "missing_markers": tuple(stored["missing_markers"]),
            "range": Range(**stored["range"]) if stored.get("range") else None,
        }
        return cls(**stored | parsed)

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest number in a matrix that a model takes without a word."""
        if self.range:
            return self.range.lower_limit, self.range.upper_limit
        return 0.0 if self.type == "categorical" else -math.inf, math.inf

    @cached_property
    def codes(self) -> dict[Cell, float]:
        """The code of each spelling that needs no interpretation."""
        missing: dict[Cell, float] = dict.fromkeys((None, *ALWAYS_MISSING, *self.missing_markers), math.nan)
        return missing | {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def codes_by_meaning(self) -> dict[float | None, float]:
        meanings = [meaning(level) for level in self.levels]
        uses = Counter(meanings)
        return {key: float(code) for code, key in enumerate(meanings) if key is not None and uses[key] == 1}

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Markers such as -999, which are missing however they are spelt."""
        return [number for marker in self.missing_markers if (number := parse_number(marker)) is not None]

    def code(self, cell: Cell) -> float:
        """The category's code: by its spelling, or else by its meaning if only one level has that. A text's length."""
        if (code := self.codes.get(cell)) is not None:
            return code
        text = as_level(cell)
        code = self.codes.get(text, float(len(text)) if self.type == "text" else None)
        return self.codes_by_meaning.get(meaning(text), UNSEEN) if code is None else code

    def widen(self, narrow: Records) -> Floats:
        """Narrow floats as the numbers that name their levels: each as it is, or else as it was written."""
        distinct, places = np.unique(narrow, return_inverse=True)
        pairs = zip(distinct.tolist(), as_written(distinct).tolist(), strict=True)
        chosen = [written if self.code(exact) == UNSEEN != self.code(written) else exact for exact, written in pairs]
        return np.array(chosen, np.float64)[places]

    def number(self, text: str) -> float:
        """The number or ISO 8601 time that a text spells, or NaN for a missing marker."""
        text = text.strip()
        number = parse_iso(text, self.spelling == "time") if self.type == "datetime" else parse_number(text)
        if (number := self.codes.get(text, number)) is None:
            raise ValueError(self.refusal(text))
        return number

    def refusal(self, value: object) -> str:
        return not_a_time(value, self.spelling == "time") if self.type == "datetime" else not_a_number(value)

    def other_currency(self, sign: str) -> str:
        return f"is in {sign}, but the model was trained on {self.currency}. Convert it to {self.currency}."

    def show(self, value: float) -> float | str:
        """A known value as people read it."""
        if self.type == "categorical":
            return self.levels[int(value)]
        return show_time(value, self.spelling == "time") if self.type == "datetime" else float(value)

    def written(self, value: float) -> str:
        """The same as text. A number keeps its digits, and has no separators if it may be a year."""
        if isinstance(shown := self.show(value), str):
            return shown
        return f"{shown + 0.0:{thousands(shown)}.15g}"

    def listed(self, levels: Sequence[str]) -> list[str]:
        """Some of its levels as people read them. A term may join neighbours into ranges."""
        return list(levels)

    @property
    def absence(self) -> str:
        """What to say of a row that has no value."""
        return "is missing"

    def cells(self, values: Floats) -> list[Cell]:
        """Values as a caller would send them."""
        numbers: list[float] = values.tolist()
        if self.type in ("numeric", "text"):
            return [None if math.isnan(n) else int(n) if n.is_integer() and abs(n) < 1e15 else n for n in numbers]
        return [None if math.isnan(number) else self.show(number) for number in numbers]

    def encode(self, column: Column) -> Floats:
        """A column of this type, in this feature's codes."""
        if self.currency and column.currency and column.currency != self.currency:
            raise InputError("wrong_currency", f"{quote(self.name)} {self.other_currency(column.currency)}")
        if self.type not in LEVELLED or column.levels is self.levels:
            return column.values
        recoded = np.array([*map(self.code, column.levels), np.nan])
        return recoded[np.nan_to_num(column.values, nan=len(column.levels)).astype(np.int64)]


class Schema:
    """Every way into a model passes through its schema, so training and serving cannot disagree."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = tuple(features)
        self.names = tuple(feature.name for feature in features)
        self.positions = {name: position for position, name in enumerate(self.names)}
        self.types = {feature.name: feature.type for feature in features}
        self.categorical = np.array([feature.type == "categorical" for feature in features])
        self.texts = [position for position, feature in enumerate(features) if feature.type == "text"]
        self.had_missing = np.array([feature.had_missing for feature in features])
        self.limits = np.array([feature.limits for feature in features]).reshape(-1, 2).T.copy()
        numeric = [(index, feature) for index, feature in enumerate(features) if feature.type == "numeric"]
        self.marked_numbers = [
            (index, feature.missing_numbers) for index, feature in numeric if feature.missing_numbers
        ]
