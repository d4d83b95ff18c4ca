"""Models, their immutable versions, and aliases."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.db.database import Database, mark_changed
from app.db.tables import AliasRow, JobRow, ModelRow, SourceRow, VersionRow
from app.errors import ServiceError
from app.paging import Paging
from app.registry.schemas import Alias, AliasMove, ModelPage, ModelSummary, Version, VersionPage, VersionRecord
from ml.messages import quote, quote_some
from ml.model import Model
from ml.problem import Label

PRODUCTION, LATEST = "production", "latest"


def publish(session: Session, name: str, record: VersionRecord, model_json: str, sources: set[str], job: JobRow) -> int:
    """Add the model's next version. Its first goes into production."""
    first = _latest(session, name) is None
    counter = session.get(ModelRow, name) or ModelRow(name=name, last_version=0)
    counter.last_version += 1
    number = counter.last_version
    session.add(counter)
    session.flush()
    session.add(
        VersionRow(
            model=name,
            number=number,
            job=job.id,
            created_by=job.created_by,
            record=record.model_dump(mode="json"),
            model_json=model_json,
        )
    )
    session.flush()
    session.add_all(SourceRow(model=name, version=number, dataset=dataset) for dataset in sources)
    if first:
        session.add(AliasRow(model=name, name=PRODUCTION, version=number))
    mark_changed(session)
    return number


def resolve(session: Session, name: str, ref: str) -> int:
    """The number of the version that a number, an alias or `latest` stands for."""
    latest = _require_model(session, name)
    if ref == LATEST:
        return latest
    if not ref.isdigit():
        return _require_alias(session, name, ref).version
    if session.scalar(select(VersionRow.number).where(VersionRow.model == name, VersionRow.number == int(ref))) is None:
        detail = (
            f"The model {quote(name)} has no version {int(ref)}; its latest is {latest}. List its versions to choose."
        )
        raise ServiceError(404, "version_not_found", detail)
    return int(ref)


def aliases_of(session: Session, name: str) -> dict[str, int]:
    rows = session.scalars(select(AliasRow).where(AliasRow.model == name).order_by(AliasRow.name))
    return {row.name: row.version for row in rows}


def production_classes(database: Database, name: str) -> list[Label]:
    with database.read() as session:
        alias = session.get(AliasRow, (name, PRODUCTION))
        return (alias and session.get_one(VersionRow, (name, alias.version)).record["classes"]) or []


def get_version(database: Database, name: str, ref: str) -> Version:
    with database.read() as session:
        return _version(session.get_one(VersionRow, (name, resolve(session, name, ref))), aliases_of(session, name))


def model_json_of(session: Session, name: str, number: int) -> str | None:
    return session.scalar(select(VersionRow.model_json).where(VersionRow.model == name, VersionRow.number == number))


def load_model(database: Database, name: str, number: int) -> Model:
    with database.read() as session:
        text = model_json_of(session, name, resolve(session, name, str(number)))
    assert text is not None
    return Model.load(text)


def version_page(database: Database, name: str, paging: Paging) -> VersionPage:
    query = select(VersionRow).where(VersionRow.model == name, VersionRow.number > (paging.number() or 0))
    with database.read() as session:
        _require_model(session, name)
        found = session.scalars(query.order_by(VersionRow.number).limit(paging.limit + 1)).all()
        aliases = aliases_of(session, name)
    rows, cursor = paging.split(found, lambda row: row.number)
    return VersionPage(items=[_version(row, aliases) for row in rows], next=cursor)


def remove_version(database: Database, name: str, ref: str) -> None:
    with database.write() as session:
        number = resolve(session, name, ref)
        if holders := [alias for alias, version in aliases_of(session, name).items() if version == number]:
            detail = f"Version {number} is served as {quote_some(holders)}. Move or delete the alias first."
            raise ServiceError(409, "version_in_use", detail)
        session.execute(delete(VersionRow).where(VersionRow.model == name, VersionRow.number == number))
        mark_changed(session)


def get_model(database: Database, name: str) -> ModelSummary:
    with database.read() as session:
        _require_model(session, name)
        return _summaries(session, [name])[0]


def model_page(database: Database, paging: Paging) -> ModelPage:
    query = select(VersionRow.model).distinct().where(VersionRow.model > (paging.cursor or ""))
    with database.read() as session:
        names, cursor = paging.split(
            session.scalars(query.order_by(VersionRow.model).limit(paging.limit + 1)).all(), str
        )
        return ModelPage(items=_summaries(session, names), next=cursor)


def remove_model(database: Database, name: str, force: bool) -> None:
    with database.write() as session:
        _require_model(session, name)
        if (aliases := aliases_of(session, name)) and not force:
            detail = f"The model is served as {quote_some(list(aliases))}. To delete it all the same, add force=true."
            raise ServiceError(409, "model_in_use", detail)
        session.execute(delete(AliasRow).where(AliasRow.model == name))
        session.execute(delete(VersionRow).where(VersionRow.model == name))
        mark_changed(session)


def move_alias(database: Database, name: str, alias: str, move: AliasMove) -> Alias:
    if alias == LATEST:
        raise ServiceError(422, "reserved_alias", "'latest' always means the newest version. Choose another name.")
    with database.write() as session:
        number = resolve(session, name, str(move.version))
        previous = aliases_of(session, name).get(alias)
        if move.expected_version not in (None, previous):
            place = f"is at version {previous}" if previous else "does not exist"
            detail = (
                f"The alias {quote(alias)} {place}, not at {move.expected_version}. Look at it again before moving it."
            )
            raise ServiceError(409, "alias_moved", detail)
        session.merge(AliasRow(model=name, name=alias, version=number))
        mark_changed(session)
    return Alias(model=name, alias=alias, version=number, previous_version=previous)


def remove_alias(database: Database, name: str, alias: str) -> None:
    with database.write() as session:
        _require_model(session, name)
        session.delete(_require_alias(session, name, alias))
        mark_changed(session)


def _latest(session: Session, name: str) -> int | None:
    return session.scalar(select(func.max(VersionRow.number)).where(VersionRow.model == name))


def _require_model(session: Session, name: str) -> int:
    if latest := _latest(session, name):
        return latest
    detail = f"There is no model {quote(name)}. Train it first, or wait for its job; GET /v1/models lists the models."
    raise ServiceError(404, "model_not_found", detail)


def _require_alias(session: Session, name: str, alias: str) -> AliasRow:
    if row := session.get(AliasRow, (name, alias)):
        return row
    detail = (
        f"The model {quote(name)} has no alias {quote(alias)}. Set it with PUT, or name a version's number or latest."
    )
    raise ServiceError(404, "alias_not_found", detail)


def _version(row: VersionRow, aliases: dict[str, int]) -> Version:
    held = [alias for alias, number in aliases.items() if number == row.number]
    identity = {"model": row.model, "version": row.number, "created_at": row.created_at, "created_by": row.created_by}
    return Version.model_validate({**row.record, **identity, "aliases": held})


def _summaries(session: Session, names: Sequence[str]) -> list[ModelSummary]:
    counts = select(VersionRow.model, func.max(VersionRow.number), func.count()).where(VersionRow.model.in_(names))
    summaries = {
        name: ModelSummary(name=name, latest_version=latest, version_count=count, aliases={})
        for name, latest, count in session.execute(counts.group_by(VersionRow.model))
    }
    for alias in session.scalars(select(AliasRow).where(AliasRow.model.in_(names)).order_by(AliasRow.name)):
        summaries[alias.model].aliases[alias.name] = alias.version
    return [summaries[name] for name in names]
