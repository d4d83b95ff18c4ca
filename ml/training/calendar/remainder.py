"""What the other columns leave unexplained of the target, by a quick additive fit. A date must explain some of that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.table.cells.columns import Column
from ml.training.calendar.statistics import Groups, centred, shrunk_means, slopes, squares
from ml.training.examples import Examples

# So many rows show any effect that matters, and a wide table gives fewer.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 3000, 1_000_000
# More classes than this share lines.
_MOST_LINES = 8
_MOST_MODIFIERS = 10
_PASSES = 2
# In standard deviations: how far a value counts at most, and the width of a number's bins.
_FARTHEST, _BIN_WIDTH = 5.0, 1 / 3


@dataclass(frozen=True)
class Remainder:
    """For a sample of the `rows`, whose `weights` have a mean of 1.

    `lines` are the residuals: of the target in standard deviations, or of whether a row has each class.
    `shares` are those classes' shares, as a column. `modifiers` are columns whose effect a date could change.
    """

    rows: Ints
    weights: Floats
    lines: Floats
    shares: Floats | None
    modifiers: Floats

    def take(self, places: Ints) -> "Remainder":
        weights = self.weights[places]
        lines, modifiers = self.lines.take(places, axis=1), self.modifiers.take(places, axis=1)
        return Remainder(self.rows[places], weights / weights.mean(), lines, self.shares, modifiers)

    def with_interactions(self, lines: Floats) -> Floats:
        """Further lines, whose mean in some rows is not 0 if a modifier has another effect there."""
        return np.concatenate([lines, lines[0] * self.modifiers])


def remainder_of(examples: Examples, others: Sequence[Column], fits_lines: bool, seed: int) -> Remainder:
    rows = _sample(examples, max(min(_MOST_ROWS, _MOST_CELLS // (len(others) + 1)), _FEWEST_ROWS), seed)
    weights = examples.weights[rows] / examples.weights[rows].mean()
    target, shares = _target_lines(examples, rows, weights)
    effects = [_Effect(column, rows, weights, fits_lines) for column in others]
    lines = centred(target, weights)
    for _ in range(_PASSES):
        for effect in effects:
            lines = effect.refit(lines, weights)
    strongest = [] if fits_lines else sorted(effects, key=lambda effect: -effect.strength)[:_MOST_MODIFIERS]
    modifiers = np.array([effect.values for effect in strongest]).reshape(-1, len(rows))
    return Remainder(rows, weights, lines, shares, modifiers)


def _sample(examples: Examples, most: int, seed: int) -> Ints:
    """A rare class keeps all its rows, since they hold most of the evidence."""
    random, labels = np.random.default_rng(seed), _line_of(examples)
    by_line = [np.flatnonzero((labels == line) & (examples.weights > 0)) for line in range(labels.max() + 1)]
    if len(labels) > most:
        each = most // len(by_line)
        by_line = [rows if len(rows) <= each else random.choice(rows, each, replace=False) for rows in by_line]
    return np.sort(np.concatenate(by_line))


def _line_of(examples: Examples) -> Ints:
    return examples.labels % _MOST_LINES if examples.classes else np.zeros(len(examples.target), np.int64)


def _target_lines(examples: Examples, rows: Ints, weights: Floats) -> tuple[Floats, Floats | None]:
    if not examples.classes:
        return standardised(examples.target[rows])[None], None
    classes = [1] if len(examples.classes) == 2 else np.arange(min(len(examples.classes), _MOST_LINES))
    lines = np.equal.outer(classes, _line_of(examples)[rows]).astype(np.float64)
    return lines, (lines @ weights / weights.sum())[:, None]


def standardised(values: Floats) -> Floats:
    """A gap is 0. Wild values are drawn in twice, since at first they swell the deviation."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values))
    values = np.nan_to_num(values, nan=known[0]) / (np.abs(known).max() or 1.0)
    for _ in range(2):
        values = np.clip((values - values.mean()) / (values.std() or 1.0), -_FARTHEST, _FARTHEST)
    return values


class _Effect:
    """One column's part of the fit. A number has a line and, if the model can bend, a mean in each of its bins."""

    def __init__(self, column: Column, rows: Ints, weights: Floats, fits_lines: bool) -> None:
        values = column.values[rows]
        self._is_number, gaps = column.type != "categorical", np.isnan(values)
        if self._is_number:
            values = standardised(values)
            keys = np.zeros(len(rows)) if fits_lines else (values + _FARTHEST) / _BIN_WIDTH
        else:
            keys = np.nan_to_num(values)
            # As a modifier, a category is one half of its levels against the other.
            values = keys % 2
        self.values = centred(values, weights)
        self._groups = Groups(np.where(gaps, 0, 1 + keys.astype(np.int64)))
        self._fitted: Floats | float = 0.0
        self.strength = 0.0

    def refit(self, residuals: Floats, weights: Floats) -> Floats:
        """The residuals once this column has been fitted again."""
        left = partial = residuals + self._fitted
        if self._is_number:
            left = left - slopes(left, self.values, weights) * self.values
        if self._groups.count > 1:
            left = left - shrunk_means(left, self._groups, weights)
        self._fitted = partial - left
        self.strength = float(squares(self._fitted, weights).sum())
        return left
