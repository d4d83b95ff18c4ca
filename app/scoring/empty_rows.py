"""Answers for the rows that a data set left out as empty, so that a result lines up with its file."""

from collections.abc import Callable

import numpy as np
import polars as pl

from app.datasets import storage
from app.datasets.schemas import Dataset
from app.db.database import Database
from ml.base.arrays import Floats
from ml.features.schema import Schema
from ml.table.formats.empty_rows import ends_with_litter, restored_order
from ml.table.storage.packing import unpack_counts


class EmptyRows:
    def __init__(self, database: Database, dataset: Dataset, schema: Schema) -> None:
        self._width, self._rows = len(schema.names), dataset.rows
        places, counts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for first_row, packed in storage.empty_rows(database, dataset):
            before = unpack_counts(packed)
            places.append(first_row + np.flatnonzero(before))
            counts.append(before[before > 0])
        # Each place is the row that so many empty ones stood before.
        self._places, self._counts = np.concatenate(places), np.concatenate(counts)
        if ends_with_litter(dataset.read_options["format"], len(dataset.columns), self._width):
            self._counts[self._places == dataset.rows] = 0
        self.count = int(self._counts.sum())

    def put_back(self, frame: pl.DataFrame, first_row: int, answer: Callable[[Floats], pl.DataFrame]) -> pl.DataFrame:
        """Into a part of the result."""
        end = first_row + len(frame)
        here = slice(*np.searchsorted(self._places, [first_row, end + (end == self._rows)]))
        if not self._counts[here].any():
            return frame
        before = np.zeros(len(frame) + 1, np.int64)
        before[self._places[here] - first_row] = self._counts[here]
        for_nothing = answer(np.full((1, self._width), np.nan))
        return pl.concat([frame, for_nothing], how="diagonal")[restored_order(before, with_last=True)]
