"""A JSON batch of rows to a model's matrix, validated by pydantic against the model's own features."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from ml.arrays import Floats, Records
from ml.messages import ROWS_NAMED, Fault, InputError, quote_some, row_error
from ml.table.binding import bind, check_batch_size, match_names
from ml.table.schema import Feature, Schema
from ml.table.strict_json import parse_json, refuse_repeated_names

# Bounds the list of errors that pydantic builds, and how long it keeps the GIL.
_CELLS_AT_ONCE = 20_000
_SHAPES = 'Send {"rows": [objects]}, or {"columns": [names], "data": [lists]}.'

Picker = Callable[[Any], Sequence[Any]]


class BatchDecoder:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        row = core_schema.tuple_schema([_cell_schema(feature) for feature in schema.features])
        self._validate = SchemaValidator(core_schema.list_schema(row)).validate_python
        self._by_name = _picker(schema.names)
        self._by_position = lru_cache(maxsize=16)(self._bind)
        self._of_some = lru_cache(maxsize=4)(self._for_features)
        self._all_numeric = all(feature.type == "numeric" for feature in schema.features)
        self._step = max(_CELLS_AT_ONCE // len(schema.features), 1)

    def decode(self, body: bytes) -> Floats:
        document = parse_json(body)
        keys = document.keys() if type(document) is dict else ()
        if keys == {"rows"} and type(rows := document["rows"]) is list:
            matrix = self.named(rows)
            refuse_repeated_names(body, 1 + sum(map(len, rows)))
        elif keys == {"columns", "data"} and type(rows := document["data"]) is list:
            matrix = self.listed(document["columns"], rows)
            refuse_repeated_names(body, 2)
        else:
            found = f", not {quote_some(list(keys))}" if keys and keys != {"rows"} else ""
            raise InputError("invalid_request", f"The body is not a batch of rows{found}. {_SHAPES}")
        return matrix

    def named(self, rows: list[Any]) -> Floats:
        check_batch_size(len(rows))
        return self._matrix(self._pick_named(rows))

    def listed(self, names: Any, rows: list[Any]) -> Floats:
        check_batch_size(len(rows))
        return self._matrix(self._pick_listed(names, rows))

    def flat(self, names: Sequence[str], values: Records | list[Any]) -> Floats:
        """From the rows of these columns, one after another."""
        if isinstance(values, list):
            check_batch_size(len(values) // len(names))
            return self.listed(list(names), list(map(list, zip(*[iter(values)] * len(names), strict=True))))
        table = values.reshape(-1, len(names))
        check_batch_size(len(table))
        if self._all_numeric and not self._by_position(tuple(names)) and _are_numbers(values):
            return table.astype(np.float64)
        return self.columns(names, list(table.T))

    def columns(self, names: Sequence[str], columns: Sequence[Records | list[Any]]) -> Floats:
        """From a list of cells or an array for each name. In an array, NaN is a missing value."""
        pick = self._by_position(tuple(names))
        chosen = pick(columns) if pick else columns
        if len(lengths := set(map(len, chosen))) > 1:
            detail = f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each one for every row."
            raise InputError("invalid_rows", detail)
        check_batch_size(len(chosen[0]))
        matrix = np.empty((len(chosen[0]), len(chosen)))
        rest = []
        for index, (feature, values) in enumerate(zip(self._schema.features, chosen, strict=True)):
            if feature.type == "numeric" and not isinstance(values, list) and _are_numbers(values):
                matrix[:, index] = values
            else:
                rest.append(index)
        if rest:
            cells = [_cells(chosen[index]) for index in rest]
            matrix[:, rest] = self._of_some(tuple(rest))._matrix(list(zip(*cells, strict=True)))
        return matrix

    def _for_features(self, indices: tuple[int, ...]) -> "BatchDecoder":
        return BatchDecoder(Schema([self._schema.features[index] for index in indices]))

    def _pick_named(self, rows: list[Any]) -> list[Sequence[Any]]:
        try:
            return list(map(self._by_name, rows))
        except (KeyError, TypeError):
            return self._pick_loosely(rows)

    def _pick_loosely(self, rows: list[Any]) -> list[Sequence[Any]]:
        """For names that differ from the features' in case or spaces, and to say what is absent."""
        names, picked, faults = self._schema.names, list[Sequence[Any]](), list[Fault]()
        matches = lru_cache(maxsize=64)(partial(match_names, names))
        for index, row in enumerate(rows):
            if type(row) is not dict:
                raise row_error(
                    "invalid_rows", [Fault(row=index, message="A row must be an object of names and values.")]
                )
            found, values = matches(tuple(row)), list(row.values())
            message = "The feature is absent. Add it, with null if its value is missing."
            faults += [Fault(row=index, column=name, message=message) for name in names if name not in found]
            if len(faults) >= ROWS_NAMED:
                break
            picked.append([values[found[name]] for name in names if name in found])
        if faults:
            raise row_error("missing_feature", faults)
        return picked

    def _pick_listed(self, names: Any, rows: list[Any]) -> list[Sequence[Any]]:
        if type(names) is not list or not set(map(type, names)) <= {str}:
            raise InputError("invalid_request", "columns must be a list of names.")
        if not names and not rows:
            return []
        pick = self._by_position(tuple(names))
        if not (set(map(type, rows)) <= {list} and set(map(len, rows)) <= {len(names)}):
            message = f"A row must be a list of {len(names)} values, one for each column."
            wrong = (index for index, row in enumerate(rows) if type(row) is not list or len(row) != len(names))
            raise row_error("invalid_rows", [Fault(row=row, message=message) for row in islice(wrong, ROWS_NAMED)])
        return list(map(pick, rows)) if pick else rows

    def _bind(self, names: tuple[str, ...]) -> Picker | None:
        return None if names == self._schema.names else _picker(bind(self._schema.names, names))

    def _matrix(self, rows: list[Sequence[Any]]) -> Floats:
        width = len(self._schema.names)
        pieces, faults = [], list[Fault]()
        for start in range(0, len(rows), self._step):
            try:
                valid = self._validate(rows[start : start + self._step])
                pieces.append(np.fromiter(chain.from_iterable(valid), np.float64, len(valid) * width))
            except ValidationError as error:
                faults += [self._fault(start, found["loc"], found["input"]) for found in error.errors()[:ROWS_NAMED]]
                if len(faults) >= ROWS_NAMED:
                    break
        if faults:
            raise row_error("invalid_rows", faults)
        return (pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0), *pieces])).reshape(-1, width)

    def _fault(self, start: int, place: tuple[Any, ...], value: object) -> Fault:
        row, position = place[:2]
        feature = self._schema.features[position]
        if isinstance(value, list | dict):
            message = "A list or an object is not a value. Send a number, text or null."
        else:
            message = feature.refusal(str(value).lower() if isinstance(value, bool) else value)
        return Fault(row=start + row, column=feature.name, message=message)


