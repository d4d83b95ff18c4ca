"""The rows that a picture shows, read without converting the rest."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ml.table.cells.columns import Reading, Table
from ml.table.inference.encoding import typed_column
from ml.table.inference.profile import ColumnProfile
from ml.table.storage.pieces import Part

MOST_POINTS = 2000


def sample_table(
    parts: Iterable[tuple[int, Part]], rows: int, profiles: Sequence[ColumnProfile], like: Iterable[Reading] = ()
) -> Table:
    """The same random rows every time. They are shuffled, so that no class is always drawn over the others."""
    chosen = np.random.default_rng(0).choice(rows, min(rows, MOST_POINTS), replace=False)
    ordered, given = np.sort(chosen), {reading.name: reading for reading in like}
    positions = list({str(profile.position) for profile in profiles})
    frames = [
        pl.read_parquet(part.parquet, columns=positions)[
            ordered[(ordered >= first) & (ordered < first + part.rows)] - first
        ]
        for first, part in parts
    ]
    frame = pl.concat(frames)[np.searchsorted(ordered, chosen)]
    return {p.name: typed_column(frame[str(p.position)], p, given.get(p.name)) for p in profiles}
