"""Unseen categories, unexpected missing values, numbers out of range, and the count of rows that are warned of."""

from collections.abc import Iterable

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.kernels import kernel
from ml.base.messages import (
    ROWS_NAMED,
    Advice,
    Fault,
    InputError,
    Notice,
    advise,
    advised_row_error,
    counted,
    notice,
    quote,
)
from ml.features.schema import UNSEEN, Feature, Schema

_WARNINGS = {
    "unseen_category": "{name} has a category not seen in training in {rows}, which counted as missing. "
    "The version's schema lists the known ones.",
    "unexpected_missing": "{name} is missing in {rows} but never was in training, so the answer there is a guess.",
    "out_of_range": "{name} is far outside its training range in {rows}.",
    "date_order_differs": "{name} has the day and month in another order than the model expects in {rows}. "
    "They were read in the order that the file shows.",
    "decimal_differs": "{name} has another decimal mark than the model expects in {rows}. "
    "They were read with the mark that the file shows.",
}
_REFUSALS = {
    "unseen_category": (
        "The category was not seen in training.",
        advise("Use one from the version's schema, or drop strict.", strict=False),
    ),
    "unexpected_missing": (
        "The value is missing, which it never was in training.",
        advise("Send one, or drop strict.", strict=False),
    ),
    "out_of_range": (
        "The value is far outside the training range.",
        advise("Check it and its unit, or drop strict.", strict=False),
    ),
}

SPELLING_WARNINGS = {"datetime": "date_order_differs", "numeric": "decimal_differs"}

# A warning's code, its column, the number of rows, and the first of them.
Tally = tuple[str, str, int, list[int]]


class Gaps:
    """Settles the batches of one request, and keeps count."""

    def __init__(self, schema: Schema, strict: bool = False) -> None:
        self._schema, self._strict = schema, strict
        self._rows: dict[tuple[str, str], list[int]] = {}
        self._counts: dict[tuple[str, str], int] = {}

    def settle(self, matrix: Floats, first_row: int = 0) -> None:
        """Make marked numbers, unseen categories and wild values missing, in place."""
        schema = self._schema
        for index, numbers in schema.marked_numbers:
            matrix[np.isin(matrix[:, index], numbers), index] = np.nan
        if not has_gaps(matrix, schema.limits, schema.had_missing):
            return
        for feature, values in zip(schema.features, matrix.T, strict=True):
            if not feature.had_missing:
                self.count("unexpected_missing", feature.name, np.flatnonzero(np.isnan(values)) + first_row)
            if feature.type == "categorical":
                unseen = values == UNSEEN
                self.count("unseen_category", feature.name, np.flatnonzero(unseen) + first_row)
                values[unseen] = np.nan
            elif feature.range:
                outside = feature.range.outside(values)
                self.count("out_of_range", feature.name, np.flatnonzero(outside) + first_row)
                if feature.range.missing_outside:
                    values[outside] = np.nan
        if self._strict:
            raise self._refusal()

    def _refusal(self) -> InputError:
        faults = []
        for (code, name), rows in self._rows.items():
            if code in _REFUSALS:
                message, advice = _REFUSALS[code]
                message += _trained_range(self._feature(name)) if code == "out_of_range" else ""
                faults += [(Fault(row=row, column=name, message=message), advice) for row in rows]
        first_code = next(code for code, _ in self._rows if code in _REFUSALS)
        return advised_row_error(first_code, faults)

    def notices(self) -> list[Notice]:
        notices = [rows_warning(*found) for found in self.tally()]
        for found in notices:
            if found["code"] == "out_of_range":
                feature = self._feature(found["column"])
                found["message"] += _trained_range(feature) + _fate_outside(feature)
        return notices

    def _feature(self, name: str) -> Feature:
        return self._schema.features[self._schema.positions[name]]

    def tally(self) -> list[Tally]:
        return [(*key, self._counts[key], rows) for key, rows in self._rows.items()]

    def absorb(self, tally: Iterable[Tally]) -> None:
        """Add what was found in later rows."""
        for code, name, count, rows in tally:
            self._counts[code, name] = self._counts.get((code, name), 0) + count
            self._rows[code, name] = [*self._rows.get((code, name), ()), *rows][:ROWS_NAMED]

    def count(self, code: str, name: str, rows: Ints) -> None:
        if len(rows):
            self.absorb([(code, name, len(rows), rows[:ROWS_NAMED].tolist())])


def rows_warning(code: str, name: str, count: int, rows: list[int], advice: Advice | None = None) -> Notice:
    message = _WARNINGS[code].format(name=quote(name), rows=f"{counted(count, 'row')} (first: row {rows[0]})")
    return notice(code, message, name, rows, count, advice)


def _trained_range(feature: Feature) -> str:
    assert feature.range
    least, greatest = feature.cells(np.array([feature.range.least, feature.range.greatest]))
    return f" Training had {least} to {greatest}."


def _fate_outside(feature: Feature) -> str:
    if feature.range and feature.range.missing_outside:
        return " Such values count as missing, as its wild cells did."
    return " Check the value and its unit before you rely on the answer."


def settle_gaps(schema: Schema, matrix: Floats, strict: bool) -> list[Notice]:
    """For a request of one batch, which as a rule has nothing to settle."""
    if not (schema.marked_numbers or has_gaps(matrix, schema.limits, schema.had_missing)):
        return []
    gaps = Gaps(schema, strict)
    gaps.settle(matrix)
    return gaps.notices()


@kernel
def has_gaps(matrix: Floats, limits: Floats, had_missing: Flags) -> bool:
    """Or values beyond the `limits`, as UNSEEN is. Numpy takes longer to say no than a model to answer."""
    found = False
    for row in range(len(matrix)):
        for index in range(len(had_missing)):
            value = matrix[row, index]
            found |= ((value != value) & ~had_missing[index]) | (value < limits[0, index]) | (value > limits[1, index])
    return found
