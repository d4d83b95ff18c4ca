"""Reading a long log in short transactions, so that no writer or checkpoint waits for a reader.

A step is a range of entries' ids, and not some rows of the table. So bundles that are merged between two steps
make no entry come twice, and none go missing.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Select, case, null, select
from sqlalchemy.orm import Session

from app.db.database import Database
from app.db.tables import ModelRow, PredictionRow
from app.monitoring.bundles import ARRAYS, Bundle, Stored, merged
from app.monitoring.prediction_ids import AFTER_EVERY_ID, as_text, first_id_of_hour, first_id_within, id_after

_BUNDLES_AT_ONCE = 2000
_BYTES_AT_ONCE = 12 << 20


class Stretch(NamedTuple):
    """A model's log entries, or a version's, in a range of ids."""

    model: str
    first: str
    before: str = AFTER_EVERY_ID
    version: int | None = None

    def only(self, first: str, last: str) -> "Stretch":
        return self._replace(first=max(self.first, first), before=min(self.before, id_after(last)))


def kept(model: ModelRow, days: float | None = None) -> Stretch:
    """What is past its retention is gone at once, whenever it is swept up."""
    return Stretch(model.name, first_id_within(min(days or math.inf, model.log_retention_days)))


def selecting(arrays: Collection[str], if_labelled: bool = False) -> Select[Any]:
    """Rows as `Stored` takes them, with only these arrays; or with those only in bundles that have labels."""
    columns = {name: getattr(PredictionRow, name) for name in Stored._fields}
    for name in ARRAYS:
        if name not in arrays:
            columns[name] = null()
        elif if_labelled:
            columns[name] = case((PredictionRow.labels.is_not(None), columns[name]))
    return select(*(column.label(name) for name, column in columns.items())).execution_options(mostly_bytes=True)


def read(
    database: Database,
    stretch: Stretch,
    arrays: Collection[str] = (),
    if_labelled: bool = False,
    most_bundles: int = _BUNDLES_AT_ONCE,
) -> Iterator[list[Bundle]]:
    """Steps from the newest entries back. The entries within a step are in no order."""
    query = selecting(arrays, if_labelled)
    while stretch.first < stretch.before:
        with database.read() as session:
            found, first = _newest(session, query, stretch, most_bundles)
            found += _reaching_into(session, query, stretch)
        if bundles := _within(found, stretch._replace(first=first)):
            yield bundles
        stretch = stretch._replace(before=first)


def overlapping(session: Session, stretch: Stretch, arrays: Collection[str]) -> list[Stored]:
    """All the bundles that may hold entries of a short stretch."""
    query = selecting(arrays)
    ending_there = [Stored._make(row) for row in session.connection().execute(_ending_in(query, stretch))]
    return ending_there + _reaching_into(session, query, stretch)


def start_of_latest(database: Database, stretch: Stretch, rows: int) -> str:
    """The id from which on there are so many rows, or else the stretch's first."""
    for bundles in read(database, stretch):
        entries = np.concatenate([bundle.entries for bundle in bundles])
        if (held := int(entries["rows"].sum())) >= rows:
            newest_first = entries[np.argsort(entries["id"], kind="stable")[::-1]]
            return as_text(newest_first["id"][np.searchsorted(np.cumsum(newest_first["rows"]), rows)])
        rows -= held
    return stretch.first


def _ending_in(query: Select[Any], stretch: Stretch) -> Select[Any]:
    # Given two bounds on one side, SQLite may search by the looser, so a stretch has only one.
    ids = PredictionRow.id >= stretch.first, PredictionRow.id < stretch.before
    query = query.where(PredictionRow.model == stretch.model, *ids)
    return query if stretch.version is None else query.where(PredictionRow.version == stretch.version)


def _newest(session: Session, query: Select[Any], stretch: Stretch, most: int) -> tuple[list[Stored], str]:
    """As many bundles as one step holds, and the id from which on no entry is in an older one."""
    newest_first = _ending_in(query, stretch).order_by(PredictionRow.id.desc()).limit(most)
    found, size = list[Stored](), 0
    with session.connection().execute(newest_first.execution_options(yield_per=10)) as rows:
        for row in rows:
            found.append(Stored._make(row))
            size += found[-1].size
            if size >= _BYTES_AT_ONCE or len(found) == most:
                return found, found[-1].id
    return found, stretch.first


def _reaching_into(session: Session, query: Select[Any], stretch: Stretch) -> list[Stored]:
    """The bundles that end after the stretch, and begin before it ends."""
    begun = PredictionRow.first_id >= first_id_of_hour(stretch.before), PredictionRow.first_id < stretch.before
    query = query.where(PredictionRow.model == stretch.model, PredictionRow.id >= stretch.before, *begun)
    found = (Stored._make(row) for row in session.connection().execute(query))
    return [stored for stored in found if stretch.version in (None, stored.version)]


def _within(found: list[Stored], stretch: Stretch) -> list[Bundle]:
    """Whole ones are joined where they are alike, since each costs its reader a few calls of numpy."""
    whole, cut = defaultdict[object, list[Stored]](list), list[Bundle]()
    for stored in found:
        if stretch.first <= (stored.first_id or stored.id) and stored.id < stretch.before:
            whole[stored.source, stored.outputs is None].append(stored)
        else:
            cut.append(Bundle.of(stored).between(stretch.first, stretch.before))
    return [Bundle.of(merged(alike)) for alike in whole.values()] + [bundle for bundle in cut if len(bundle.entries)]
