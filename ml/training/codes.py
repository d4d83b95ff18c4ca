"""Whole numbers that label things, as postcodes do, and so are categories."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.messages import Notice, advise, notice, quote
from ml.features.schema import Feature
from ml.table.cells.columns import Column, Table
from ml.table.cells.levels import as_level
from ml.table.cells.times import last_moment_like
from ml.table.inference.identifiers import nearly_all_differ
from ml.table.inference.names import hint_of
from ml.table.inference.repeats import alike_by_chance, row_hashes
from ml.training.options import TrainingOptions
from ml.training.own_effects import has_own_effects, outcomes_of

_GLANCE_ROWS, _MOST_ROWS = 64, 50_000
# A look at so many pairs of rows tells whether one column settles another.
_PAIRS = 200
# Numbers that fill their range evenly have their median at half of it.
_LOPSIDED = 0.3


def with_codes(table: Table, request: TrainingOptions, notices: list[Notice]) -> Table:
    """The table with those of its features that are codes as categories."""
    table, evidence = dict(table), _Evidence(table, request)
    ordered = {request.evaluation.order_by, *request.ordered_features}
    for name in request.features or ():
        if name not in ordered and (reason := _why_codes(table[name], evidence)):
            table[name] = _as_categories(table[name])
            cause = f"{quote(name)} was taken as categories, not as a quantity, because {reason}."
            advice = advise(f"For numbers, upload with numeric={name}.", numeric=name)
            notices.append(notice("read_as_codes", cause, name, advice=advice))
    return table


def with_codes_like(table: Table, features: list[Feature]) -> Table:
    """For other rows that were read before the features were known."""
    categories = [feature.name for feature in features if feature.type == "categorical"]
    codes = [name for name in categories if table[name].type != "categorical"]
    return table | {name: _as_categories(table[name]) for name in codes}


def _why_codes(column: Column, evidence: "_Evidence") -> str | None:
    if column.type != "numeric" or column.declared_numeric or column.spelling or column.currency:
        return None
    hint = hint_of(column.name)
    if hint == "quantity" or not _could_be_codes(column.values[:_GLANCE_ROWS]):
        return None
    if hint == "code":
        known = column.values[~np.isnan(column.values)]
        distinct = len(np.unique(known))
        repeats = distinct > 2 and not nearly_all_differ(distinct, len(known))
        return "its name is that of a code" if repeats and _could_be_codes(known) else None
    if evidence.shows_codes(column) and _could_be_codes(column.values):
        return "each value has its own effect, and neighbouring values are no more alike than distant ones"
    return None


def _could_be_codes(values: Floats) -> bool:
    """-1 is a usual code for "none"."""
    return not ((values < -1) | (values > np.floor(values))).any()


def _lie_like_a_quantity(known: Floats) -> bool:
    """Times, or amounts that thin out as they grow. Codes have one length, or fill their range evenly."""
    distinct = np.unique(known)
    least, greatest = distinct[distinct > 0][0], distinct[-1]
    thin_out = len(as_level(least)) < len(as_level(greatest)) and np.median(distinct) < _LOPSIDED * greatest
    return bool(thin_out or last_moment_like(least, greatest))


def _as_categories(column: Column) -> Column:
    known = ~np.isnan(column.values)
    numbers, places = np.unique(column.values[known], return_inverse=True)
    levels, codes = np.unique([as_level(number) for number in numbers.tolist()], return_inverse=True)
    values = np.full(len(known), np.nan)
    values[known] = codes[places]
    return replace(column, type="categorical", values=values, levels=tuple(levels.tolist()), spelling=None)


class _Evidence:
    """What the rows show. Nothing is worked out until a column needs it."""

    def __init__(self, table: Table, request: TrainingOptions) -> None:
        self._table, self._request = table, request

    def shows_codes(self, column: Column) -> bool:
        values = column.values[self._rows]
        known = ~np.isnan(values)
        if not has_own_effects(values[known], self._outcomes[known]) or _lie_like_a_quantity(values[known]):
            return False
        # A patient's rows are alike, so each patient's blood count would seem to have its own effect.
        units = self._coarsest_units_within(values)
        if units is None:
            return True
        _, firsts, unit_of, sizes = np.unique(units[known], return_index=True, return_inverse=True, return_counts=True)
        outcomes = np.stack([np.bincount(unit_of, line) / sizes for line in self._outcomes[known].T], axis=1)
        return has_own_effects(values[known][firsts], outcomes)

    @cached_property
    def _rows(self) -> Ints:
        usable = ~np.isnan(self._table[self._request.target].values)
        if self._request.weight:
            usable &= self._table[self._request.weight].values > 0
        rows = np.flatnonzero(usable)
        return rows if len(rows) <= _MOST_ROWS else np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, False))

    @cached_property
    def _outcomes(self) -> Floats:
        target = self._table[self._request.target].values[self._rows]
        return outcomes_of(target, self._request.task == "regression")

    @cached_property
    def _groupings(self) -> list["_Grouping"]:
        """By each other column, and by whole rows where equal ones are copies. The coarsest come first."""
        columns = [column.values[self._rows] for name, column in self._table.items() if name != self._request.target]
        groupings = [_Grouping(values) for values in columns]
        if not alike_by_chance(columns):
            groupings.append(_Grouping(row_hashes(columns).astype(np.float64)))
        return sorted(groupings, key=lambda grouping: grouping.count)

    def _coarsest_units_within(self, values: Floats) -> Ints | None:
        """For each row, the first row of its group, by another column in whose groups the values never change."""
        return next((grouping.firsts for grouping in self._groupings if grouping.settles(values)), None)


class _Grouping:
    def __init__(self, values: Floats) -> None:
        self._values = values
        _, firsts, group_of = np.unique(values, return_index=True, return_inverse=True)
        self.count, self.firsts = len(firsts), firsts[group_of]
        repeats = np.flatnonzero(self.firsts != np.arange(len(values)))
        self._repeats = repeats[:: len(repeats) // _PAIRS + 1]

    def settles(self, values: Floats) -> bool:
        rows = self._repeats
        if not len(rows) or not np.array_equal(values[rows], values[self.firsts[rows]], equal_nan=True):
            return False
        return not np.array_equal(values, self._values, equal_nan=True)
