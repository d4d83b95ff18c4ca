"""Wild cells, such as 999999999 among incomes, which count as missing, and the range of the others.

The target has no say in which cells are wild. Like a missing marker, that is settled before the rows are divided, so
a held-out wild cell is missing just as it will be for the finished model.
"""

import re
from dataclasses import replace

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.messages import Notice, advise, counted, notice, quote
from ml.base.threads import run_each
from ml.features.ranges import Range
from ml.features.schema import Feature, Schema
from ml.table.cells.columns import LEVELLED, Column, Table
from ml.table.cells.times import last_moment_like
from ml.training.examples import Examples
from ml.training.tails import Spread, Tail

# A wild cell is this many times as far from the median as any tame one: the first at least, and the second surely.
_WILD_LEAP, _SURE_LEAP = 10.0, 1000.0
# Between those, the tail of the tame cells must make so long a leap no likelier than this.
_WILD_CHANCE = 0.001
# The same for the limits of a range, which are always nearer.
_FAR_LEAP, _SURE_FAR_LEAP, _FAR_CHANCE = 3.0, 100.0, 0.02
# The cells off the median that it takes to show a spread, and the different values that show a measurement.
_FEWEST_TAME, _MEASURED = 5, 10
_FEW_CELLS, _FEW_CODES = 5, 3
_NINES = re.compile(r"-?9+\.?9+[0-8]?(\.0)?")
# In days. Time goes on, however short a stretch of it was learned from.
_PAST_MARGIN, _FUTURE_MARGIN = 20 * 365.25, 50 * 365.25
_PARALLEL_ROWS = 100_000

Ranges = dict[str, Range | None]


def tamed(examples: Examples, table: Table, notices: list[Notice]) -> tuple[Examples, Ranges]:
    """With wild cells missing, and each feature's range. `table` still has every row, by which cells are named."""

    def examine(column: Column) -> tuple[Flags | None, Range | None]:
        known = _known(column.values)
        if not len(known):
            return None, None
        spread = Spread.of(known)
        if (wild := _wild(column.values, spread)) is None:
            return None, _range(column, known, spread, missing_outside=False)
        tame = _known(column.values[~wild])
        return wild, _range(column, tame, Spread.of(tame), missing_outside=True)

    columns = [column for column in examples.features.values() if _has_range(column)]
    features, ranges = dict(examples.features), Ranges()
    examined = run_each(examine, columns, len(examples.target) > _PARALLEL_ROWS)
    for column, (wild, span) in zip(columns, examined, strict=True):
        ranges[column.name] = span
        if wild is not None:
            features[column.name] = _without(column, wild, table, notices)
    return replace(examples, features=features), ranges


def tamed_for_update(
    examples: Examples, table: Table, inputs: Schema, notices: list[Notice]
) -> tuple[Examples, Ranges]:
    """The ranges grow to hold the new rows. A model that was stored without any gains none."""
    features, ranges = dict(examples.features), Ranges()
    for feature in filter(_has_range, inputs.features):
        column, span = features[feature.name], feature.range
        wild = _newly_wild(column.values, span)
        if wild.any():
            features[feature.name] = column = _without(column, wild, table, notices)
        if span:
            values = np.append(_known(column.values), span.least)
            ranges[feature.name] = span.including(float(values.min()), float(values.max()), bool(wild.any()))
    return replace(examples, features=features), ranges


def check_wild_target(examples: Examples, whole: Column, notices: list[Notice]) -> Examples:
    """A wild target may be the very thing to predict, so only rows with a code such as 99999 are left out."""
    wild = None if examples.classes else _wild(examples.target, Spread.of(examples.target))
    if wild is None:
        return examples
    values = examples.target[wild]
    if _are_nines(values):
        notices.append(_wild_notice("wild_target", whole, values, "Such rows were left out."))
        return examples.take(np.flatnonzero(~wild))
    notices.append(_wild_notice("wild_target", whole, values, "It was kept, and sways the model and its scores."))
    return examples


def _has_range(column: Column | Feature) -> bool:
    return column.type not in LEVELLED and column.spelling != "time"


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)] if len(values) and np.isnan(values.min()) else values


