"""Models, their immutable versions, and aliases."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.base.paging import Paging
from app.db.database import Database, mark_changed
from app.db.tables import (
    AliasRow,
    ModelRow,
    SourceRow,
    VersionRow,
)
from app.registry.aliases import LATEST, PRODUCTION, Pointer, aliases_of, point
from app.registry.descriptions import OF_MODEL, describe, descriptions
from app.registry.offers import on_offer
from app.registry.schemas import Annotations, Logging, ModelPage, ModelSummary, Version, VersionPage, VersionRecord
from ml.base.messages import advise, quote
from ml.features.labels import Label
from ml.models.model import Model

# SQLite and PostgreSQL store no value over a billion bytes.
_LARGEST_MODEL = 900_000_000


def storable(model: Model) -> str:
    if len(model_json := model.dump()) > _LARGEST_MODEL:
        raise ServiceError(422, "model_too_large", "The model is too large to store. Set max_depth or min_leaf_weight.")
    return model_json.decode()


def publish(
    session: Session,
    name: str,
    record: VersionRecord,
    model_json: str,
    sources: set[str],
    caller: Caller,
    job: str | None,
) -> int:
    """Add the model's next version. Its first goes into production."""
    first = _latest(session, name) is None
    counter = session.get(ModelRow, name) or ModelRow(name=name, last_version=0)
    counter.last_version += 1
    number = counter.last_version
    session.add(counter)
    session.flush()
    stored = record.model_dump(mode="json")
    session.add(
        VersionRow(model=name, number=number, job=job, created_by=caller.name, record=stored, model_json=model_json)
    )
    session.flush()
    session.add_all(SourceRow(model=name, version=number, dataset=dataset) for dataset in sources)
    if first:
        point(session, name, PRODUCTION, Pointer(number), caller, "first_version")
    mark_changed(session, name)
    return number


def follow(session: Session, name: str, ref: str) -> Pointer:
    """What a number, an alias or `latest` stands for."""
    if ref != LATEST and not ref.isdigit():
        return Pointer.of(require_alias(session, name, ref))
    latest = require_model(session, name)
    if ref == LATEST:
        return Pointer(latest)
    if not has_version(session, name, int(ref)):
        detail = (
            f"The model {quote(name)} has no version {int(ref)}; its latest is {latest}. List its versions to choose."
        )
        raise ServiceError(404, "version_not_found", detail)
    return Pointer(int(ref))


def has_version(session: Session, name: str, number: int) -> bool:
    return session.scalar(select(VersionRow.number).filter_by(model=name, number=number)) is not None


def resolve(session: Session, name: str, ref: str) -> int:
    return follow(session, name, ref).version


def production_classes(database: Database, name: str) -> list[Label]:
    with database.read() as session:
        alias = session.get(AliasRow, (name, PRODUCTION))
        if alias is None:
            return []
        return session.get_one(VersionRow, (name, alias.version)).record["classes"] or []


def get_version(database: Database, name: str, ref: str) -> Version:
    with database.read() as session:
        row = session.get_one(VersionRow, (name, resolve(session, name, ref)))
        return _versions(session, name, [row])[0]


def describe_version(database: Database, name: str, ref: str, change: Annotations) -> Version:
    with database.write() as session:
        number = resolve(session, name, ref)
        describe(session, name, number, change)
    return get_version(database, name, str(number))


def model_json_of(session: Session, name: str, number: int) -> str | None:
    return session.scalar(select(VersionRow.model_json).where(VersionRow.model == name, VersionRow.number == number))


def load_model(database: Database, name: str, number: int) -> Model:
    with database.read() as session:
        text = model_json_of(session, name, resolve(session, name, str(number)))
    assert text is not None
    return Model.load(text)


def version_page(database: Database, name: str, paging: Paging) -> VersionPage:
    with database.read() as session:
        require_model(session, name)
        rows, cursor = paging.fetch(session, select(VersionRow).filter_by(model=name), VersionRow.number)
        return VersionPage(items=_versions(session, name, rows), next=cursor)


