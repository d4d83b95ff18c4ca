import io
import itertools
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete

from app.auth.callers import ADMIN
from app.base.settings import Settings
from app.datasets import service as datasets
from app.datasets import storage
from app.datasets.schemas import UploadOptions
from app.db.driver import JOURNAL_MODE, sqlite3
from app.db.files import size_of
from app.db.migrations import migrate
from app.db.opening import open_database
from app.db.sqlite import Sqlite
from app.db.sqlite_files import files_of
from app.db.tables import Base, GenerationRow, KeyRow
from app.jobs import service as jobs
from app.jobs.attempts import SupersededError, claim_next, recover_orphans
from ml.table.formats.options import ReadLimits
from tests.support.data import mixed
from tests.support.server import COMMAND, Server, clean_environment, codes, eventually, problem, run_command
from tests.support.storage import install, query

KILLED_WHILE_MIGRATING = """
import os, sqlalchemy
from app.db.opening import open_database
from app.db.migrations import migrate
from app.base.settings import Settings

database = open_database(Settings())

@sqlalchemy.event.listens_for(database.engine, "before_cursor_execute")
def die(connection, cursor, statement, *rest):
    if "CREATE TABLE jobs" in statement:
        os.kill(os.getpid(), 9)

migrate(database)
"""


@pytest.fixture
def database(tmp_path):
    migrated = open_database(Settings(data_dir=tmp_path, database_url=None))
    migrate(migrated)
    return migrated


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    assert query(database.path, "PRAGMA auto_vacuum") == [(2,)]
    assert {file.stat().st_mode & 0o777 for file in files_of(database.path).values()} == {0o600}
    # A mapped file without a block would kill the server if the disk filled before its first use.
    assert database.beside("stamp").stat().st_blocks > 0


def test_the_same_migrations_make_the_tables_on_postgresql(cluster, tmp_path):
    database = open_database(Settings(data_dir=tmp_path, database_url=cluster.new_database()))
    for _ in range(2):
        migrate(database)
    ours = {"include_name": lambda name, kind, parents: not (name or "").startswith("procrastinate")}
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), Base.metadata) == []


def test_only_the_current_attempt_can_finish_a_job(database):
    job = jobs.submit(
        database, jobs.Submission("train", "model", {}, jobs.Sender(ADMIN)), lambda: jobs.Order("ds", {}, [])
    )
    late = claim_next(database)
    recover_orphans(database)
    current = claim_next(database)
    with pytest.raises(SupersededError), late.succeed():
        pass
    with current.succeed():
        pass
    with pytest.raises(SupersededError), current.succeed():
        pass
    assert jobs.get(database, job.id, ADMIN).status == "succeeded"


def test_two_servers_start_at_once_on_an_empty_folder(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    with (
        Server(tmp_path / "a", data_dir=tmp_path / "data") as one,
        Server(tmp_path / "b", data_dir=tmp_path / "data") as two,
    ):
        for server in (one, two):
            server.launch(admin_key=None)
        for server in (one, two):
            eventually(server.is_ready)
            server.api.headers["Authorization"] = f"Bearer {(server.data_dir / 'admin.key').read_text().strip()}"
        assert [server.api.train("shared", mixed())["version"] for server in (one, two)] == [1, 2]

        row = {"age": 40, "income": 1, "colour": "red", "size": "S"}
        for version in (1, 2, 1):
            one.api.put("/v1/models/shared/aliases/production", json={"version": version})
            assert two.api.predict("shared", [row])["version"] == version

        leader, follower = (one, two) if one.events("job_started") else (two, one)
        leader.kill()
        assert follower.api.train("shared", mixed())["version"] == 3


def test_a_kill_in_mid_migration_is_recovered_from(server):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_MIGRATING], env=clean_environment(data_dir=server.data_dir)
    )
    assert killed.returncode == -9
    assert server.start().api.train("after", mixed())["version"] == 1
    [(stored,)] = query(server.data_dir / "melonserve.db", "SELECT model_json FROM versions")
    assert json.loads(stored)["format_version"] == 2


