"""The prediction log, as it is listed."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
from sqlalchemy.orm import Session

from app.base.names import PREDICTION_ID
from app.base.paging import Paging, invalid_cursor
from app.db.database import Database
from app.db.tables import ModelRow
from app.monitoring.bundles import Bundle
from app.monitoring.prediction_ids import AFTER_EVERY_ID, as_text, time_of
from app.monitoring.schemas import LoggedPrediction, LogPage
from app.monitoring.stretches import Stretch, kept, read
from app.registry import service as registry
from app.registry.cache import ModelCache
from ml.base.messages import Advice, Notice, advise, notice
from ml.features.labels import Label
from ml.models.model import Model

_CELLS_ON_A_PAGE = 200_000


def model_row(session: Session, name: str) -> ModelRow:
    registry.require_model(session, name)
    return session.get_one(ModelRow, name)


def live_versions(database: Database, name: str) -> set[int]:
    """The entries of a deleted version stay for a while, and must not be seen."""
    with database.read() as session:
        return set(registry.version_numbers(session, name))


def turning_on(name: str) -> Advice:
    words = f'Turn it on with PATCH /v1/models/{name} and {{"logging": {{"sample": 1}}}}.'
    return advise(words, **{"logging.sample": 1})


def warnings_if_off(model: ModelRow) -> list[Notice]:
    if model.log_sample:
        return []
    return [notice("logging_off", "The prediction log is off.", advice=turning_on(model.name))]


def page(database: Database, models: ModelCache, name: str, paging: Paging) -> LogPage:
    if paging.cursor and not re.fullmatch(PREDICTION_ID, paging.cursor):
        raise invalid_cursor()
    with database.read() as session:
        whole = kept(model_row(session, name))._replace(before=paging.cursor or AFTER_EVERY_ID)
    items, cells = list[LoggedPrediction](), 0
    for entry in _newest_first(database, whole, paging.limit + 1):
        if len(items) == paging.limit or cells > _CELLS_ON_A_PAGE:
            return LogPage(items=items, next=items[-1].id)
        if loaded := models.find(name, entry.source.version):
            items.append(_shown(entry, loaded.model))
            cells += entry.arrays["inputs"].size
    return LogPage(items=items, next=None)


def _newest_first(database: Database, whole: Stretch, most: int) -> Iterator[Bundle]:
    """Each entry by itself, for a caller who takes no more than `most`."""
    versions = live_versions(database, whole.model)
    for bundles in read(database, whole, ("labels", "outputs", "inputs", "row_ids")):
        found = [entry for one in bundles if one.source.version in versions for entry in _latest_of(one, most)]
        yield from sorted(found, key=lambda entry: entry.entries["id"][0], reverse=True)


def _latest_of(bundle: Bundle, most: int) -> Iterator[Bundle]:
    starts = bundle.starts
    for place in np.argsort(bundle.entries["id"])[-most:].tolist():
        rows = slice(starts[place], starts[place] + bundle.entries["rows"][place])
        arrays = {name: array[rows] for name, array in bundle.arrays.items()}
        yield Bundle(bundle.source, bundle.entries[place : place + 1], arrays)


def _shown(entry: Bundle, model: Model) -> LoggedPrediction:
    prediction_id = as_text(entry.entries["id"][0])
    inputs, outputs = entry.arrays["inputs"], entry.arrays["outputs"]
    columns = [feature.cells(values) for feature, values in zip(model.inputs.features, inputs.T, strict=True)]
    return LoggedPrediction(
        id=prediction_id,
        version=entry.source.version,
        created_at=datetime.fromtimestamp(time_of(prediction_id), UTC),
        columns=list(model.inputs.names),
        data=list(map(list, zip(*columns, strict=True))),
        row_ids=[text or None for text in entry.arrays["row_ids"]] if entry.source.id_column else None,
        predictions=model.labels(model.decide(outputs.copy())) if model.classes else outputs[:, 0].tolist(),
        probabilities=outputs.tolist() if model.classes else None,
        labels=[_label(stored, model) for stored in entry.labels.tolist()],
    )


def _label(stored: float, model: Model) -> Label | None:
    if math.isnan(stored):
        return None
    return model.classes[int(stored)] if model.classes else stored
