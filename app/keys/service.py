"""Making, listing and revoking keys."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.auth.callers import ADMIN, Caller
from app.auth.service import digest, new_secret
from app.base.errors import ServiceError
from app.base.ids import derived_id
from app.base.paging import Paging
from app.db.database import Database, mark_changed
from app.db.tables import KeyRow, now
from app.keys.schemas import Key, KeyPage, KeyRequest, NewKey
from ml.base.messages import advise, quote

_LIVE = select(KeyRow).where(KeyRow.revoked_at.is_(None), KeyRow.id != ADMIN.id)


def create(database: Database, request: KeyRequest, caller: Caller) -> NewKey:
    secret = new_secret()
    row = KeyRow(id=derived_id("key", secret), sha256=digest(secret), created_by=caller.name, **request.model_dump())
    with database.write() as session:
        session.add(row)
        mark_changed(session)
    return NewKey(key=secret, **Key.model_validate(row).model_dump())


def page(database: Database, paging: Paging) -> KeyPage:
    with database.read() as session:
        rows, cursor = paging.fetch(session, _LIVE, KeyRow.sequence)
    return KeyPage(items=[Key.model_validate(row) for row in rows], next=cursor)


def get(database: Database, key_id: str) -> Key:
    with database.read() as session:
        return Key.model_validate(_require(session, key_id))


def revoke(database: Database, key_id: str) -> None:
    with database.freeing() as session:
        _require(session, key_id).revoked_at = now()
        mark_changed(session)


def _require(session: Session, key_id: str) -> KeyRow:
    if row := session.scalar(_LIVE.where(KeyRow.id == key_id)):
        return row
    advice = advise("GET /v1/keys lists their ids.")
    raise ServiceError(404, "key_not_found", f"There is no key {quote(key_id)}.", advice)
