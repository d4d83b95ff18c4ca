"""Where aliases point, and the record of their moves."""

from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.auth.callers import Caller
from app.db.database import mark_changed
from app.db.tables import AliasRow, MoveRow, ShadowRow
from ml.base.messages import Notice, advise, notice

PRODUCTION, LATEST = "production", "latest"


class Pointer(NamedTuple):
    version: int
    canary_version: int | None = None
    canary_share: float | None = None
    shadow_version: int | None = None

    @classmethod
    def of(cls, row: AliasRow) -> "Pointer":
        return cls(row.version, row.canary_version, row.canary_share, row.shadow_version)


def aliases_of(session: Session, name: str) -> dict[str, int]:
    return {alias: pointer.version for alias, pointer in pointers_of(session, name).items()}


def pointers_of(session: Session, name: str) -> dict[str, Pointer]:
    rows = session.scalars(select(AliasRow).where(AliasRow.model == name).order_by(AliasRow.name))
    return {row.name: Pointer.of(row) for row in rows}


def promotion_warnings(session: Session, name: str, number: int) -> list[Notice]:
    """For a new version."""
    if (serving := aliases_of(session, name).get(PRODUCTION)) == number:
        return []
    cause = f"Production is still version {serving}." if serving else "Production is unset."
    words = f'To serve version {number}, PUT {{"version": {number}}} to /v1/models/{name}/aliases/production.'
    return [notice("not_promoted", cause, advice=advise(words, version=number))]


def last_move(session: Session, name: str, alias: str) -> MoveRow | None:
    query = select(MoveRow).filter_by(model=name, alias=alias)
    return session.scalar(query.order_by(MoveRow.sequence.desc()).limit(1))


def version_before(session: Session, name: str, alias: str) -> int | None:
    last = last_move(session, name, alias)
    return session.get_one(MoveRow, last.back).version if last and last.back else None


def _start_totals(session: Session, name: str, pointer: Pointer) -> None:
    """A shadow's figures start when it becomes one."""
    going = {(other.version, other.shadow_version) for other in pointers_of(session, name).values()}
    if (pointer.version, pointer.shadow_version) not in going:
        session.execute(delete(ShadowRow).filter_by(model=name, version=pointer.version, shadow=pointer.shadow_version))


def point(session: Session, name: str, alias: str, pointer: Pointer | None, caller: Caller, action: str) -> MoveRow:
    """Move an alias, or with no pointer delete it, and record that."""
    last = last_move(session, name, alias)
    move = MoveRow(model=name, alias=alias, action=action, created_by=caller.name, key_id=caller.id)
    if pointer and pointer.shadow_version:
        _start_totals(session, name, pointer)
    if pointer is None:
        session.delete(session.get_one(AliasRow, (name, alias)))
    else:
        session.merge(AliasRow(model=name, name=alias, **pointer._asdict()))
        move.version, move.canary_version, move.canary_share, move.shadow_version = pointer
    if last:
        move.previous_version = last.version
        move.back = last.back if last.version in (None, move.version) else last.sequence
    session.add(move)
    mark_changed(session, name)
    return move
