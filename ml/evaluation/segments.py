"""Dividing rows by a column's values or by period, and a model's scores in each part."""

from typing import Literal, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats, Ints
from ml.base.digits import digits_for
from ml.evaluation.metrics import Metrics, last_of_each_bin
from ml.evaluation.scores import Scored, intervals_of, scores
from ml.features.schema import Cell, Feature

Period = Literal["day", "week", "month"]

_OTHER_LEVELS = "(other levels)"
_MOST_LEVELS, _MOST_NUMBERS, _RANGES = 100, 20, 5
_MOST_DAYS, _MOST_MONTHS = 31, 36
_UNITS = {"day": "D", "week": "D", "month": "M", "year": "Y"}
# 1970 began on a Thursday.
_FIRST_MONDAY = 4


class Group(NamedTuple):
    value: Cell
    rows: Ints


class Segment(TypedDict):
    column: str
    value: Cell
    """A level, a number, a range such as `18 to 25`, or the start of a period in UTC. Null for a missing value."""
    rows: int
    metrics: Metrics
    intervals: dict[str, list[float]]
    """The 95% interval of each metric that has a standard error."""


def segment_of(column: str, value: Cell, scored: Scored) -> Segment:
    metrics = scores(scored)
    # A curve for each of many segments would be most of an answer.
    metrics.pop("roc", None)
    return Segment(column=column, value=value, rows=metrics["rows"], metrics=metrics, intervals=intervals_of(metrics))


def by_period(days: Floats, period: Period | Literal["year"]) -> list[Group]:
    """From the earliest. A week begins on Monday."""
    whole = np.floor(days).astype(np.int64)
    if period == "week":
        whole -= (whole - _FIRST_MONDAY) % 7
    starts = whole.astype("datetime64[D]").astype(f"datetime64[{_UNITS[period]}]")
    return [Group(str(starts[rows[0]]), rows) for rows in _alike(starts.astype(np.int64))]


def by_value(feature: Feature, values: Floats) -> list[Group]:
    """Rows with no value come last."""
    is_missing = np.isnan(values)
    known = np.flatnonzero(~is_missing)
    groups = [Group(value, known[rows]) for value, rows in _of_known(feature, values[known])] if len(known) else []
    return [*groups, Group(None, np.flatnonzero(is_missing))] if is_missing.any() else groups


def _of_known(feature: Feature, values: Floats) -> list[Group]:
    if feature.type == "categorical":
        return _by_level(feature, values.astype(np.int64))
    if feature.type == "datetime" and feature.spelling != "time":
        span = np.ptp(values)
        if span < _MOST_DAYS:
            return by_period(values, "day")
        return by_period(values, "month" if span < 31 * _MOST_MONTHS else "year")
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _MOST_NUMBERS:
        return list(map(Group, feature.cells(distinct), _alike(np.searchsorted(distinct, values))))
    ranges = _alike(np.searchsorted(distinct[last_of_each_bin(counts, _RANGES)], values))
    return [Group(_range(feature, values[rows]), rows) for rows in ranges]


def _by_level(feature: Feature, codes: Ints) -> list[Group]:
    names = [*feature.levels, _OTHER_LEVELS]
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS]
    codes = np.where(np.isin(codes, commonest), codes, len(feature.levels))
    return [Group(names[codes[rows[0]]], rows) for rows in _alike(codes)]


def _range(feature: Feature, values: Floats) -> str:
    ends = [float(values.min()), float(values.max())]
    if feature.type == "numeric":
        # A computed number has more digits than anyone wants to read.
        digits = digits_for(ends, least=6)
        ends = [float(f"{end:.{digits}g}") if abs(end) < 1e5 else round(end) for end in ends]
    return " to ".join(dict.fromkeys(map(feature.written, ends)))


def _alike(keys: Ints) -> list[Ints]:
    """The rows of each key, from the least."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
