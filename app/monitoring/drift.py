"""Drift of the latest logged rows, of each period's, or of a data set."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from app.auth.callers import ADMIN, Caller
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.db.database import Database
from app.monitoring import log
from app.monitoring.bundles import Bundle
from app.monitoring.prediction_ids import first_id_at, time_of
from app.monitoring.schemas import Drift, DriftQuery, LogWindow, PeriodDrift
from app.monitoring.stretches import Stretch, kept, read, start_of_latest
from app.registry import service as registry
from app.registry.cache import ModelCache
from app.registry.schemas import Version
from ml.base.messages import Notice, advise, counted, notice
from ml.evaluation.segments import Period, by_period
from ml.features.gaps import Gaps
from ml.models.kinds import algorithms
from ml.models.model import Model
from ml.models.profiles import Origin, Tally, profiled

# Enough to find a shift of half a standard deviation, and too few to hide one.
_RECENT_ROWS = 2000
_MOST_ROWS = 100_000
_MOST_PERIODS = 100
_FEW_ROWS = 50


def drift(database: Database, models: ModelCache, name: str, query: DriftQuery, caller: Caller) -> Drift:
    version = registry.get_version(database, name, query.version)
    model = _with_profile(database, version, models.get(name, version.version).model)
    tally, origin = Tally(model), _origin(version)
    window, periods, warnings = None, None, list[Notice]()
    if query.dataset is None:
        with database.read() as session:
            row = log.model_row(session, name)
        warnings += log.warnings_if_off(row)
        whole = kept(row, query.days)._replace(version=version.version)
        window = _count_latest(database, whole, query, tally)
        periods = _by_period(database, whole, query.by, model, origin, warnings) if query.by else None
    else:
        _refuse_options_of_the_log(query)
        dataset = datasets.get(database, query.dataset, caller)
        for batch in datasets.matrices(database, dataset, model, Gaps(model.inputs)):
            tally.add(batch.matrix, model.outputs(batch.matrix))
    if tally.rows < _FEW_ROWS:
        message = f"With {counted(tally.rows, 'row')}, only a very large shift can be told from chance."
        warnings.append(notice("few_rows", message, count=tally.rows))
    features, score = tally.shifts(origin)
    return Drift(
        version=version.version,
        source="log" if query.dataset is None else "dataset",
        rows=tally.rows,
        window=window,
        drifted=any(shift["drifted"] for shift in [*features, score]),
        features=features,
        score=score,
        periods=periods,
        warnings=warnings,
    )


def _refuse_options_of_the_log(query: DriftQuery) -> None:
    if query.by or query.rows:
        advice = advise("Leave them out, or leave out dataset.", by=None, rows=None)
        raise ServiceError(422, "invalid_request", "by and rows are for the prediction log.", advice)


def _origin(version: Version) -> Origin:
    training, evaluation = version.metrics.training, version.metrics.evaluation
    return Origin(
        rows=training["rows"] if training else None,
        order_by=evaluation.get("order_by") if evaluation else None,
        is_readable=algorithms()[version.algorithm].readable,
    )


def _rows_in(database: Database, stretch: Stretch) -> Iterator[list[Bundle]]:
    return read(database, stretch, ("inputs", "outputs"))


def _count_latest(database: Database, whole: Stretch, query: DriftQuery, tally: Tally) -> LogWindow | None:
    wanted = query.rows or (_MOST_ROWS if query.days else _RECENT_ROWS)
    # A scoring job's entries share one millisecond, and a few of them would be a lopsided part of its file.
    start_of_millisecond = first_id_at(time_of(start_of_latest(database, whole, wanted)))
    widened = whole._replace(first=max(start_of_millisecond, whole.first))
    recent = widened._replace(first=start_of_latest(database, widened, max(wanted, _MOST_ROWS)))
    days = list[float]()
    for bundles in _rows_in(database, recent):
        for bundle in bundles:
            tally.add(bundle.arrays["inputs"], bundle.arrays["outputs"])
            days += bundle.days.min(), bundle.days.max()
    if not days:
        return None
    since, until = (datetime.fromtimestamp(round(end * 86400, 3), UTC) for end in (min(days), max(days)))
    text = f"The latest {counted(tally.rows, 'row')}, from {since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M} UTC"
    return LogWindow(since=since, until=until, text=text)


def _by_period(
    database: Database, whole: Stretch, period: Period, model: Model, origin: Origin, warnings: list[Notice]
) -> list[PeriodDrift]:
    tallies = defaultdict[str, Tally](lambda: Tally(model))
    for bundles in _rows_in(database, whole):
        for bundle in bundles:
            inputs, outputs = bundle.arrays["inputs"], bundle.arrays["outputs"]
            groups = by_period(bundle.days, period)
            for start, rows in groups:
                chosen = rows if len(groups) > 1 else slice(None)
                tallies[str(start)].add(inputs[chosen], outputs[chosen])
        if len(tallies) > _MOST_PERIODS:
            message = f"These are the latest {_MOST_PERIODS} periods."
            warnings.append(notice("log_cut", message, advice=advise("Use longer ones.", by="month")))
            break
    return [_of_period(start, tallies[start], origin) for start in sorted(tallies)[-_MOST_PERIODS:]]


def _of_period(start: str, tally: Tally, origin: Origin) -> PeriodDrift:
    features, score = tally.shifts(origin)
    moved = [shift for shift in features if shift["drifted"]]
    return PeriodDrift(
        start=start, rows=tally.rows, drifted=bool(moved) or score["drifted"], features=moved, score=score
    )


def _with_profile(database: Database, version: Version, model: Model) -> Model:
    """A model file need not hold a profile. One is then made from the version's data set."""
    if model.profile:
        return model
    try:
        dataset = datasets.get(database, version.dataset or "", ADMIN)
    except ServiceError:
        detail = (
            f"Version {version.version} has neither a training profile nor its data set. "
            "Import it again with dataset, or train it again."
        )
        raise ServiceError(409, "no_profile", detail) from None
    return profiled(model, datasets.profile_rows(database, dataset, model))
