"""The rows that a picture shows, read without converting the rest."""

from collections.abc import Iterable, Sequence

import numpy as np

from ml.table.cells.chunks import join
from ml.table.cells.columns import Reading, Table
from ml.table.inference.encoding import typed_column
from ml.table.inference.profile import ColumnProfile
from ml.table.storage.parts import chunks_of
from ml.table.storage.pieces import Part

MOST_POINTS = 2000


def sample_table(
    parts: Iterable[tuple[int, Part]], rows: int, profiles: Sequence[ColumnProfile], like: Iterable[Reading] = ()
) -> Table:
    """The same random rows every time. They are shuffled, so that no class is always drawn over the others."""
    chosen = np.random.default_rng(0).choice(rows, min(rows, MOST_POINTS), replace=False)
    ordered, given = np.sort(chosen), {reading.name: reading for reading in like}
    pieces = [
        chunks_of(part, profiles, ordered[(ordered >= first) & (ordered < first + part.rows)] - first)
        for first, part in parts
    ]
    shuffled = np.searchsorted(ordered, chosen)
    sample = {one.name: join(piece[one.position] for piece in pieces).take(shuffled) for one in profiles}
    return {one.name: typed_column(sample[one.name], one, given.get(one.name)) for one in profiles}