def _are_numbers(values: Records) -> bool:
    return values.dtype.kind != "b" and not np.isinf(values).any()


def _cells(values: Records | list[Any]) -> list[Any]:
    if isinstance(values, list):
        return values
    # By way of its shortest spelling, a narrow 0.1 stays the category 0.1.
    widened = values.astype(str).astype(np.float64) if values.dtype in (np.float16, np.float32) else values
    return [None if cell != cell else cell for cell in widened.tolist()]


def _picker(keys: Sequence[str] | Sequence[int]) -> Picker:
    only = keys[0]
    return itemgetter(*keys) if len(keys) > 1 else lambda row: (row[only],)


def _cell_schema(feature: Feature) -> CoreSchema:
    """Validates a cell and gives its number in the matrix, or None."""
    text, number = core_schema.str_schema(strict=True), core_schema.float_schema(strict=True, allow_inf_nan=False)
    after = core_schema.no_info_after_validator_function
    if feature.type == "categorical":
        cell: CoreSchema = after(
            feature.code,
            _first_of(text, core_schema.bool_schema(strict=True), core_schema.int_schema(strict=True), number),
        )
    elif feature.type == "datetime":
        cell = after(feature.number, text)
    else:
        cell = _first_of(number, after(feature.number, text))
    return core_schema.nullable_schema(cell)


def _first_of(*choices: CoreSchema) -> CoreSchema:
    return core_schema.union_schema(list(choices), mode="left_to_right", custom_error_type="float_type")


def row_schema(schema: Schema) -> dict[str, Any]:
    """The JSON Schema of one row."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {feature.name: _property(feature) for feature in schema.features},
        "required": list(schema.names),
        "additionalProperties": True,
    }


def _property(feature: Feature) -> dict[str, Any]:
    gaps = "Null is a missing value" + ("." if feature.had_missing else ", which training had none of.")
    if feature.type == "datetime":
        kind = (
            "A time of day, such as 14:30:00"
            if feature.spelling == "time"
            else "A date, or a date and time (UTC unless it says)"
        )
        return {"type": ["string", "null"], "description": f"{kind}, in ISO 8601. {gaps}"}
    if feature.type == "numeric":
        return {"type": ["number", "null"], "format": "double", "description": gaps}
    return {
        "anyOf": [{"type": "string", "enum": list(feature.levels)}, {"type": ["string", "number", "boolean", "null"]}],
        "description": f"{gaps} A category outside the list counts as missing, with a warning.",
    }