def version_numbers(session: Session, name: str) -> list[int]:
    return list(session.scalars(select(VersionRow.number).filter_by(model=name).order_by(VersionRow.number)))


def stored_records(session: Session, name: str) -> dict[int, dict[str, Any]]:
    """Each version's record as JSON, which is quicker than parsing them all for a field or two."""
    return dict(session.execute(select(VersionRow.number, VersionRow.record).filter_by(model=name)).all())


def in_production(database: Database, caller: Caller) -> list[tuple[str, int]]:
    query = select(AliasRow.model, AliasRow.version).filter_by(name=PRODUCTION).order_by(AliasRow.model)
    with database.read() as session:
        serving = session.execute(query).all()
    return [(name, number) for name, number in serving if caller.models is None or name in caller.models]


def get_model(database: Database, name: str) -> ModelSummary:
    with database.read() as session:
        require_model(session, name)
        return _summaries(session, [name])[0]


def model_page(database: Database, paging: Paging, caller: Caller) -> ModelPage:
    query = select(VersionRow.model).distinct().where(VersionRow.model > (paging.cursor or ""))
    if caller.models is not None:
        query = query.where(VersionRow.model.in_(caller.models))
    with database.read() as session:
        found = session.scalars(query.order_by(VersionRow.model).limit(paging.limit + 1)).all()
        names, cursor = paging.split(found, str)
        return ModelPage(items=_summaries(session, names), next=cursor)


def _latest(session: Session, name: str) -> int | None:
    return session.scalar(select(func.max(VersionRow.number)).where(VersionRow.model == name))


def require_model(session: Session, name: str) -> int:
    if latest := _latest(session, name):
        return latest
    advice = advise("Train it first, or wait for its job; GET /v1/models lists the models.")
    raise ServiceError(404, "model_not_found", f"There is no model {quote(name)}.", advice)


def require_alias(session: Session, name: str, alias: str) -> AliasRow:
    if row := session.get(AliasRow, (name, alias)):
        return row
    require_model(session, name)
    detail = (
        f"The model {quote(name)} has no alias {quote(alias)}. Set it with PUT, or name a version's number or latest."
    )
    raise ServiceError(404, "alias_not_found", detail)


def _versions(session: Session, name: str, rows: Sequence[VersionRow]) -> list[Version]:
    aliases, described = aliases_of(session, name), descriptions(session, [name], [row.number for row in rows])
    return [_version(row, aliases, described[name, row.number]) for row in rows]


def _version(row: VersionRow, aliases: dict[str, int], described: dict[str, Any]) -> Version:
    held = [alias for alias, number in aliases.items() if number == row.number]
    identity: dict[str, Any] = {
        "model": row.model,
        "version": row.number,
        "created_at": row.created_at,
        "created_by": row.created_by,
    }
    record = VersionRecord.model_validate(row.record)
    return Version.model_construct(**dict(record), **identity, **described, **on_offer(record), aliases=held)


def _summaries(session: Session, names: Sequence[str]) -> list[ModelSummary]:
    counts = select(VersionRow.model, func.max(VersionRow.number), func.count()).where(VersionRow.model.in_(names))
    described = descriptions(session, names, [OF_MODEL])
    summaries = {
        name: ModelSummary(
            name=name, latest_version=latest, version_count=count, aliases={}, logging=None, **described[name, OF_MODEL]
        )
        for name, latest, count in session.execute(counts.group_by(VersionRow.model))
    }
    for alias in session.scalars(select(AliasRow).where(AliasRow.model.in_(names)).order_by(AliasRow.name)):
        summaries[alias.model].aliases[alias.name] = alias.version
    for model in session.scalars(select(ModelRow).where(ModelRow.name.in_(names), ModelRow.log_sample > 0)):
        summaries[model.name].logging = Logging(
            sample=model.log_sample, retention_days=model.log_retention_days, id_column=model.log_id_column
        )
    return [summaries[name] for name in names]
