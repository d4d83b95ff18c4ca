"""Moving a SQLite installation into PostgreSQL."""

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from app.base.errors import StartError
from app.db.backups import in_use
from app.db.database import Database, mark_changed
from app.db.migrations import migrate
from app.db.sqlite import Sqlite
from app.db.tables import Base, DatasetRow, GenerationRow, JobRow, KeyRow, ModelRow

_BYTES_AT_ONCE = 8 << 20
# An allowance for its numbers and its JSON, which are not measured.
_BYTES_FOR_A_ROW = 2000


def move(source: Sqlite, target: Database) -> dict[str, int]:
    """In one transaction. Returns the number of rows in each table."""
    if not target.shared:
        raise StartError("Set MELONSERVE_DATABASE_URL to the PostgreSQL database to move into.")
    with in_use(source, alone=True):
        migrate(target)
        migrate(source)
        with source.read() as old, target.write() as new:
            new.execute(select(func.set_config("idle_in_transaction_session_timeout", "0", True)))
            others = select(KeyRow.id).where(KeyRow.id != "admin")
            if any(new.scalar(query.limit(1)) for query in (select(DatasetRow.id), select(ModelRow.name), others)):
                raise StartError(f"The database {target.name} is in use already. Move into an empty one.")
            if old.scalar(select(KeyRow.id).filter_by(id="admin")):
                new.execute(delete(KeyRow))
            tables = [table for table in Base.metadata.sorted_tables if table is not GenerationRow.__table__]
            counts = {table.name: _copy(table, old.connection(), new.connection()) for table in tables}
            # Jobs that were running when the server stopped start again, on a worker.
            new.execute(update(JobRow).filter_by(status="running").values(status="queued", progress=0.0))
            new.execute(update(ModelRow).values(generation=0))
            mark_changed(new)
    return counts


def _copy(table: Table, old: Connection, new: Connection) -> int:
    rows_before = new.execute(select(func.count()).select_from(table)).scalar_one()
    batch, size, count = [], 0, 0
    for row in old.execute(select(table).order_by(*table.primary_key)):
        batch.append({name: _storable(value) for name, value in row._mapping.items()})
        if rows_before:
            # Only the admin's key can be there, and it has taken a number.
            del batch[-1]["sequence"]
        size += _BYTES_FOR_A_ROW + sum(len(value) for value in row if isinstance(value, bytes | str))
        count += 1
        if size > _BYTES_AT_ONCE:
            new.execute(insert(table), batch)
            batch, size = [], 0
    if batch:
        new.execute(insert(table), batch)
    if "sequence" in table.c:
        new.execute(
            select(func.setval(func.pg_get_serial_sequence(table.name, "sequence"), func.max(table.c.sequence)))
        )
    return count


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold a NUL, which a name for people might have."""
    return value.replace("\0", "\ufffd") if type(value) is str else value
