"""The columns that can teach a model anything: those that are not empty, constant or copies of earlier ones."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import Notice, advise, notice, quote
from ml.features.schema import Feature
from ml.table.cells.columns import Column, Table
from ml.training.rounding import is_constant, may_be_rounded

# A look at so many rows settles most columns, without reading the rest.
_SAMPLE_ROWS = 64


class Screened(NamedTuple):
    features: list[Feature]
    empty_or_constant: list[str]
    notices: list[Notice]


def screen(table: Table) -> Screened:
    screened = Screened([], [], [])
    kept_by_signature = defaultdict[tuple[object, ...], list[Column]](list)
    for name, column in table.items():
        values = column.values
        sample = values[:: max(len(values) // _SAMPLE_ROWS, 1)]
        lookalikes = kept_by_signature[_signature(column, sample)]
        if _all_alike(sample, column) and _all_alike(values, column):
            screened.empty_or_constant.append(name)
            screened.notices.append(_has_one_value(column))
        elif original := _first_equal(lookalikes, values):
            screened.notices.append(_left_out(name, "duplicate_column", f"repeats {quote(original.name)}"))
        else:
            lookalikes.append(column)
            screened.features.append(Feature.of(column))
    return screened


def _signature(column: Column, sample: Floats) -> tuple[object, ...]:
    """The same for equal columns. Gaps count as 0, since their bits may differ."""
    return column.type, column.levels, np.where(np.isnan(sample), 0.0, sample).tobytes()


def _all_alike(values: Floats, column: Column) -> bool:
    if np.isnan(values[0]):
        return bool(np.isnan(values).all())
    return is_constant(values) if may_be_rounded(column) else bool((values == values[0]).all())


def _first_equal(columns: list[Column], values: Floats) -> Column | None:
    return next((column for column in columns if np.array_equal(column.values, values, equal_nan=True)), None)


def _has_one_value(column: Column) -> Notice:
    name, values = column.name, column.values
    if np.isnan(values[0]):
        return _left_out(name, "empty_column", "is empty")
    if values.min() == values.max():
        return _left_out(name, "constant_column", "is constant")
    cause = f"Left out {quote(name)}, which is constant but for rounding: {values.min()} to {values.max()}."
    advice = advise(f"If those digits matter, upload with numeric={name}.", numeric=name)
    return notice("constant_column", cause, name, advice=advice)


def _left_out(name: str, code: str, reason: str) -> Notice:
    return notice(code, f"Left out {quote(name)}, which {reason}.", name)
