"""The memory that objects hold."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np

_FLOAT_BYTES = sys.getsizeof(0.0)


def footprint(*roots: object) -> int:
    """The bytes of these objects and of all that they refer to, each counted once. Code is not counted."""
    total, seen, pending = 0, set[int](), list(roots)
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        total += sys.getsizeof(item)
        if isinstance(item, np.ndarray):
            pending.append(item.base)
        elif isinstance(item, list) and item and isinstance(item[0], float):
            # Millions of numbers are not worth a visit each.
            total += _FLOAT_BYTES * len(item)
        else:
            pending += gc.get_referents(item)
    return total