@pytest.mark.parametrize(
    ("contents", "words"),
    [(None, "from a newer Melonserve"), (b"not a database" * 100, "cannot be used"), (b"", "melonserve restore")],
    ids=["newer", "garbage", "emptied"],
)
def test_a_database_that_cannot_be_used_is_refused_untouched(database, server, contents, words):
    database.engine.dispose()
    if contents is None:
        query(database.path, "UPDATE alembic_version SET version_num = '9999'")
    else:
        database.path.write_bytes(contents)
    before = database.path.read_bytes()
    server.data_dir = database.path.parent
    assert server.launch().process.wait(60) == 1
    assert words in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
    assert database.path.read_bytes() == before


def test_readiness_answers_while_writers_wait_and_notices_damage(server):
    install(server, "schema-0003")
    api, file = server.start().api, server.data_dir / "melonserve.db"
    with closing(sqlite3.connect(file, timeout=60)) as holder, ThreadPoolExecutor(60) as pool:
        holder.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(api.post, "/v1/keys", json={"name": "late", "scope": "predict"}) for _ in range(60)]
        for _ in range(50):
            assert api.fetch("/health/ready")["status"] == "ok"
        assert not any(write.done() for write in writes)
        holder.rollback()
    assert {write.result().status_code for write in writes} == {201}

    def damage(table):
        [(page,)] = query(file, "SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
        # Any write makes the server drop the pages that it holds.
        api.with_key("predict")
        query(file, "PRAGMA wal_checkpoint(TRUNCATE)")
        with file.open("r+b") as pages:
            pages.seek((page - 1) * 32768)
            pages.write(b"\xff" * 32768)

    damage("datasets")
    problem(api.get("/v1/datasets"), 500, "database_damaged")
    assert codes(api.fetch("/health/ready")) == ["database_damaged"]
    assert "damaged" in run_command("backup", server.folder / "saved.db", data_dir=server.data_dir).stderr
    assert list(server.folder.glob("saved.db*")) == []
    damage("versions")
    problem(api.get("/health/ready"), 503, "database_unavailable")


@pytest.mark.skipif(JOURNAL_MODE != "WAL", reason="this SQLite has no safe WAL")
def test_the_wal_is_emptied_under_readers_that_always_overlap(database):
    done, sizes = threading.Event(), []

    def read_in_relay():
        while not done.is_set():
            with database.read() as session:
                session.get(GenerationRow, 1)
                done.wait(0.01)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read_in_relay) for _ in range(3)]
        for number in range(200):
            with database.write() as session:
                session.add(KeyRow(id=str(number), name="x" * 100_000, scope="", sha256="", created_by=""))
            sizes.append(size_of(database.path.with_name("melonserve.db-wal")))
            done.wait(0.005)
        done.set()
    assert [reader.result() for reader in readers] == [None] * 3
    assert any(after < before for before, after in itertools.pairwise(sizes))


@pytest.mark.skipif(JOURNAL_MODE != "WAL", reason="this SQLite has no safe WAL")
def test_space_that_a_reader_held_is_given_back_without_another_write(database):
    def size_on_disk():
        return sum(map(size_of, files_of(database.path).values()))

    with database.write() as session:
        session.add(KeyRow(id="large", name="x" * 3_000_000, scope="", sha256="", created_by=""))
    database.checkpoint()
    full = size_on_disk()
    with database.read() as reader:
        reader.get(GenerationRow, 1)
        with database.freeing() as session:
            session.execute(delete(KeyRow))
        list(database.shrinking())
        assert size_on_disk() >= full
    # No free pages are left, so only the checkpoint that the reader blocked can shorten the file.
    assert query(database.path, "PRAGMA freelist_count") == [(0,)]
    list(database.shrinking())
    assert size_on_disk() < full - 2_500_000


def test_the_migrate_command_follows_the_database_url(tmp_path):
    environment = clean_environment(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path}/elsewhere.db")
    subprocess.run([COMMAND, "migrate"], env=environment, check=True)
    assert query(tmp_path / "elsewhere.db", "SELECT count(*) FROM jobs") == [(0,)]


def test_reading_some_columns_fetches_only_those(tmp_path):
    migrate(database := Sqlite(tmp_path / "melonserve.db"))
    upload = datasets.Upload(io.BytesIO(b"a,b\n1.10,x\n2,y\n"), "hash")
    dataset = datasets.create(database, upload, UploadOptions(), ReadLimits(), ADMIN)
    [(_, part)] = storage.parts(database, dataset, [1])
    assert list(part.chunks) == [1]
    assert datasets.load(database, dataset, ["b"])["b"].levels == ("x", "y")
