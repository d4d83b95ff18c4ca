"""An alias's revision, and the refusal of a change by someone who has not seen the last one."""

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from app.base.errors import ServiceError
from app.db.tables import AliasRow, MoveRow
from app.registry.aliases import last_move
from app.rollouts.schemas import AliasMove, Rollback
from ml.base.messages import Advice, advise, quote

_ABSENT = 0
_REVISIONS_FOR_A_VERSION = 1_000_000


def revision_after(session: Session, move: MoveRow) -> int:
    """It counts the alias's recorded moves, which outlast the alias."""
    moves = select(func.count()).select_from(MoveRow).filter_by(model=move.model, alias=move.alias)
    count = session.execute(moves.where(MoveRow.sequence <= move.sequence)).scalar_one()
    # They do not outlast the model, but its numbering does, so a new model of that name starts above the old one.
    first_version = select(func.min(MoveRow.version)).filter_by(model=move.model, action="first_version")
    earlier_versions = (session.scalar(first_version) or 1) - 1
    return earlier_versions * _REVISIONS_FOR_A_VERSION + count


def current_revision(session: Session, name: str, alias: str) -> int:
    last = last_move(session, name, alias)
    return revision_after(session, last) if last and last.version else _ABSENT


def check_expected(session: Session, name: str, alias: str, wanted: Rollback) -> int:
    """Returns the current revision, if the alias is as the caller expects."""
    row, revision = session.get(AliasRow, (name, alias)), current_revision(session, name, alias)
    if wanted.expected_revision not in (None, revision):
        place = f"is at revision {revision}" if row else "does not exist"
        raise _moved(alias, f"{place}, not at {wanted.expected_revision}. Look at it again before moving it.")
    if wanted.expected_version not in (None, row and row.version):
        place = f"is at version {row.version}" if row else "does not exist"
        raise _moved(alias, f"{place}, not at {wanted.expected_version}. Look at it again before moving it.")
    if row and wanted.expected_version and not wanted.expected_revision and _may_have_missed_end(session, row, wanted):
        advice = advise(f"If you knew that, add expected_revision={revision}.", expected_revision=revision)
        raise _moved(alias, f"is at version {row.version}, but a canary or a shadow beside it has ended.", advice)
    return revision


def _may_have_missed_end(session: Session, row: AliasRow, wanted: Rollback) -> bool:
    """Ending a trial leaves the version as it was, so the version cannot show that the caller knows of the end."""
    if isinstance(wanted, AliasMove):
        if not wanted.canary or wanted.canary.version == row.canary_version:
            return False
        return _happened(session, row, MoveRow.canary_version == wanted.canary.version)
    if row.canary_version or row.shadow_version:
        return False
    return _happened(session, row, MoveRow.canary_version.is_not(None) | MoveRow.shadow_version.is_not(None))


def _happened(session: Session, row: AliasRow, trial: ColumnElement[bool]) -> bool:
    """Whether the alias has had such a trial beside the version that it is at."""
    beside = (MoveRow.model == row.model, MoveRow.alias == row.name, MoveRow.version == row.version)
    return bool(session.scalar(select(exists().where(*beside, trial))))


def _moved(alias: str, state: str, advice: Advice | None = None) -> ServiceError:
    return ServiceError(409, "alias_moved", f"The alias {quote(alias)} {state}", advice)
