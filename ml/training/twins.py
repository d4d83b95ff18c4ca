"""Rows that must not be held out as they are: copies, which would leak, and rows that stand for many."""

from dataclasses import replace

import numpy as np

from ml.base.messages import Notice, counted, notice
from ml.table.inference.repeats import alike_by_chance, row_hashes
from ml.training.examples import Examples

_MOST_COUNTED_ROWS, _PIECES = 5000, 40
# Shares of the rows: the most that are distinct in a table of counts, and the copies that are worth a warning.
_MOST_DISTINCT, _NOTABLE_COPIES = 0.75, 0.05
_FIRST_COLUMNS, _FEWEST_GROUPS = 4, 10


def unfold_counts(examples: Examples, features: list[str]) -> Examples:
    """A table of counts, where most combinations of values stand with several classes, gets each row in pieces.

    Holding out such a row whole would take away all that is known of its class there.
    """
    weights = examples.weights
    if not examples.classes or len(weights) > _MOST_COUNTED_ROWS or weights.mean() < 2 or np.any(weights % 1):
        return examples
    hashes = row_hashes([examples.features[name].values for name in features])
    if len(np.unique(hashes)) > _MOST_DISTINCT * len(hashes):
        return examples
    pieces = np.minimum(weights, _PIECES).astype(np.int64)
    rows = np.repeat(np.arange(len(weights)), pieces)
    places = np.arange(len(rows)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    even_share, left_over = np.divmod(weights[rows], pieces[rows])
    return replace(examples.take(rows), weights=even_share + (places < left_over))


def mark_copies(examples: Examples, notices: list[Notice]) -> Examples:
    """Rows with the same features, although those have too many values for chance, are held out together.

    Their targets may differ. If those parted them, a row would be judged by the very copies that contradict it.
    """
    columns = [column.values for column in examples.features.values()]
    # As a rule, a few columns are enough to tell all the rows apart.
    if len(np.unique(row_hashes(columns[:_FIRST_COLUMNS]), return_counts=True)[1]) == len(examples.target):
        return examples
    hashes = row_hashes(columns)
    distinct, groups = np.unique(hashes, return_inverse=True)
    if len(distinct) == len(hashes) or len(distinct) < _FEWEST_GROUPS or alike_by_chance(columns):
        return examples
    if (copies := len(hashes) - len(distinct)) > _NOTABLE_COPIES * len(hashes):
        repeated = f"{counted(copies, 'row')} repeat the features of others."
        message = f"{repeated} They count in training, and are held out with their like."
        notices.append(notice("duplicate_rows", message, count=copies))
    return replace(examples, ties=replace(examples.ties, groups=groups))
