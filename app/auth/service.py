"""The keys that a worker holds in memory, so that checking one waits for no database."""

import secrets
import threading
from hashlib import sha256

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from app.auth.callers import ADMIN, Caller
from app.base.errors import ServiceError, StartError
from app.base.settings import Settings
from app.db.database import Database
from app.db.tables import KeyRow

_MOST_HEADERS = 1000


def new_secret() -> str:
    return f"ms_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._given = settings.admin_key and settings.admin_key.get_secret_value().strip()
        if self._given == "":
            raise StartError("MELONSERVE_ADMIN_KEY is blank. Set it to a key, or unset it.")
        self._stamp = b""
        # By the hash of the key, and then also by the headers that have been found valid.
        self._callers: tuple[dict[bytes, Caller], dict[bytes, Caller]] = {}, {}
        self._loading = threading.Lock()

    def is_stale(self) -> bool:
        return self._stamp != self._database.stamp() and not (self._stamp and self._database.is_unreachable())

    def refresh(self) -> None:
        with self._loading:
            stamp = self._database.stamp()
            if stamp == self._stamp:
                return
            try:
                with self._database.read() as session:
                    rows = session.scalars(select(KeyRow).filter_by(revoked_at=None)).all()
            except OperationalError:
                if self._database.shared and self._stamp:
                    return
                raise
            # The key of the environment takes the place of the file's.
            callers = {row.sha256: _caller(row) for row in rows if not (self._given and row.id == ADMIN.id)}
            if self._given:
                callers[digest(self._given)] = ADMIN
            self._callers = {bytes.fromhex(key): caller for key, caller in callers.items()}, {}
            self._stamp = stamp

    def identify(self, authorization: bytes) -> Caller:
        """Who sent this Authorization header. Looking it up by a hash tells a timer nothing about the keys."""
        by_hash, by_header = self._callers
        if known := by_header.get(authorization):
            return known
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise ServiceError(
                401,
                "missing_key",
                "Send the header 'Authorization: Bearer KEY'. The admin key is MELONSERVE_ADMIN_KEY, "
                "or else is in the file admin.key in the server's data folder.",
            )
        if caller := by_hash.get(sha256(key.strip()).digest()):
            if len(by_header) < _MOST_HEADERS:
                by_header[authorization] = caller
            return caller
        raise ServiceError(401, "invalid_key", "The key is not valid here, or was revoked. Ask an admin for another.")


def _caller(row: KeyRow) -> Caller:
    return Caller(row.id, row.name, row.scope, None if row.models is None else frozenset(row.models))  # type: ignore[arg-type]
