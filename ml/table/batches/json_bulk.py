"""JSON whose bulk is arrays of numbers, parsed straight into numpy. Anything irregular is left to the usual parser."""

import sys
from typing import Any

import numpy as np

from ml.base.counting import count_byte
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

# pysimdjson has no wheels for later Pythons, so there the usual parser reads everything.
HAS_SIMDJSON = sys.version_info < (3, 14)
if HAS_SIMDJSON:
    import simdjson

# Below this size the usual parser is as quick.
LEAST_BYTES = 3000
_NAMED_ROWS = ("rows", "dataframe_records", "instances")
_UNNAMED_ROWS = ("instances", "inputs")
_MOST_ITEMS, _DEEPEST = 20_000, 4


class _IrregularError(Exception):
    pass


def parse_arrays(body: bytes) -> Any:
    """The document, with arrays in place of its lists of numbers and of rows of numbers; or None."""
    if len(body) < LEAST_BYTES or not HAS_SIMDJSON or body.startswith(b'{"rows"'):
        return None
    # A bracket that is written as an escape would upset the count.
    if b"\\" in body and b"\\u005" in body:
        return None
    walk = _Walk()
    try:
        document = walk.value(simdjson.Parser().parse(body), None, 0)
    except (_IrregularError, ValueError, TypeError, RuntimeError):
        return None
    # simdjson flattens lists at any depth. If every bracket is accounted for, there were none inside the rows.
    return document if walk.brackets == count_byte(body, b"[") else None


def _is_tensor(item: Any) -> bool:
    return isinstance(item, simdjson.Object) and "datatype" in item


class _Walk:
    def __init__(self) -> None:
        self.brackets = self._items = 0

    def value(self, found: Any, key: str | None, depth: int) -> Any:
        self._items += 1
        if depth > _DEEPEST or self._items > _MOST_ITEMS:
            raise _IrregularError
        if isinstance(found, simdjson.Object):
            keys = list(found.keys())
            # simdjson looks a name up by searching, and only up to a NUL.
            if len(set(keys)) < len(keys) or len(keys) > 100 or "\0" in "".join(keys):
                raise _IrregularError
            self.brackets += "".join(keys).count("[")
            return {name: self.value(found[name], name, depth + 1) for name in keys}
        if isinstance(found, simdjson.Array):
            self.brackets += 1
            if (
                (key == "data" or (key in _UNNAMED_ROWS and depth == 1))
                and len(found)
                and not isinstance(found[0], simdjson.Object)
            ):
                return self._numbers(found)
            if len(found) > _MOST_ITEMS or key in _NAMED_ROWS or (key == "inputs" and not all(map(_is_tensor, found))):
                raise _IrregularError
            return [self.value(item, None, depth + 1) for item in found]
        self.brackets += found.count("[") if isinstance(found, str) else 0
        return found

    def _numbers(self, found: Any) -> Any:
        numbers = np.frombuffer(found.as_buffer(of_type="d"))
        # As a category, so large a whole number is known by all its digits.
        if not len(numbers) or numbers.max() >= EXACT_WHOLE_NUMBERS or numbers.min() <= -EXACT_WHOLE_NUMBERS:
            raise _IrregularError
        if not isinstance(found[0], simdjson.Array):
            return numbers
        if len(set(map(len, found))) > 1:
            raise _IrregularError
        self.brackets += len(found)
        return numbers.reshape(len(found), -1)
