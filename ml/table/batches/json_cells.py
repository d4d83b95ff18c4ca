"""Cells from JSON or a tensor to a model's numbers. Pydantic defines what is valid; plain columns go round it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError, core_schema

from ml.base.arrays import Floats, Records
from ml.base.messages import ROWS_NAMED, Fault, InputError, row_error
from ml.features.schema import Feature
from ml.features.words.texts import with_texts
from ml.table.batches.coded import Coded
from ml.table.cells.columns import LEVELLED
from ml.table.cells.levels import as_level
from ml.table.cells.times import not_an_epoch, parse_epoch

Values = Records | Sequence[Any]

# Bounds the list of errors that pydantic builds, and how long one call keeps the GIL.
_CELLS_AT_ONCE = 40_000
_NUMBER_TYPES = {float, int, type(None)}
NO_VALUE = "A list or an object is not a value. Send a number, text or null."


class EverydayCellError(InputError):
    """Cells that are not as programs write them, of which the rules for files may read some."""


class CellDecoder:
    def __init__(self, features: Sequence[Feature], epochs: bool = False) -> None:
        self._features, self._epochs = features, epochs
        row = core_schema.tuple_schema([_cell_schema(feature, epochs) for feature in features])
        self._validate = SchemaValidator(core_schema.list_schema(row)).validate_python
        self._for_some = lru_cache(maxsize=4)(lambda places: CellDecoder([features[place] for place in places], epochs))
        self.all_numeric = all(feature.type == "numeric" for feature in features)
        self._texts = [place for place, feature in enumerate(features) if feature.type == "text"]
        # Without epochs, a whole number such as 20240331 may be a date too.
        self._everyday = (str,) if epochs else (str, int)
        self.has_dates = any(map(_is_date, features))

    @cached_property
    def with_epochs(self) -> "CellDecoder":
        """One that also takes a date as a count since 1970."""
        return CellDecoder(self._features, epochs=True)

    def from_rows(self, rows: Sequence[Sequence[Any]]) -> Floats:
        matrix = self._validated(rows)
        if not self._texts:
            return matrix
        return with_texts(matrix, {place: [as_level(row[place]) for row in rows] for place in self._texts})

    def from_columns(self, columns: Sequence[Values]) -> Floats:
        """In an array, NaN is a missing value."""
        matrix = self._of_columns(columns)
        return with_texts(matrix, {place: list(map(as_level, columns[place])) for place in self._texts})

    # A narrow NaN of the signalling kind is a gap like any other.
    @np.errstate(invalid="ignore")
    def _of_columns(self, columns: Sequence[Values]) -> Floats:
        matrix = np.empty((len(columns[0]), len(columns)))
        # In blocks, so that the rows being filled stay in the cache.
        step = max(_CELLS_AT_ONCE // len(columns), 2000)
        for start in range(0, len(matrix), step):
            if not self._fill(matrix[start : start + step], [values[start : start + step] for values in columns]):
                return self._validated(list(zip(*map(_as_cells, self._features, columns), strict=True)))
        return matrix

    def _fill(self, matrix: Floats, columns: Sequence[Values]) -> bool:
        """False if any cell is faulty. All the rows then go to pydantic, which names the first faults."""
        others = []
        for place, (feature, values) in enumerate(zip(self._features, columns, strict=True)):
            if (plain := _plain(feature, values)) is None:
                others.append(place)
            else:
                matrix[:, place] = plain
        if others:
            rows = list(zip(*(_as_cells(self._features[place], columns[place]) for place in others), strict=True))
            try:
                matrix[:, others] = self._for_some(tuple(others))._numbers(rows)
            except ValidationError:
                return False
        return not np.isinf(matrix).any()

    def _validated(self, rows: Sequence[Sequence[Any]]) -> Floats:
        if len(rows) == 1:
            try:
                return np.array(self._validate(rows), np.float64)
            except ValidationError:
                pass
        pieces, errors, step = [], list[tuple[int, ErrorDetails]](), max(_CELLS_AT_ONCE // len(self._features), 1)
        for start in range(0, len(rows), step):
            try:
                pieces.append(self._numbers(rows[start : start + step]))
            except ValidationError as error:
                errors += [(start, found) for found in error.errors()[:ROWS_NAMED]]
                if len(errors) >= ROWS_NAMED:
                    break
        if errors:
            refusal = row_error("invalid_rows", [self._fault(start, one["loc"], one["input"]) for start, one in errors])
            is_everyday = any(type(found["input"]) in self._everyday for _, found in errors)
            raise EverydayCellError(*refusal.args) if is_everyday else refusal
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty((0, len(self._features))), *pieces])

    def _numbers(self, rows: Sequence[Sequence[Any]]) -> Floats:
        width = len(self._features)
        return np.fromiter(chain.from_iterable(self._validate(rows)), np.float64, len(rows) * width).reshape(-1, width)

    def _fault(self, start: int, place: tuple[Any, ...], value: object) -> Fault:
        row, position = place[:2]
        feature = self._features[position]
        if isinstance(value, list | dict):
            message = NO_VALUE
        elif self._epochs and _is_date(feature) and isinstance(value, int | float) and not isinstance(value, bool):
            message = not_an_epoch(value)
        else:
            message = feature.refusal(str(value).lower() if isinstance(value, bool) else value)
        return Fault(row=start + row, column=feature.name, message=message)


def _plain(feature: Feature, values: Values) -> Records | None:
    """The column, if it holds only numbers for a number, or only known spellings for a category."""
    if isinstance(values, np.ndarray):
        return values if feature.type == "numeric" and values.dtype.kind != "b" else None
    if isinstance(values, Coded) and len(values.cells) <= len(values):
        distinct = _plain(feature, values.cells)
        return None if distinct is None else distinct[values.places]
    if feature.type == "numeric":
        return np.fromiter(values, np.float64, len(values)) if set(map(type, values)) <= _NUMBER_TYPES else None
    try:
        # A time's only known spellings are those of a gap.
        return np.fromiter(map(feature.codes.__getitem__, values), np.float64, len(values))
    except (KeyError, TypeError):
        return None


def _as_cells(feature: Feature, values: Values) -> Sequence[Any]:
    if not isinstance(values, np.ndarray):
        return values
    narrow_levels = feature.type == "categorical" and values.dtype in (np.float16, np.float32)
    widened = feature.widen(values) if narrow_levels else values
    return [None if cell != cell else cell for cell in widened.tolist()]


def _is_date(feature: Feature) -> bool:
    return feature.type == "datetime" and feature.spelling != "time"


def _cell_schema(feature: Feature, epochs: bool) -> CoreSchema:
    """Validates a cell and gives its number in the matrix, or None."""
    text, number = core_schema.str_schema(strict=True), core_schema.float_schema(strict=True, allow_inf_nan=False)
    whole, after = core_schema.int_schema(strict=True), core_schema.no_info_after_validator_function
    if feature.type in LEVELLED:
        cell: CoreSchema = after(feature.code, _first_of(text, core_schema.bool_schema(strict=True), whole, number))
    elif epochs and _is_date(feature):
        cell = _first_of(after(feature.number, text), after(parse_epoch, _first_of(whole, number)))
    elif feature.type == "datetime":
        cell = after(feature.number, text)
    else:
        cell = _first_of(number, after(feature.number, text))
    return core_schema.nullable_schema(cell)


def _first_of(*choices: CoreSchema) -> CoreSchema:
    return core_schema.union_schema(list(choices), mode="left_to_right", custom_error_type="float_type")
