"""The labels of one logged prediction, given by its own id."""

from collections.abc import Sequence

import numpy as np

from app.base.errors import ServiceError
from app.db.database import Database
from app.db.erasing import LOG_LOCK
from app.monitoring.filling import Places, fill
from app.monitoring.labelled import places_among
from app.monitoring.log import model_row, turning_on
from app.monitoring.prediction_ids import is_sampled
from app.monitoring.schemas import Feedback, Labelled
from app.monitoring.stretches import kept, read
from app.registry.cache import ModelCache
from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Advice, Fault, counted, quote, quote_some, row_error
from ml.features.labels import Label
from ml.features.schema import UNSEEN
from ml.table.cells.numbers import parse_number

LARGEST_LABEL = 1e150


def label(database: Database, models: ModelCache, name: str, feedback: Feedback) -> Labelled | None:
    """None if the prediction should be in the log and is not, or not yet."""
    with database.read() as session:
        model = model_row(session, name)
    steps = read(database, kept(model).only(feedback.id, feedback.id), ["labels"])
    entry = next((bundle for bundles in steps for bundle in bundles), None)
    if entry is None or (loaded := models.find(name, entry.source.version)) is None:
        if is_sampled(feedback.id, model.log_sample):
            return None
        if model.log_sample:
            raise not_logged(f"The log takes a share of {model.log_sample:g}, and it was not among those.")
        raise not_logged("The log is off.", turning_on(name))
    if len(feedback.labels) != entry.rows:
        detail = f"The prediction had {counted(entry.rows, 'row')}. Send as many labels, with null for those not known."
        raise ServiceError(422, "wrong_label_count", detail)
    given = _encoded(feedback.labels, loaded.model.classes)
    is_given = ~np.isnan(given)
    with database.write(LOG_LOCK) as session:
        fill(session, name, "labels", Places.of_entry(feedback.id, np.flatnonzero(is_given)), given[is_given, None])
    labelled = int(np.count_nonzero(is_given | ~np.isnan(entry.labels)))
    return Labelled(id=feedback.id, version=loaded.version, labelled=labelled)


def not_logged(reason: str, advice: Advice | None = None) -> ServiceError:
    cause = f"The model's log has no prediction with this id. {reason}"
    return ServiceError(404, "prediction_not_found", cause, advice)


def _encoded(labels: list[Label | None], classes: Sequence[Label]) -> Floats:
    if classes:
        values = places_among(classes, labels)
        wrong, remedy = values == UNSEEN, f"one of {quote_some(classes)}"
    else:
        values = np.array([parse_number(str(label)) for label in labels], np.float64)
        is_given, is_number = np.array([label is not None for label in labels]), np.abs(values) < LARGEST_LABEL
        wrong, remedy = is_given & ~is_number, "a number"
    if rows := np.flatnonzero(wrong)[:ROWS_NAMED].tolist():
        faults = [Fault(row=row, message=f"{quote(labels[row])} is not {remedy}. Send that, or null.") for row in rows]
        raise row_error("invalid_labels", faults)
    return values
