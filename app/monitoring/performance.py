"""How well each version does on the outcomes so far, beside what its evaluation promised."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import get_args

from sqlalchemy import select

from app.base.errors import ServiceError
from app.db.database import Database
from app.db.tables import ShadowRow
from app.monitoring import log, trials
from app.monitoring.labelled import Labelled, Rows, measure
from app.monitoring.schemas import LiveSegment, Performance, PerformanceQuery, ShadowAgreement, VersionPerformance
from app.monitoring.stretches import kept, read
from app.registry.cache import ModelCache
from app.registry.schemas import VersionRecord
from app.registry.service import stored_records
from ml.base.messages import advise, notice, quote, unknown_column
from ml.evaluation.metrics import Metrics
from ml.evaluation.scores import Scored, is_as_foretold, shortfalls
from ml.evaluation.segments import Period, by_period, by_value, segment_of
from ml.models.model import Model

_PERIODS: dict[str | None, Period] = {period: period for period in get_args(Period)}
# For a feature that is named as a period is.
_FEATURE = "feature:"
_MOST_SEGMENTS = 400


def performance(database: Database, models: ModelCache, name: str, query: PerformanceQuery) -> Performance:
    with database.read() as session:
        row = log.model_row(session, name)
        records = stored_records(session, name)
        totals = select(ShadowRow).filter_by(model=name).order_by(ShadowRow.version, ShadowRow.shadow)
        shadows = session.scalars(totals).all()
    feature = None if query.by is None or query.by in _PERIODS else query.by.removeprefix(_FEATURE)
    positions = {} if feature is None else _positions_of(feature, records)
    logged, labelled = Counter[int](), Labelled(positions)
    tried = trials.latest_trials(database, name)
    for bundle in chain.from_iterable(read(database, kept(row, query.days), labelled.arrays, if_labelled=True)):
        logged[bundle.source.version] += bundle.rows
        labelled.add(bundle)
        trials.count_rows(tried, bundle)
    versions = []
    for number, logged_rows in sorted(logged.items()):
        if number in records and (loaded := models.find(name, number)):
            live = VersionPerformance(version=number, logged_rows=logged_rows, evaluation=_promised(records[number]))
            if rows := labelled.of_version(number):
                _judge(live, rows, loaded.model, query.by, positions.get(number))
            versions.append(live)
    warnings = log.warnings_if_off(row)
    if labelled.is_cut:
        message = "There are too many outcomes to measure at once, so these figures are of the latest."
        warnings.append(notice("log_cut", message, advice=advise("Choose the span with days.", days=None)))
    return Performance(
        versions=versions,
        trials=list(trials.judged(tried, models, name, labelled)),
        shadows=[_agreement(one, bool(records[one.version]["classes"])) for one in shadows],
        warnings=warnings,
    )


def _positions_of(feature: str, records: Mapping[int, dict[str, list[dict[str, str]]]]) -> dict[int, int]:
    """In each version that has it. The log holds only the length of a free text."""
    usable = {
        number: {one["name"]: place for place, one in enumerate(record["features"]) if one["type"] != "text"}
        for number, record in records.items()
    }
    if positions := {number: own[feature] for number, own in usable.items() if feature in own}:
        return positions
    if any(one["name"] == feature for record in records.values() for one in record["features"]):
        raise ServiceError(422, "invalid_request", f"{quote(feature)} is a free text. Divide by another feature.")
    raise unknown_column(feature, "by", [*get_args(Period), *usable[max(usable)]], "feature or a period")


def _promised(record: Mapping[str, object]) -> Metrics | None:
    """The version's scores on unseen rows, without their curves."""
    metrics = VersionRecord.model_validate(record).metrics
    if promised := metrics.evaluation or metrics.validation or metrics.out_of_bag:
        promised.pop("roc", None)
    return promised


def _judge(live: VersionPerformance, rows: Rows, model: Model, by: str | None, position: int | None) -> None:
    scored = rows.scored(model)
    measure(live, scored)
    assert live.metrics
    live.worse_in = shortfalls(live.metrics, live.evaluation or {}, 1)
    live.worse = bool(live.worse_in)
    if by in _PERIODS:
        column, groups = str(by), by_period(rows.days, _PERIODS[by])[-_MOST_SEGMENTS:]
    elif position is not None:
        column, groups = model.inputs.names[position], by_value(model.inputs.features[position], rows.values)
    else:
        return
    for value, chosen in groups:
        part = scored.take(chosen)
        segment = segment_of(column, value, part)
        worse_in = shortfalls(segment["metrics"], live.evaluation or {}, len(groups))
        if by not in _PERIODS:
            worse_in = _beyond_its_mix(worse_in, part, len(groups))
        live.segments.append(LiveSegment(**segment, worse=bool(worse_in), worse_in=worse_in))


def _beyond_its_mix(worse_in: list[str], part: Scored, judged: int) -> list[str]:
    """Rows that share a feature's value are harder to rank than all rows, and may just be riskier."""
    excused = {"auc"}
    if "log_loss" in worse_in and is_as_foretold(part, judged):
        excused.add("log_loss")
    return [name for name in worse_in if name not in excused]


def _agreement(row: ShadowRow, has_classes: bool) -> ShadowAgreement:
    return ShadowAgreement(
        version=row.version,
        shadow=row.shadow,
        rows=row.rows,
        agreement=row.agreed / row.rows if row.rows and has_classes else None,
        mean_difference=row.difference / row.rows if row.rows else None,
        failed=row.failed,
        skipped=row.skipped,
    )
