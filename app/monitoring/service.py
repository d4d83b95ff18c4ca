"""Live performance, and drift."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from sqlalchemy import func, select

from app.auth.callers import ADMIN, Caller
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.db.database import Database
from app.db.tables import PredictionRow, ShadowRow
from app.monitoring import log
from app.monitoring.schemas import Drift, DriftQuery, Performance, ShadowAgreement, VersionPerformance, Window
from app.monitoring.stretches import Stretch, divided, kept, latest
from app.registry import service as registry
from app.registry.cache import ModelCache
from app.registry.loading import Loaded
from ml.base.arrays import Floats
from ml.base.messages import Notice, counted, notice
from ml.evaluation.metrics import measure
from ml.features.gaps import Gaps
from ml.models import profiles
from ml.models.model import Model

_MOST_LABELLED_CELLS = 2_000_000
_MOST_DRIFT_ROWS = 100_000
_FEW_ROWS = 50


def performance(database: Database, models: ModelCache, name: str, window: Window) -> Performance:
    with database.read() as session:
        model = log.model_row(session, name)
        shadows = session.scalars(
            select(ShadowRow).filter_by(model=name).order_by(ShadowRow.version, ShadowRow.shadow)
        ).all()
    logged_rows, labelled = _survey(database, kept(model, window.days))
    return Performance(
        versions=[
            _measured(database, loaded, labelled[number], rows)
            for number, rows in sorted(logged_rows.items())
            if (loaded := models.find(name, number))
        ],
        shadows=list(map(_agreement, shadows)),
        warnings=[] if model.log_sample else [_logging_off(name)],
    )


def _survey(database: Database, whole: Stretch) -> tuple[Counter[int], dict[int, list[Stretch]]]:
    """For each version, its number of rows, and the stretches in which it has labels."""
    # For the bare column, SQLite would walk the model's whole index of versions to spare itself a sort.
    version = func.abs(PredictionRow.version)
    sums = select(version, func.sum(PredictionRow.rows), func.max(func.length(PredictionRow.labels))).group_by(version)
    logged_rows, labelled = Counter[int](), defaultdict[int, list[Stretch]](list)
    for stretch in divided(database, whole):
        with database.read() as session:
            for number, rows, has_labels in session.execute(sums.where(stretch.where())):
                logged_rows[number] += rows
                if has_labels:
                    labelled[number].append(stretch._replace(version=number))
    return logged_rows, labelled


def _measured(database: Database, loaded: Loaded, labelled: list[Stretch], logged_rows: int) -> VersionPerformance:
    model, width = loaded.model, len(loaded.model.classes) or 1
    most = _MOST_LABELLED_CELLS // max(width, 2)
    pieces = latest(database, labelled, most, width, PredictionRow.labels, PredictionRow.outputs)
    table = np.vstack([np.empty((0, width + 1)), *map(np.hstack, pieces)])
    table, metrics = table[~np.isnan(table[:, 0])], None
    if len(table):
        outputs = table[:, 1:].copy()
        metrics = measure(table[:, 0], np.ones(len(table)), outputs, model.decide(outputs) if model.classes else None)
    return VersionPerformance(
        version=loaded.version, logged_rows=logged_rows, labelled_rows=len(table), metrics=metrics
    )


def _agreement(row: ShadowRow) -> ShadowAgreement:
    return ShadowAgreement(
        version=row.version,
        shadow=row.shadow,
        rows=row.rows,
        agreement=row.agreed / row.rows if row.rows else None,
        mean_difference=row.difference / row.rows if row.rows else None,
        failed=row.failed,
        skipped=row.skipped,
    )


def drift(database: Database, models: ModelCache, name: str, query: DriftQuery, caller: Caller) -> Drift:
    loaded = models.get(name, query.version)
    model, warnings = with_profile(database, loaded), list[Notice]()
    batches: Iterable[tuple[Floats, ...]]
    if query.dataset is None:
        with database.read() as session:
            row = log.model_row(session, name)
        warnings += [] if row.log_sample else [_logging_off(name)]
        logged, width = kept(row, query.days)._replace(version=loaded.version), len(model.inputs.names)
        pieces = latest(database, [logged], _MOST_DRIFT_ROWS, width, PredictionRow.inputs, PredictionRow.outputs)
        batches = map(tuple, pieces)
    else:
        matrices = datasets.matrices(database, datasets.get(database, query.dataset, caller), model, Gaps(model.inputs))
        batches = ((batch.matrix, model.outputs(batch.matrix)) for batch in matrices)
    rows, features, score = profiles.drift(model, batches)
    if rows < _FEW_ROWS:
        message = f"With {counted(rows, 'row')}, only a very large shift can be told from chance."
        warnings.append(notice("few_rows", message, count=rows))
    return Drift(
        version=loaded.version,
        source="log" if query.dataset is None else "dataset",
        rows=rows,
        drifted=any(shift["drifted"] for shift in [*features, score]),
        features=features,
        score=score,
        warnings=warnings,
    )


def with_profile(database: Database, loaded: Loaded) -> Model:
    """A model file need not hold a profile. One is then made from the version's data set."""
    model = loaded.model
    if model.profile:
        return model
    version = registry.get_version(database, loaded.name, str(loaded.version))
    try:
        dataset = datasets.get(database, version.dataset or "", ADMIN)
    except ServiceError:
        detail = (
            f"Version {loaded.version} has neither a training profile nor its data set. "
            "Import it again with dataset, or train it again."
        )
        raise ServiceError(409, "no_profile", detail) from None
    matrix = datasets.profile_rows(database, dataset, model)
    return profiles.profiled(model, matrix, model.outputs(matrix) if version.metrics.out_of_bag else None)


def _logging_off(name: str) -> Notice:
    return notice("logging_off", "The prediction log is off.", advice=log.turning_on(name))
