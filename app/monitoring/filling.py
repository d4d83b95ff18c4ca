"""Adding to logged rows what becomes known later: their labels, and their shadow's answers."""

from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from app.db.tables import PredictionRow
from app.monitoring.bundles import Bundle
from app.monitoring.prediction_ids import ID_BYTES, as_text, id_after
from app.monitoring.stretches import Stretch, overlapping
from ml.base.arrays import Floats, Ints, Records


class Places(NamedTuple):
    """For each of some rows, its entry's packed id and its number in that entry. Merging changes neither."""

    entries: Records
    rows: Ints

    @classmethod
    def of_entry(cls, prediction_id: str, rows: Ints) -> "Places":
        return cls(np.full(len(rows), bytes.fromhex(prediction_id), f"S{ID_BYTES}"), rows)

    @classmethod
    def in_bundle(cls, bundle: Bundle, rows: Ints) -> "Places":
        entry = bundle.by_row(np.arange(len(bundle.entries)))[rows]
        return cls(bundle.entries["id"][entry], rows - bundle.starts[entry])

    @classmethod
    def joined(cls, parts: list["Places"]) -> "Places":
        return cls(np.concatenate([part.entries for part in parts]), np.concatenate([part.rows for part in parts]))

    def take(self, chosen: Records | slice) -> "Places":
        return Places(self.entries[chosen], self.rows[chosen])


def fill(
    session: Session, model: str, array: Literal["labels", "shadow_outputs"], places: Places, values: Floats
) -> None:
    """Under LOG_LOCK, for places that are close in time. Those that have left the log are passed over."""
    if not len(values):
        return
    order = np.argsort(places.entries, kind="stable")
    places, values = places.take(order), values[order]
    stretch = Stretch(model, first=as_text(places.entries[0]), before=id_after(as_text(places.entries[-1])))
    changes = []
    for stored in overlapping(session, stretch, [array]):
        bundle = Bundle.of(stored)
        chosen, rows = _located(places, bundle)
        if len(rows):
            filled = np.full((stored.rows, values.shape[1]), bundle.arrays.get(array, np.nan))
            filled[rows] = values[chosen]
            changes.append({"bundle": stored.id, array: filled.tobytes()})
    if changes:
        its_row = PredictionRow.model == model, PredictionRow.id == bindparam("bundle")
        session.connection().execute(update(PredictionRow).where(*its_row), changes)


def _located(places: Places, bundle: Bundle) -> tuple[Ints, Ints]:
    """Which of the sorted places are in the bundle, and their rows there."""
    order = np.argsort(bundle.entries["id"], kind="stable")
    ids = bundle.entries["id"][order]
    near = np.arange(np.searchsorted(places.entries, ids[0]), np.searchsorted(places.entries, ids[-1], "right"))
    found = np.searchsorted(ids, places.entries[near])
    is_here = ids[found] == places.entries[near]
    return near[is_here], bundle.starts[order[found[is_here]]] + places.rows[near[is_here]]
