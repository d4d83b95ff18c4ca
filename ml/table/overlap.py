"""Which rows of one table also stand in another."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ml.arrays import Flags
from ml.table.schema import Feature
from ml.table.table import Table

_DISTINCT_ENOUGH = 0.95


def rows_in(table: Table, source: Table, identifiers: Iterable[str]) -> Flags:
    """Rows are the same if they agree in all the columns, which must have been read alike.

    Ids may have been given out anew, so they count only where the other columns cannot tell the source's rows apart.
    """
    keys = {name: str(position) for position, name in enumerate(source)}
    theirs = pl.DataFrame({keys[name]: column.values for name, column in source.items()})
    ours = pl.DataFrame({keys[name]: Feature.of(column).encode(table[name]) for name, column in source.items()})
    others = theirs.drop(keys[name] for name in identifiers if name in keys)
    if others.width and others.n_unique() >= _DISTINCT_ENOUGH * len(theirs):
        theirs = others
    found = np.zeros(len(ours), bool)
    found[ours.with_row_index("row").join(theirs, on=theirs.columns, how="semi")["row"].to_numpy()] = True
    return found
