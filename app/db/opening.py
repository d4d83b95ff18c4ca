"""From the settings to a database."""

import re
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from app.base.errors import StartError
from app.base.settings import Settings
from app.db.database import Database
from app.db.postgres import Postgres
from app.db.sqlite import Sqlite

_REFUSAL = (
    "MELONSERVE_DATABASE_URL must be like postgresql://user:password@host/name or sqlite:////var/lib/melonserve.db."
)


def open_database(settings: Settings) -> Database:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.database_url is None:
        return Sqlite((settings.data_dir / "melonserve.db").resolve())
    given = settings.database_url.get_secret_value()
    if re.match(r"postgres(ql)?(\+\w+)?://", given):
        if not (find_spec("psycopg") and find_spec("procrastinate")):
            raise StartError("PostgreSQL needs the extra `postgres`. Install it, as in: pip install '.[postgres]'")
        return Postgres(given, settings.data_dir, settings.outage_seconds)
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise StartError(_REFUSAL) from None
    if url.get_backend_name() != "sqlite" or not url.database or url.database == ":memory:":
        raise StartError(_REFUSAL)
    return Sqlite(Path(url.database).resolve())
