"""Reading a long log in short transactions, so that no writer or checkpoint waits for a reader."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import InstrumentedAttribute

from app.db.database import Database
from app.db.tables import ModelRow, PredictionRow
from app.monitoring.prediction_ids import AFTER_EVERY_ID, first_id_within
from ml.base.arrays import Floats

_ENTRIES_SCANNED_AT_ONCE = 10_000
_ENTRIES_FETCHED_AT_ONCE = 2000
_CELLS_AT_ONCE = 1_000_000


class Stretch(NamedTuple):
    """A model's log entries, or a version's, in a range of ids.

    To narrow it, replace a bound. Given two bounds on one side, SQLite may search by the looser.
    """

    model: str
    first: str
    before: str = AFTER_EVERY_ID
    version: int | None = None

    def where(self) -> ColumnElement[bool]:
        within = and_(PredictionRow.model == self.model, PredictionRow.id >= self.first, PredictionRow.id < self.before)
        return within if self.version is None else and_(within, PredictionRow.version == self.version)


def kept(model: ModelRow, days: float | None = None) -> Stretch:
    """What is past its retention is gone at once, whenever it is swept up."""
    return Stretch(model.name, first_id_within(min(days or math.inf, model.log_retention_days)))


def divided(database: Database, stretch: Stretch) -> Iterator[Stretch]:
    """Into stretches that are quick to scan, the newest first."""
    while True:
        newest = select(PredictionRow.id).where(stretch.where()).order_by(PredictionRow.id.desc())
        with database.read() as session:
            first = session.scalar(newest.offset(_ENTRIES_SCANNED_AT_ONCE - 1).limit(1))
        if first is None:
            yield stretch
            return
        yield stretch._replace(first=first)
        stretch = stretch._replace(before=first)


def latest(
    database: Database,
    stretches: Iterable[Stretch],
    most_rows: int,
    width: int,
    *arrays: InstrumentedAttribute[bytes | None],
) -> Iterator[list[Floats]]:
    """These arrays of the latest rows that have them, a piece at a time."""
    query = select(PredictionRow.id, PredictionRow.rows, *arrays).where(*(array.is_not(None) for array in arrays))
    query = query.order_by(PredictionRow.id.desc()).limit(_ENTRIES_FETCHED_AT_ONCE).execution_options(yield_per=20)
    for stretch in stretches:
        while True:
            found, rows = list[Any](), 0
            with database.read() as session, session.execute(query.where(stretch.where())) as result:
                for row in result:
                    found.append(row)
                    rows += row.rows
                    if rows >= most_rows or rows * width >= _CELLS_AT_ONCE:
                        break
            if not found:
                break
            yield [as_array(b"".join(stored), rows) for stored in list(zip(*found, strict=True))[2:]]
            most_rows, stretch = most_rows - rows, stretch._replace(before=found[-1].id)
            if most_rows <= 0:
                return


def as_array(stored: bytes, rows: int) -> Floats:
    return np.frombuffer(stored).reshape(rows, -1).copy()
