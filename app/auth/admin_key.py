"""The admin key of a server that was given none: in a file for people, and as a hash in the database."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.auth.callers import ADMIN
from app.auth.service import digest, new_secret
from app.base.errors import StartError
from app.db.database import Database, mark_changed
from app.db.files import replacing
from app.db.tables import KeyRow


def provide_admin_key(database: Database, path: Path) -> None:
    """The transaction makes servers that start together agree on one key."""
    with database.write() as session:
        # Among replicas the first one's key holds, whatever their own folders have.
        if database.shared and session.scalar(select(KeyRow.id).filter_by(id=ADMIN.id)):
            return
        secret = path.read_text().strip() if path.exists() else _write_new(path)
        if not secret:
            raise StartError(f"The admin key is blank. Set MELONSERVE_ADMIN_KEY, or unset it and delete {path}.")
        _store(session, secret)


def replace_admin_key(database: Database, path: Path) -> None:
    with database.freeing() as session:
        _store(session, _write_new(path))


def _write_new(path: Path) -> str:
    with replacing(path) as draft:
        draft.write_text(f"{(secret := new_secret())}\n")
    return secret


def _store(session: Session, secret: str) -> None:
    row = session.scalar(select(KeyRow).filter_by(id=ADMIN.id))
    row = row or KeyRow(id=ADMIN.id, name=ADMIN.name, scope=ADMIN.scope, created_by=ADMIN.name)
    # Writing nothing lets a server start on a full disk.
    if row.sha256 != digest(secret):
        row.sha256 = digest(secret)
        session.add(row)
        mark_changed(session)
