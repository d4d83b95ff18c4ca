"""Which rows of one table also stand in another."""

from collections.abc import Collection

import numpy as np

from ml.base.arrays import Flags
from ml.features.schema import Feature
from ml.table.cells.columns import Table
from ml.table.inference.repeats import alike_by_chance, row_hashes

_DISTINCT_ENOUGH = 0.95


def rows_in(table: Table, source: Table, identifiers: Collection[str]) -> tuple[Flags, bool]:
    """The rows that are the source's, and whether that is certain. The columns must have been read alike.

    Ids may have been given out anew, so they count only where the other columns cannot tell rows apart.
    """
    for names in ([name for name in source if name not in identifiers], list(source)):
        if not names:
            continue
        columns = [source[name].values for name in names]
        theirs = row_hashes(columns)
        ours = row_hashes([Feature.of(source[name].as_categories()).encode(table[name]) for name in names])
        if len(np.unique(theirs)) >= _DISTINCT_ENOUGH * len(theirs) or not alike_by_chance(columns):
            return np.isin(ours, theirs), True
    # New rows look like old ones here, so only a whole run of them shows that one table holds the other.
    found = np.zeros(len(ours), bool)
    if (start := ours.tobytes().find(theirs.tobytes())) >= 0:
        found[start // ours.itemsize :][: len(theirs)] = True
    elif ours.tobytes() in theirs.tobytes() or np.array_equal(np.sort(ours), np.sort(theirs)):
        found[:] = True
    return found, bool(found.any())
