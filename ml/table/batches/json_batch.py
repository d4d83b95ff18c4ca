"""A JSON batch of rows to a model's matrix, in any of the shapes that the protocols have."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.messages import ROWS_NAMED, Fault, InputError, quote_some, row_error
from ml.features.schema import Feature, Schema
from ml.table.batches.binding import bind, check_batch_size, match_names
from ml.table.batches.coded import Coded
from ml.table.batches.json_bulk import Scanned
from ml.table.batches.json_cells import CellDecoder, Values
from ml.table.batches.row_ids import RowIds
from ml.table.formats.strict_json import parse_json, refuse_repeated_names

_MANY_ROWS = 50
_MOST_EXTRA_NAMES = 1000
# Pandas adds the labels of its rows.
_LISTED = ({"columns", "data"}, {"columns", "index", "data"})
_SHAPES = 'Send {"rows": [objects]}, or {"columns": [names], "data": [lists]}.'

Picker = Callable[[Any], Sequence[Any]]


class BatchDecoder:
    row_ids: RowIds | None = None

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.cells = CellDecoder(schema.features)
        self._names, self._by_name = list(schema.names), _picker(schema.names)
        # A cache of one of its own methods would be a cycle, which keeps the model in memory after its last use.
        self._bind_again = lru_cache(maxsize=8)(partial(_bind, schema.names))

    def noting(self, row_ids: RowIds | None) -> "BatchDecoder":
        """One for a single request, which also takes the ids of its rows."""
        if row_ids is None:
            return self
        own = copy(self)
        own.row_ids = row_ids
        return own

    def decode(self, body: bytes) -> Floats:
        matrix = self.batch(document := parse_json(body))
        refuse_repeated_names(body, len(document) + sum(map(len, document.get("rows", ()))))
        return matrix

    def batch(self, document: Any) -> Floats:
        keys = document.keys() if type(document) is dict else ()
        if keys == {"rows"} and is_list(rows := document["rows"]):
            return self.named(rows)
        if keys in _LISTED and is_list(rows := document["data"]):
            return self.listed(document["columns"], rows)
        found = f", not {quote_some(list(keys))}" if keys and keys != {"rows"} else ""
        raise InputError("invalid_request", f"The body is not a batch of rows{found}. {_SHAPES}")

    def named(self, rows: Scanned | list[Any]) -> Floats:
        if isinstance(rows, Scanned):
            return self._scanned(rows.names, rows)
        check_batch_size(len(rows))
        picked = self._pick_named(rows)
        if self.row_ids:
            self.row_ids.take_named(rows)
        return self.cells.from_rows(picked)

    def listed(self, names: Any, rows: Scanned | list[Any]) -> Floats:
        if isinstance(rows, Scanned):
            return self._scanned(None if rows.names else names, rows)
        check_batch_size(len(rows))
        picked = self._pick_listed(names, rows)
        if self.row_ids and (position := self.row_ids.position_in(names)) is not None:
            self.row_ids.take([row[position] for row in rows])
        return self.cells.from_rows(picked)

    def _scanned(self, names: Any, rows: Scanned) -> Floats:
        if not _are_names(names) or len(names) != rows.numbers.shape[1]:
            raise InputError("invalid_request", _SHAPES)
        return self.columns(names, rows.columns()) if rows.worded else self.flat(names, rows.numbers.ravel())

    def flat(self, names: Sequence[str], values: Records | Coded | list[Any]) -> Floats:
        """From the rows of these columns, one after another."""
        check_batch_size(len(values) // len(names))
        if not isinstance(values, np.ndarray):
            return self.columns(names, [values[place :: len(names)] for place in range(len(names))])
        table = values.reshape(-1, len(names))
        if self.cells.all_numeric and not (self._by_position(names) or self.row_ids) and values.dtype.kind != "b":
            # Gaps are settled in place, and a tensor's values may be the body itself.
            matrix = np.require(table, np.float64, ["CONTIGUOUS", "ALIGNED", "WRITEABLE"])
            if not np.isinf(matrix).any():
                return matrix
        return self.columns(names, list(table.T))

    def columns(self, names: Sequence[str], columns: Sequence[Values]) -> Floats:
        """From a list of cells or an array for each name."""
        pick = self._by_position(names)
        chosen = pick(columns) if pick else columns
        position = self.row_ids.position_in(names) if self.row_ids else None
        ids = [] if position is None else [columns[position]]
        if len(lengths := set(map(len, [*chosen, *ids]))) > 1:
            detail = f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each one for every row."
            raise InputError("invalid_rows", detail)
        check_batch_size(len(chosen[0]))
        if self.row_ids and ids:
            self.row_ids.take(ids[0])
        return self.cells.from_columns(chosen)

    def _pick_named(self, rows: list[Any]) -> list[Sequence[Any]]:
        try:
            if len(rows) < _MANY_ROWS:
                return list(map(self._by_name, rows))
            # The parser gives every row the same objects as names, and those are found without comparing their text.
            own = {name: name for name in rows[0]}
            return list(map(_picker([own[name] for name in self.schema.names]), rows))
        except (KeyError, TypeError):
            return self._pick_loosely(rows)

    def _pick_loosely(self, rows: list[Any]) -> list[Sequence[Any]]:
        """For names that differ from the features' in case or spaces, and to say what is absent."""
        names, picked, faults = self.schema.names, list[Sequence[Any]](), list[Fault]()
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
        # The commonest request: one row, in the order of the features.
        if names == self._names and len(rows) == 1 and type(rows[0]) is list and len(rows[0]) == len(names):
            return rows
        if not _are_names(names):
            raise InputError("invalid_request", "columns must be a list of names.")
        if not names and not rows:
            return []
        pick = self._by_position(names)
        if not (set(map(type, rows)) <= {list} and set(map(len, rows)) <= {len(names)}):
            message = f"A row must be a list of {len(names)} values, one for each column."
            wrong = (index for index, row in enumerate(rows) if type(row) is not list or len(row) != len(names))
            raise row_error("invalid_rows", [Fault(row=row, message=message) for row in islice(wrong, ROWS_NAMED)])
        return list(map(pick, rows)) if pick else rows

    def _by_position(self, names: Sequence[str]) -> Picker | None:
        """None if these are the features, in order. Callers' names are remembered unless most of them are extra."""
        worth_keeping = len(names) <= len(self._names) + _MOST_EXTRA_NAMES
        return self._bind_again(tuple(names)) if worth_keeping else _bind(self.schema.names, tuple(names))


def _bind(features: tuple[str, ...], names: tuple[str, ...]) -> Picker | None:
    return None if names == features else _picker(bind(features, names))


def is_list(value: object) -> bool:
    """In a document that `scan_json` may have made."""
    return isinstance(value, list | Scanned)


def _are_names(names: object) -> bool:
    return type(names) is list and set(map(type, names)) <= {str}


def _picker(keys: Sequence[str] | Sequence[int]) -> Picker:
    only = keys[0]
    return itemgetter(*keys) if len(keys) > 1 else lambda row: (row[only],)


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
    if feature.type == "text":
        return {"type": ["string", "null"], "contentMediaType": "text/plain", "description": f"Free text. {gaps}"}
    if feature.type == "numeric":
        return {"type": ["number", "null"], "format": "double", "description": gaps}
    return {
        "anyOf": [{"type": "string", "enum": list(feature.levels)}, {"type": ["string", "number", "boolean", "null"]}],
        "description": f"{gaps} A category outside the list counts as missing, with a warning.",
    }
