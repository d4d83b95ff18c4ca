"""The prediction log: listing it, and the labels that come later."""

import math
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.base.errors import ServiceError
from app.base.paging import Paging
from app.db.database import Database
from app.db.tables import DeletedVersionRow, ModelRow, PredictionRow
from app.monitoring.prediction_ids import AFTER_EVERY_ID, is_sampled, time_of
from app.monitoring.schemas import Feedback, Labelled, LoggedPrediction, LogPage
from app.monitoring.stretches import Stretch, as_array, divided, kept
from app.registry import service as registry
from app.registry.cache import ModelCache
from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Advice, Fault, advise, counted, quote, quote_some, row_error
from ml.features.labels import Label, label_feature
from ml.features.schema import UNSEEN
from ml.models.model import Model
from ml.table.cells.numbers import parse_number

_CELLS_ON_A_PAGE = 200_000
_LARGEST_LABEL = 1e150


def model_row(session: Session, name: str) -> ModelRow:
    registry.require_model(session, name)
    return session.get_one(ModelRow, name)


def of_live_versions(name: str) -> ColumnElement[bool]:
    """The entries of a deleted version stay for a while, unseen."""
    return PredictionRow.version.not_in(select(DeletedVersionRow.version).filter_by(model=name))


def page(database: Database, models: ModelCache, name: str, paging: Paging) -> LogPage:
    with database.read() as session:
        whole = kept(model_row(session, name))._replace(before=paging.cursor or AFTER_EVERY_ID)
    found, cursor = _first_page(database, whole, paging.limit)
    items = [_shown(row, loaded.model) for row in found if (loaded := models.find(name, row.version))]
    return LogPage(items=items, next=cursor)


def _first_page(database: Database, whole: Stretch, limit: int) -> tuple[list[PredictionRow], str | None]:
    """The newest entries, and a cursor if there are more."""
    query = select(PredictionRow).where(of_live_versions(whole.model)).order_by(PredictionRow.id.desc())
    query = query.limit(limit + 1).execution_options(yield_per=2)
    found, cells = list[PredictionRow](), 0
    for stretch in divided(database, whole):
        with database.read() as session, session.execute(query.where(stretch.where())) as result:
            for row in result.scalars():
                if len(found) == limit or cells > _CELLS_ON_A_PAGE:
                    return found, found[-1].id
                found.append(row)
                cells += len(row.inputs) // 8
    return found, None


def _shown(row: PredictionRow, model: Model) -> LoggedPrediction:
    outputs, labels = as_array(row.outputs, row.rows), _labels(row).tolist()
    inputs = as_array(row.inputs, row.rows)
    columns = [feature.cells(values) for feature, values in zip(model.inputs.features, inputs.T, strict=True)]
    return LoggedPrediction(
        id=row.id,
        version=row.version,
        created_at=datetime.fromtimestamp(time_of(row.id), UTC),
        columns=list(model.inputs.names),
        data=list(map(list, zip(*columns, strict=True))),
        predictions=model.labels(model.decide(outputs)) if model.classes else outputs[:, 0].tolist(),
        probabilities=outputs.tolist() if model.classes else None,
        labels=[None if math.isnan(n) else model.classes[int(n)] if model.classes else n for n in labels],
    )


def label(database: Database, models: ModelCache, name: str, feedback: Feedback) -> Labelled | None:
    """None if the prediction should be in the log and is not, or not yet."""
    with database.read() as session:
        model = model_row(session, name)
        query = select(PredictionRow.version, PredictionRow.rows).filter_by(id=feedback.id)
        found = session.execute(query.where(kept(model).where(), of_live_versions(name))).first()
    if found is None:
        if is_sampled(feedback.id, model.log_sample):
            return None
        if model.log_sample:
            raise not_logged(f"The log takes a share of {model.log_sample:g}, and it was not among those.")
        raise not_logged("The log is off.", turning_on(name))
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


def not_logged(reason: str, advice: Advice | None = None) -> ServiceError:
    cause = f"The model's log has no prediction with this id. {reason}"
    return ServiceError(404, "prediction_not_found", cause, advice)


def turning_on(name: str) -> Advice:
    words = f'Turn it on with PATCH /v1/models/{name} and {{"logging": {{"sample": 1}}}}.'
    return advise(words, **{"logging.sample": 1})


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
