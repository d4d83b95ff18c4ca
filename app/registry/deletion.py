"""Deleting versions and models."""

from itertools import chain

from sqlalchemy import DefaultClause, delete, literal_column, or_, select, update
from sqlalchemy.orm import Session

from app.base.errors import ServiceError
from app.db.database import Database, mark_changed
from app.db.erasing import erase_versions
from app.db.steps import start_for_caller
from app.db.tables import (
    AliasRow,
    DeletedVersionRow,
    DescriptionRow,
    ModelRow,
    MoveRow,
    ShadowRow,
    SourceRow,
)
from app.registry.aliases import Pointer, aliases_of, pointers_of, version_before
from app.registry.service import require_model, resolve, version_numbers
from ml.base.messages import Notice, advise, notice, quote, quote_some

_MOST_ROLES_NAMED = 8
_FIRST_SETTINGS: dict[str, object] = {
    column.name: literal_column(str(column.server_default.arg))
    for column in ModelRow.__table__.columns
    if isinstance(column.server_default, DefaultClause)
}


def remove_version(database: Database, name: str, ref: str) -> list[Notice]:
    with database.freeing() as session:
        number = resolve(session, name, ref)
        if roles := _roles_of(number, pointers_of(session, name)):
            named = ", ".join(roles[:_MOST_ROLES_NAMED])
            detail = f"Version {number} is served as {named}. Move or delete the alias first."
            raise ServiceError(409, "version_in_use", detail)
        _hide(session, name, [number])
        mark_changed(session, name)
        stranded = [alias for alias in aliases_of(session, name) if version_before(session, name, alias) == number]
    _erase(database, name)
    return [
        notice("rollback_lost", f"{quote(alias)} can no longer be rolled back to version {number}.")
        for alias in stranded
    ]


def _roles_of(number: int, pointers: dict[str, Pointer]) -> list[str]:
    roles = []
    for alias, at in pointers.items():
        holders = {"": at.version, "the canary of ": at.canary_version, "the shadow of ": at.shadow_version}
        roles += [f"{role}{quote(alias)}" for role, version in holders.items() if version == number]
    return roles


def remove_model(database: Database, name: str, force: bool) -> None:
    with database.freeing() as session:
        require_model(session, name)
        if (aliases := aliases_of(session, name)) and not force:
            detail = (
                f"The model is served as {quote_some(list(aliases))}, whose callers would get a 404. Its versions, "
                "history and prediction log would go too."
            )
            advice = advise("To delete it all the same, add force=true.", force=True)
            raise ServiceError(409, "model_in_use", detail, advice)
        for table in (AliasRow, MoveRow, DescriptionRow):
            session.execute(delete(table).filter_by(model=name))
        _hide(session, name, version_numbers(session, name))
        # A new model of this name inherits nothing but the count.
        session.execute(update(ModelRow).filter_by(name=name).values(_FIRST_SETTINGS | {"log_id_column": None}))
        mark_changed(session, name)
    _erase(database, name)


def _hide(session: Session, name: str, numbers: list[int]) -> None:
    """Make versions vanish with this transaction. Their own rows remain until their logs, however long, are erased."""
    session.add_all(DeletedVersionRow(model=name, version=number) for number in numbers)
    session.flush()
    hidden = select(DeletedVersionRow.version).filter_by(model=name)
    for table in (SourceRow, DescriptionRow):
        session.execute(delete(table).filter_by(model=name).where(table.version.in_(hidden)))
    compared = or_(ShadowRow.version.in_(hidden), ShadowRow.shadow.in_(hidden))
    session.execute(delete(ShadowRow).filter_by(model=name).where(compared))


def _erase(database: Database, name: str) -> None:
    start_for_caller(chain(erase_versions(database, name), database.shrinking()))
