"""The prediction log: its settings, reading it, and the labels that come later."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.db.database import Database, mark_changed
from app.db.tables import ModelRow, PredictionRow
from app.errors import ServiceError
from app.monitoring.prediction_ids import first_id_within, is_sampled, time_of
from app.monitoring.schemas import Feedback, Labelled, LoggedPrediction, LogPage, ModelSettings
from app.paging import Paging
from app.registry import service as registry
from app.registry.cache import ModelCache
from ml.arrays import Floats
from ml.messages import ROWS_NAMED, Fault, counted, quote, quote_some, row_error
from ml.model import Model
from ml.problem import Label
from ml.table.schema import UNSEEN, parse_number
from ml.training.classes import label_feature

_CELLS_ON_A_PAGE = 200_000
_CELLS_AT_ONCE = 1_000_000
_LARGEST_LABEL = 1e150


def configure(database: Database, name: str, settings: ModelSettings) -> None:
    with database.write() as session:
        model = model_row(session, name)
        if settings.logging:
            given = settings.logging.model_dump(exclude_unset=True)
            model.log_sample = given.get("sample", model.log_sample or settings.logging.sample)
            model.log_retention_days = given.get("retention_days", model.log_retention_days)
        else:
            model.log_sample = 0.0
        mark_changed(session, name)


def model_row(session: Session, name: str) -> ModelRow:
    registry.require_model(session, name)
    return session.get_one(ModelRow, name)


def kept(model: ModelRow, days: float | None = None) -> ColumnElement[bool]:
    """What is past its retention is gone at once, whenever it is swept up."""
    first = first_id_within(min(days or math.inf, model.log_retention_days))
    return and_(PredictionRow.model == model.name, PredictionRow.id >= first)


def latest(
    database: Database,
    wanted: ColumnElement[bool],
    most_rows: int,
    width: int,
    *arrays: InstrumentedAttribute[bytes | None],
) -> Iterator[list[Floats]]:
    """These arrays of the latest rows, a piece at a time, each piece in its own transaction."""
    query = select(PredictionRow.id, PredictionRow.rows, *arrays).where(wanted).order_by(PredictionRow.id.desc())
    page = query
    while most_rows > 0:
        found, rows = list[Any](), 0
        with database.read() as session, session.execute(page.limit(5000).execution_options(yield_per=20)) as result:
            for row in result:
                found.append(row)
                rows += row.rows
                if rows >= most_rows or rows * width >= _CELLS_AT_ONCE:
                    break
        if not found:
            return
        yield [_array(b"".join(stored), rows) for stored in list(zip(*found, strict=True))[2:]]
        most_rows, page = most_rows - rows, query.where(PredictionRow.id < found[-1].id)


def page(database: Database, models: ModelCache, name: str, paging: Paging) -> LogPage:
    with database.read() as session:
        query = select(PredictionRow).where(kept(model_row(session, name))).order_by(PredictionRow.id.desc())
        if paging.cursor:
            query = query.where(PredictionRow.id < paging.cursor)
        found, cells, cursor = list[PredictionRow](), 0, None
        with session.execute(query.limit(paging.limit + 1).execution_options(yield_per=2)) as result:
            for row in result.scalars():
                if len(found) == paging.limit or cells > _CELLS_ON_A_PAGE:
                    cursor = found[-1].id
                    break
                found.append(row)
                cells += len(row.inputs) // 8
    items = [_shown(row, loaded.model) for row in found if (loaded := models.find(name, row.version))]
    return LogPage(items=items, next=cursor)


def _shown(row: PredictionRow, model: Model) -> LoggedPrediction:
    outputs, labels = _array(row.outputs, row.rows), _labels(row).tolist()
    columns = map(lambda feature, values: feature.cells(values), model.schema.features, _array(row.inputs, row.rows).T)
    return LoggedPrediction(
        id=row.id,
        version=row.version,
        created_at=datetime.fromtimestamp(time_of(row.id), UTC),
        columns=list(model.schema.names),
        data=list(map(list, zip(*columns, strict=True))),
        predictions=model.labels(model.decide(outputs)) if model.classes else outputs[:, 0].tolist(),
        probabilities=outputs.tolist() if model.classes else None,
        labels=[None if math.isnan(n) else model.classes[int(n)] if model.classes else n for n in labels],
    )


def label(database: Database, models: ModelCache, name: str, feedback: Feedback) -> Labelled | None:
    """None if the prediction should be in the log and is not, or not yet."""
    with database.read() as session:
        model = model_row(session, name)
        query = select(PredictionRow.version, PredictionRow.rows).where(kept(model), PredictionRow.id == feedback.id)
        found = session.execute(query).first()
    if found is None:
        if is_sampled(feedback.id, model.log_sample):
            return None
        if model.log_sample:
            raise not_logged(f"The log takes a share of {model.log_sample:g}, and it was not among those.")
        raise not_logged(f'The log is off. Turn it on with PATCH /v1/models/{name} and {{"logging": {{"sample": 1}}}}.')
    if len(feedback.labels) != found.rows:
        detail = f"The prediction had {counted(found.rows, 'row')}. Send as many labels, with null for those not known."
        raise ServiceError(422, "wrong_label_count", detail)
    given = _encoded(feedback.labels, models.get(name, found.version).model)
    with database.write(lock=feedback.id) as session:
        if (row := session.get(PredictionRow, (name, feedback.id), with_for_update=True)) is None:
            return None
        labels = np.where(np.isnan(given), _labels(row), given)
        row.labels = labels.tobytes()
    return Labelled(id=feedback.id, version=found.version, labelled=int(np.count_nonzero(~np.isnan(labels))))


def not_logged(reason: str) -> ServiceError:
    return ServiceError(404, "prediction_not_found", f"The model's log has no prediction with this id. {reason}")


def _encoded(labels: list[Label | None], model: Model) -> Floats:
    if model.classes:
        values = np.array(list(map(label_feature("", model.classes).code, labels)))
        wrong, remedy = values == UNSEEN, f"one of {quote_some(model.classes)}"
    else:
        values = np.array([parse_number(str(label)) for label in labels], np.float64)
        wrong, remedy = ~(np.abs(values) < _LARGEST_LABEL) & np.array([n is not None for n in labels]), "a number"
    if rows := np.flatnonzero(wrong)[:ROWS_NAMED].tolist():
        faults = [Fault(row=row, message=f"{quote(labels[row])} is not {remedy}. Send that, or null.") for row in rows]
        raise row_error("invalid_labels", faults)
    return values


def _labels(row: PredictionRow) -> Floats:
    return np.full(row.rows, np.nan) if row.labels is None else np.frombuffer(row.labels)


def _array(stored: bytes, rows: int) -> Floats:
    return np.frombuffer(stored).reshape(rows, -1).copy()
