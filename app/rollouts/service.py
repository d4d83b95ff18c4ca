"""Moving aliases, and moving them back."""

from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.base.paging import Paging
from app.db.database import Database
from app.db.tables import ModelRow, MoveRow
from app.registry import service as registry
from app.registry.aliases import LATEST, Pointer, last_move, point, pointers_of
from app.registry.cache import ModelCache
from app.rollouts.compatibility import breakages, tried
from app.rollouts.revisions import check_expected, current_revision, revision_after
from app.rollouts.schemas import Alias, AliasMove, Canary, Move, MovePage, Rollback
from ml.base.messages import advise, quote


def get(database: Database, name: str, alias: str) -> Alias:
    with database.read() as session:
        registry.require_alias(session, name, alias)
        return _alias(session, last_move(session, name, alias))


def move(database: Database, models: ModelCache, name: str, alias: str, wanted: AliasMove, caller: Caller) -> Alias:
    if alias == LATEST:
        raise ServiceError(422, "reserved_alias", "'latest' always means the newest version. Choose another name.")
    canary = wanted.canary
    pointer = Pointer(
        wanted.version, canary.version if canary else None, canary.share if canary else None, wanted.shadow
    )
    if wanted.version in (pointer.canary_version, wanted.shadow):
        detail = f"Version {wanted.version} cannot be its own canary or shadow. Name another, or leave that out."
        raise ServiceError(422, "invalid_request", detail)
    numbers = [wanted.version, *filter(None, [pointer.canary_version, wanted.shadow])]
    # Loading may be slow, so it comes before the transaction, which starts over if the alias moved meanwhile.
    while True:
        with database.read() as session:
            registry.require_model(session, name)
            revision = check_expected(session, name, alias, wanted)
            current = pointers_of(session, name).get(alias)
            by_position = bool(session.scalar(select(ModelRow.called_by_position).filter_by(name=name)))
        for number in numbers:
            tried(models, name, number)
        breaks_callers = _check_callers(models, name, current, pointer, by_position, wanted.force)
        with database.write() as session:
            if current_revision(session, name, alias) != revision:
                continue
            for number in numbers:
                registry.resolve(session, name, str(number))
            if pointer == current:
                unchanged = _alias(session, last_move(session, name, alias))
                return unchanged.model_copy(update={"previous_version": current.version})
            done = point(session, name, alias, pointer, caller, "move")
            done.forced = breaks_callers
            return _alias(session, done)


def _check_callers(
    models: ModelCache, name: str, current: Pointer | None, pointer: Pointer, by_position: bool, force: bool
) -> bool:
    """Whether the move breaks callers, which only a forced one may."""
    pairs = [
        (current and current.version, pointer.version, by_position),
        (pointer.version, pointer.canary_version, False),
    ]
    for old, new, positional in pairs:
        if not old or not new or old == new:
            continue
        try:
            before = tried(models, name, old).model
        except ServiceError:
            # A damaged version has no callers left to break.
            continue
        if found := breakages(before, models.get(name, new).model, positional):
            if force:
                return True
            cause = f"Callers of version {old} would break: version {new} {'; and it '.join(found)}."
            advice = advise("Once they are ready, add force=true.", force=True)
            raise ServiceError(409, "breaking_change", cause, advice)
    return False


def roll_back(
    database: Database, models: ModelCache, name: str, alias: str, wanted: Rollback, caller: Caller, key: str | None
) -> Alias:
    repeated = select(MoveRow).filter_by(model=name, alias=alias, key_id=caller.id, idempotency_key=key)
    while True:
        with database.read() as session:
            if key and (earlier := session.scalar(repeated)):
                return _alias(session, earlier)
            revision = _require_as_expected(session, name, alias, wanted)
            target = _way_back(session, last_move(session, name, alias))
        assert target.version
        tried(models, name, target.version)
        with database.write() as session:
            registry.resolve(session, name, str(target.version))
            if current_revision(session, name, alias) == revision:
                done = point(session, name, alias, Pointer(target.version), caller, "rollback")
                done.back, done.idempotency_key = target.back, key
                return _alias(session, done)


def _require_as_expected(session: Session, name: str, alias: str, wanted: Rollback) -> int:
    """The alias's revision. To a caller who names one, a deleted alias is one that has changed."""
    if not wanted.expected_revision:
        registry.require_alias(session, name, alias)
    registry.require_model(session, name)
    return check_expected(session, name, alias, wanted)


def _way_back(session: Session, last: MoveRow | None) -> MoveRow:
    """The move whose version a rollback of this one leaves serving alone."""
    assert last
    has_trial = bool(last.canary_version or last.shadow_version)
    if not last.back and not has_trial:
        raise _no_way_back(f"The alias {quote(last.alias)} has no earlier version to return to.")
    # A trial that was added to a serving version ends first. One that came with a new version goes with that.
    only_ends_trial = has_trial and (last.previous_version == last.version or not last.back)
    target = last if only_ends_trial else session.get_one(MoveRow, last.back)
    assert target.version
    if not registry.has_version(session, last.model, target.version):
        raise _no_way_back(f"The alias was at version {target.version} before, which has been deleted.")
    return target


def _no_way_back(cause: str) -> ServiceError:
    return ServiceError(409, "nothing_to_roll_back", cause, advise("PUT the version that you want.", version=None))


def remove(database: Database, name: str, alias: str, caller: Caller, expected_revision: int | None) -> None:
    with database.freeing() as session:
        registry.require_alias(session, name, alias)
        check_expected(session, name, alias, Rollback(expected_revision=expected_revision))
        point(session, name, alias, None, caller, "delete")


def history(database: Database, name: str, alias: str, paging: Paging) -> MovePage:
    query = select(MoveRow).filter_by(model=name, alias=alias)
    with database.read() as session:
        if last_move(session, name, alias) is None:
            registry.require_alias(session, name, alias)
        rows, cursor = paging.fetch(session, query, MoveRow.sequence, newest_first=True)
        newest = revision_after(session, rows[0]) if rows else 0
    moves = [Move(**_shown(row), revision=newest - age) for age, row in enumerate(rows)]
    return MovePage(items=moves, next=cursor)


def _alias(session: Session, row: MoveRow | None) -> Alias:
    assert row
    # A new move gets its sequence when it is written.
    session.flush()
    rollback_to = None
    with suppress(ServiceError):
        rollback_to = _way_back(session, row).version
    return Alias(**_shown(row), revision=revision_after(session, row), rollback_to=rollback_to)


def _shown(row: MoveRow) -> dict[str, Any]:
    canary = Canary(version=row.canary_version, share=row.canary_share or 0.0) if row.canary_version else None
    stored = {column.key: getattr(row, column.key) for column in MoveRow.__table__.columns}
    return stored | {"canary": canary, "shadow": row.shadow_version}