def _wild(values: Floats, spread: Spread) -> Flags | None:
    """The cells beyond the nearest leap that the values before it do not lead one to expect."""
    distances = spread.distances
    before_leaps = np.flatnonzero(distances[1:] / _WILD_LEAP >= distances[:-1])
    for last in before_leaps[before_leaps >= _FEWEST_TAME - 1].tolist():
        tame, leap = distances[: last + 1], float(distances[last + 1]) / float(distances[last])
        if leap >= Tail.of(tame).leap(_WILD_CHANCE, _WILD_LEAP, _SURE_LEAP):
            reach = _FAR_LEAP * float(tame[-1])
            wild: Flags = (values < spread.median - reach) | (values > spread.median + reach)
            if _are_strays(values[wild], _known(values[~wild]), spread.median, leap >= _SURE_LEAP):
                return wild
    return None


def _are_strays(far: Floats, near: Floats, median: float, is_surely_far: bool) -> bool:
    """Whether the far values are a few slips or codes for "unknown", and not a second kind of row."""
    varied = np.count_nonzero(near != median)
    share, share_if_few = (0.1, 0.5) if is_surely_far else (0.01, 0.1)
    if len(far) <= max(share * varied, min(share_if_few * varied, _FEW_CELLS), 1):
        return True
    if len(np.unique(far)) > _FEW_CODES:
        return False
    return _are_nines(far) or bool(len(far) < varied and len(np.unique(near)) >= _MEASURED)


def _are_nines(values: Floats) -> bool:
    return all(_NINES.fullmatch(repr(value)) for value in np.unique(values).tolist())


def _newly_wild(values: Floats, span: Range | None) -> Flags:
    """Wild among the new rows, or by the range, unless the rows have moved as a body. Nothing within it is."""
    known = _known(values)
    wild = _wild(values, Spread.of(known)) if len(known) else None
    wild = np.zeros(len(values), bool) if wild is None else wild
    if span is None:
        return wild
    reach = _FAR_LEAP * (span.upper_limit - span.lower_limit)
    far = (values < span.lower_limit - reach) | (values > span.upper_limit + reach)
    has_moved = np.count_nonzero(far) > len(known) / 2 and len(np.unique(values[far])) > _FEW_CELLS
    return (wild if has_moved else wild | far) & span.outside(values)


def _range(column: Column, tame: Floats, spread: Spread, missing_outside: bool) -> Range | None:
    least, greatest = float(tame.min()), float(tame.max())
    if least == greatest:
        return None
    beyond = Tail.of(spread.distances).leap(_FAR_CHANCE, _FAR_LEAP, _SURE_FAR_LEAP) - 1
    below = max(beyond * (spread.median - least), greatest - least)
    above = max(beyond * (greatest - spread.median), greatest - least)
    if column.type == "datetime":
        below, above = max(below, _PAST_MARGIN), max(above, _FUTURE_MARGIN)
    elif last := last_moment_like(least, greatest):
        below, above = max(below, last / 100), max(above, last - greatest)
    return Range.around(least, greatest, below, above, missing_outside)


def _without(column: Column, wild: Flags, table: Table, notices: list[Notice]) -> Column:
    fate = "Such cells count as missing."
    notices.append(_wild_notice("wild_cell", table[column.name], column.values[wild], fate))
    return replace(column, values=np.where(wild, np.nan, column.values))


def _wild_notice(code: str, whole: Column, values: Floats, fate: str) -> Notice:
    rows = np.flatnonzero(np.isin(whole.values, values))
    [cell] = Feature.of(whole).cells(whole.values[rows[:1]])
    others = f", as in {counted(len(rows) - 1, 'other row')}" if len(rows) > 1 else ""
    cause = f"{quote(whole.name)} is {cell} in row {rows[0]}, wildly far from its usual values{others}. {fate}"
    if whole.type != "numeric":
        return notice(code, cause, whole.name, rows)
    marker = f"{whole.name}:{cell}"
    advice = advise(f"Mend the cell, or if it means missing, upload with missing={marker}.", missing=marker)
    return notice(code, cause, whole.name, rows, advice=advice)
