"""Each term as one byte a row. Bin 0 holds the gaps, and the levels that are too rare to learn from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.base.arrays import Flags, Floats, Ints
from ml.base.kernels import kernel
from ml.base.threads import run_each, spans
from ml.models.problem import Problem
from ml.models.trees.boosted.routes import rank_values
from ml.models.trees.layout import ANY_VALUE

Bytes = NDArray[np.uint8]

MOST_BINS = 256
# Every split goes through all the bins. On a table that is short and wide, that would be nearly all the work.
_BINS_IN_ALL, _ROWS_FOR_A_BIN, _FEWEST_BINS = 16_384, 100, 32
_SAMPLED_ROWS = 50_000
# This share of the bins is laid out by width and not by rows, or a long tail would be one bin.
_BY_WIDTH = 0.2
# A category with more levels than a byte holds gets further columns, the commonest levels first.
_MOST_COLUMNS = 16
_FEWEST_ROWS_OF_A_LATER_LEVEL = 5
_PARALLEL_CELLS, _BLOCK_ROWS = 100_000, 16_384


class Binned(NamedTuple):
    """For each column: its term, its number of bins, and in `marks` each bin's upper edge or its level."""

    by_row: Bytes
    by_column: Bytes
    terms: Ints
    sizes: Ints
    has_levels: Flags
    marks: Floats
    means: Floats


class _Column(NamedTuple):
    term: int
    # From bin 1 on.
    marks: Floats


def column_count(problem: Problem) -> int:
    """At most."""
    return sum(min(len(feature.levels) // (MOST_BINS - 1) + 1, _MOST_COLUMNS) for feature in problem.schema.features)


def binned_bytes(problem: Problem) -> int:
    return 2 * problem.rows * column_count(problem)


def bin_terms(problem: Problem) -> Binned:
    rows, terms = problem.rows, range(len(problem.columns))
    parallel = rows * len(terms) >= _PARALLEL_CELLS
    random = np.random.default_rng(problem.seed)
    sample = slice(None) if rows <= _SAMPLED_ROWS else np.sort(random.choice(rows, _SAMPLED_ROWS, replace=False))
    laid_out = run_each(lambda term: _lay_out(problem, term, sample), terms, parallel)
    columns = [column for own, _ in laid_out for column in own]
    by_column, by_row = np.empty((len(columns), rows), np.uint8), np.empty((rows, len(columns)), np.uint8)

    def fill(index: int) -> None:
        term, marks = columns[index]
        values = np.ascontiguousarray(problem.columns[term])
        if levels := len(problem.schema.features[term].levels):
            bin_of = np.zeros(levels, np.uint8)
            bin_of[marks.astype(np.int64)] = np.arange(1, len(marks) + 1)
            _bin_levels(values, bin_of, by_column[index])
        else:
            _bin_numbers(values, marks, by_column[index])

    run_each(fill, range(len(columns)), parallel)
    run_each(lambda block: _transpose(by_column, block.start, by_row[block]), spans(rows, _BLOCK_ROWS), parallel)
    marks = np.zeros((len(columns), MOST_BINS))
    for line, column in zip(marks, columns, strict=True):
        line[1 : len(column.marks) + 1] = column.marks
    term_of = np.array([column.term for column in columns])
    sizes = np.array([len(column.marks) + 1 for column in columns])
    means = np.array([mean for _, mean in laid_out])
    return Binned(by_row, by_column, term_of, sizes, problem.schema.categorical[term_of], marks, means)


def _lay_out(problem: Problem, term: int, sample: slice | Ints) -> tuple[list[_Column], float]:
    """The term's columns, and its usual value."""
    values = problem.columns[term]
    if levels := len(problem.schema.features[term].levels):
        counts = np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=levels)
        return [_Column(term, own) for own in _level_groups(counts)], float(counts.argmax())
    known = np.sort(values[sample])
    known = known[: np.searchsorted(known, np.nan)]
    affordable = max(problem.rows // _ROWS_FOR_A_BIN, _BINS_IN_ALL // len(problem.columns))
    edges = np.empty(min(max(affordable, _FEWEST_BINS), MOST_BINS - 1))
    found = _find_edges(known, edges)
    # Divided first, since the sum may overflow.
    mean = float((known / max(len(known), 1)).sum())
    return [_Column(term, edges[:found])], mean


def _level_groups(counts: Ints) -> list[Floats]:
    each = MOST_BINS - 1
    order = np.argsort(-counts, kind="stable")[: each * _MOST_COLUMNS]
    kept = order[: max(each, np.count_nonzero(counts >= _FEWEST_ROWS_OF_A_LATER_LEVEL))]
    return [np.sort(kept[part]).astype(np.float64) for part in spans(len(kept), each)]


@kernel
def _find_edges(ordered: Floats, edges: Floats) -> int:
    """The upper edges of bins of about equal rows, where a common value counts as one bin's. Returns their number."""
    rows, room = len(ordered), len(edges) - 1
    most_in_a_run, distinct, counted, run = max(rows // room, 1), 0, 0, 0
    for index in range(rows - 1):
        run += 1
        if ordered[index] < ordered[index + 1]:
            distinct, counted, run = distinct + 1, counted + min(run, most_in_a_run), 0
    # Halves, since the whole width may overflow.
    width = ordered[rows - 1] / 2 - ordered[0] / 2 if rows else 0.0
    found, mass, run = 0, 0.0, 0
    for index in range(rows - 1):
        low, high = ordered[index], ordered[index + 1]
        run += 1
        if low < high:
            gap = (high / 2 - low / 2) / width if width else 0.0
            mass += room * ((1 - _BY_WIDTH) * min(run, most_in_a_run) / counted + _BY_WIDTH * gap)
            run = 0
            if (distinct <= room or mass >= 1.0) and found < room:
                middle = low / 2 + high / 2
                edges[found] = (middle if low <= middle < high else low) + 0.0
                found, mass = found + 1, mass % 1.0
    edges[found] = ANY_VALUE
    return found + 1


@kernel
def _bin_numbers(values: Floats, edges: Floats, bins: Bytes) -> None:
    rank_values(edges, values, bins)


@kernel
def _bin_levels(codes: Floats, bin_of: Bytes, bins: Bytes) -> None:
    for row in range(len(codes)):
        bins[row] = bin_of[np.int64(codes[row])] if codes[row] >= 0 else 0


@kernel
def _transpose(by_column: Bytes, first_row: int, by_row: Bytes) -> None:
    for column in range(len(by_column)):
        bins = by_column[column, first_row:]
        for row in range(len(by_row)):
            by_row[row, column] = bins[row]
