"""Finding the date by which a shuffled split flatters: one that lets a model learn from a row's own future.

That happens if what the other features leave unexplained changes over time, or if they themselves tell the time.
"""

import re

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.table.cells.columns import Column, Table
from ml.training.examples import Examples
from ml.training.tying.likeness import as_numbers, likeness
from ml.training.tying.probe import Probe

_MOST_PROBED, _MOST_FEATURES = 3, 30
_FEWEST_MOMENTS = 5
_SAMPLE_ROWS, _ROWS_TO_COMPARE = 20_000, 4000
# The rows are cut into so many stretches of time, to see slow changes and quick ones.
_STRETCHES = (4, 16, 64, 256, 1024)
_CHANCE = 0.002
# Shares of the variance: of the residuals, that time explains; of a feature, for it to tell the time; and of the loss.
_LEAST_CHANGE, _TELLS_THE_TIME, _LEAST_FLATTERY = 0.005, 0.2, 0.05
# In hours. A cycle counts as one if the rows span so many turns of it.
_DAY, _WEEK, _FEWEST_TURNS = 24, 168, 4
_OF_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])|出生|生日", re.IGNORECASE)
_LONGEST_SPAN_OF_UNSORTED = 40 * 365


def find_order(examples: Examples, columns: Table, most_gaps: float, seed: int) -> str | None:
    dates = [column for column in columns.values() if _could_order(column, most_gaps)]
    if not dates:
        return None
    rows = np.random.default_rng(seed).permutation(len(examples.target))[:_SAMPLE_ROWS]
    undated = [name for name, column in examples.features.items() if not _holds_dates(column)]
    sample = examples.only(undated).take(rows)
    residuals = Probe(sample, seed).residuals(sample.ties)
    features = [as_numbers(sample.features[name]) for name in undated[:: len(undated) // _MOST_FEATURES + 1]]
    # Of a signing up and a purchase, the later is when the row came to be.
    for column in sorted(dates, key=lambda column: -np.nanmedian(column.values))[:_MOST_PROBED]:
        times = times_of(column)[rows]
        if _change_over(times, residuals, features, sample.ties.groups) or _is_told(times, features, sample, seed):
            return column.name
    return None


def times_of(column: Column) -> Floats:
    """A row without a time comes before all others, so it is learned from and never tested on."""
    return np.where(np.isnan(column.values), -np.inf, column.values)


def _holds_dates(column: Column) -> bool:
    return column.type == "datetime" and column.spelling != "time"


def _could_order(column: Column, most_gaps: float) -> bool:
    if not _holds_dates(column) or np.isnan(column.values).mean() > most_gaps:
        return False
    known = column.values[~np.isnan(column.values)]
    # New rows are not of people who were born later.
    is_sorted = abs(np.sign(np.diff(known)).sum()) > len(known) / 2
    spans_lives = np.ptp(np.quantile(known, [0.01, 0.99])) > _LONGEST_SPAN_OF_UNSORTED and not is_sorted
    return len(np.unique(known)) >= _FEWEST_MOMENTS and not spans_lives and not _OF_BIRTH.search(column.name)


def _change_over(times: Floats, residuals: Floats, features: list[Floats], groups: Ints | None) -> bool:
    """Whether the residuals' level changes, or how they go with a feature."""
    stretches, cycle = [_stretches(times, count) for count in _STRETCHES], _place_in_cycle(times)
    levels = [_beyond(cycle, residual) for residual in residuals.T]
    slopes = [level * (feature - feature.mean()) for level in levels for feature in features]
    tests = [(level, sets) for level in levels for sets in stretches] + [(slope, stretches[0]) for slope in slopes]
    return any(likeness(values, sets, _CHANCE / len(tests), groups) > _LEAST_CHANGE for values, sets in tests)


def _is_told(times: Floats, features: list[Floats], sample: Examples, seed: int) -> bool:
    """A feature that moves with time, such as a price, leaves no residuals. It may still mislead on later rows."""
    stretches = _stretches(times, _STRETCHES[1])
    if not any(likeness(feature, stretches, _CHANCE, sample.ties.groups) > _TELLS_THE_TIME for feature in features):
        return False
    rows = np.arange(min(len(times), _ROWS_TO_COMPARE))
    fewer = sample.take(rows)
    return Probe(fewer, seed).flattery(fewer.ties, fewer.ties.in_order_of(times[rows])) > _LEAST_FLATTERY


def _stretches(times: Floats, count: int) -> Ints:
    """About equally many rows in each, with those of one moment together."""
    return np.searchsorted(np.sort(times), times) * count // len(times)


def _place_in_cycle(times: Floats) -> Ints:
    """The hour of the week, or of the day. What recurs with those will recur in later rows too."""
    known = np.isfinite(times)
    hours = np.round(np.where(known, times, 0.0) * _DAY).astype(np.int64)
    span = np.ptp(hours[known]) if known.any() else 0
    return hours % next((cycle for cycle in (_WEEK, _DAY) if span >= _FEWEST_TURNS * cycle), 1)


def _beyond(places: Ints, values: Floats) -> Floats:
    means = np.bincount(places, values) / np.maximum(np.bincount(places), 1)
    return np.asarray(values - means[places])
