"""The features that a model takes, and how a caller's value becomes a number in its matrix."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ml.arrays import Flags, Floats
from ml.kernels import kernel
from ml.messages import Fault, Notice, counted, notice, quote, row_error
from ml.table.table import Column, ColumnType

# Stands for an unseen category between encoding and `Schema.settle`, which turns it into a missing value.
UNSEEN = -1.0
ALWAYS_MISSING = ("", "?")
EXACT_WHOLE_NUMBERS = 2**53

Cell = str | float | bool | None

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PADDED = re.compile(r"[+-]?0\d")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def parse_number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None


def _meaning(text: str) -> str | float | None:
    """What spellings such as 1.0 and 1e0, or TRUE and true, have in common. A padded code has only its spelling."""
    if text.lower() in ("true", "false"):
        return text.lower()
    number = None if _PADDED.match(text) else parse_number(text)
    return number if number is not None and abs(number) < EXACT_WHOLE_NUMBERS else None


@dataclass(frozen=True)
class Feature:
    name: str
    type: ColumnType
    levels: tuple[str, ...] = ()
    had_missing: bool = False
    missing_markers: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column) -> "Feature":
        had_missing = bool(np.isnan(column.values.min()))
        return cls(column.name, column.type, column.levels, had_missing, column.missing_markers)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Feature":
        return cls(**{**stored, "levels": tuple(stored["levels"]), "missing_markers": tuple(stored["missing_markers"])})

    @cached_property
    def codes(self) -> dict[Cell, float]:
        """The code of each spelling that needs no interpretation."""
        missing: dict[Cell, float] = dict.fromkeys((None, *ALWAYS_MISSING, *self.missing_markers), math.nan)
        return missing | {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_by_meaning(self) -> dict[str | float | None, float]:
        meanings = [_meaning(level) for level in self.levels]
        uses = Counter(meanings)
        return {key: float(code) for code, key in enumerate(meanings) if key is not None and uses[key] == 1}

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Markers such as -999, which are missing however they are spelt."""
        return [number for marker in self.missing_markers if (number := parse_number(marker)) is not None]

    def code(self, cell: Cell) -> float:
        """The category's code: by its spelling, or else by its meaning if only one level has that."""
        if (code := self.codes.get(cell)) is not None:
            return code
        if isinstance(cell, str):
            text = tidy(cell)
        elif isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_WHOLE_NUMBERS:
            text = str(int(cell))
        else:
            text = str(cell).lower()
        code = self.codes.get(text)
        return self._codes_by_meaning.get(_meaning(text), UNSEEN) if code is None else code

    def number(self, text: str) -> float:
        """The number that a text spells, or NaN for a missing marker."""
        text = text.strip()
        number = self.codes.get(text, parse_number(text))
        if number is None:
            raise ValueError(not_a_number(text))
        return number

    def encode(self, column: Column) -> Floats:
        """A column of this type, in this feature's codes."""
        if self.type != "categorical" or column.levels is self.levels:
            return column.values
        recoded = np.array([*map(self.code, column.levels), np.nan])
        return recoded[np.nan_to_num(column.values, nan=len(column.levels)).astype(np.int64)]


def not_a_number(value: object) -> str:
    return f"{quote(value)} is not a finite number. Send a number, or null or an empty cell if it is missing."


class Schema:
    """Every way into a model passes through its schema, so training and serving cannot disagree."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = tuple(features)
        self.names = tuple(feature.name for feature in features)
        self.categorical = np.array([feature.type == "categorical" for feature in features])
        self.had_missing = np.array([feature.had_missing for feature in features])
        self._marked = [(index, f.missing_numbers) for index, f in enumerate(features) if f.type == "numeric"]
        self._marked = [(index, numbers) for index, numbers in self._marked if numbers]

    def settle(self, matrix: Floats, strict: bool = False) -> list[Notice]:
        """Make unseen categories missing, in place, and report them and the gaps that training did not have."""
        for index, numbers in self._marked:
            matrix[np.isin(matrix[:, index], numbers), index] = np.nan
        if not _has_gaps(matrix, self.categorical, self.had_missing):
            return []
        notices: list[Notice] = []
        for feature, values in zip(self.features, matrix.T, strict=True):
            notices += _settle_column(feature, values)
        if strict and notices:
            faults = [
                Fault(row=row, column=found["column"], message=_STRICT[found["code"]])
                for found in notices
                for row in found["rows"]
            ]
            raise row_error(notices[0]["code"], faults)
        return notices


@kernel
def _has_gaps(matrix: Floats, categorical: Flags, had_missing: Flags) -> bool:
    """Whether there is anything to settle. Usually not, and numpy takes longer to say so than a model to answer."""
    found = False
    for row in range(len(matrix)):
        for index in range(len(categorical)):
            value = matrix[row, index]
            found |= ((value != value) & ~had_missing[index]) | ((value == UNSEEN) & categorical[index])
    return found


_STRICT = {
    "unseen_category": "The category was not seen in training. Use one from the version's schema, or drop strict=true.",
    "unexpected_missing": "The value is missing, which it never was in training. Send one, or drop strict=true.",
}


def _settle_column(feature: Feature, values: Floats) -> list[Notice]:
    notices = []
    name = quote(feature.name)
    if not feature.had_missing and len(gaps := np.flatnonzero(np.isnan(values))):
        message = (
            f"{name} is missing in {counted(len(gaps), 'row')} (first: row {gaps[0]}) but never was in training, "
            "so the training average was used."
        )
        notices.append(notice("unexpected_missing", message, feature.name, gaps))
    if feature.type == "categorical" and len(unseen := np.flatnonzero(values == UNSEEN)):
        values[unseen] = np.nan
        message = (
            f"{name} has a category not seen in training in {counted(len(unseen), 'row')} (first: row {unseen[0]}), "
            "which counted as missing. The version's schema lists the known ones."
        )
        notices.append(notice("unseen_category", message, feature.name, unseen))
    return notices
