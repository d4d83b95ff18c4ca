"""The commands that work on the database, not through a server. Each imports what it needs, for a quick `--help`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.base.collector import collect_rarely

if TYPE_CHECKING:
    from app.base.settings import Settings

commands = typer.Typer()
keys = typer.Typer()

DataDir = Annotated[Path | None, typer.Option(help="Holds the database and the key.", show_default="./melonserve-data")]


@commands.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer requests.", show_default="1")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Train the watermelon models and print a request.")] = False,
) -> None:
    """Run the service."""
    collect_rarely()
    from ml.base.threads import ONE_BLAS_THREAD

    os.environ.update(ONE_BLAS_THREAD)
    from app.server.run import serve as run

    with _configured(host=host, port=port, workers=workers, data_dir=data_dir, demo=demo or None) as settings:
        run(settings)


@commands.command()
def worker(data_dir: DataDir = None) -> None:
    """Run jobs for the servers on a PostgreSQL database."""
    collect_rarely()
    from app.base.errors import StartError
    from app.db import migrations
    from app.db.opening import open_database
    from app.db.postgres import Postgres

    with _configured(data_dir=data_dir) as settings:
        database = open_database(settings)
        if not isinstance(database, Postgres):
            raise StartError(
                "On SQLite, `serve` runs the jobs itself. For workers, set MELONSERVE_DATABASE_URL to PostgreSQL."
            )
        from app.jobs.worker import Worker

        migrations.migrate(database)
        Worker(database, settings).run()


@commands.command()
def move_from(
    file: Annotated[Path, typer.Argument(help="Its melonserve.db, or a backup.")], data_dir: DataDir = None
) -> None:
    """Copy a stopped SQLite installation, whole, into the empty PostgreSQL database of MELONSERVE_DATABASE_URL."""
    from app.base.errors import StartError
    from app.db.moving import move
    from app.db.opening import open_database
    from app.db.sqlite import Sqlite

    with _configured(data_dir=data_dir) as settings:
        if not file.is_file():
            raise StartError(f"There is no file {file}. Name the melonserve.db in the old data folder.")
        target = open_database(settings)
        counts = move(Sqlite(file.resolve()), target)
        moved = ", ".join(f"{table}: {counts[table]:,}" for table in ("datasets", "versions", "jobs", "predictions"))
        typer.echo(f"Copied everything into {target.name} ({moved}). {file} is no longer needed.")


@commands.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create the database or bring it up to date. `serve` does this too."""
    from app.db import migrations
    from app.db.opening import open_database

    with _configured(data_dir=data_dir) as settings:
        database = open_database(settings)
        migrations.migrate(database)
        typer.echo(f"{database.name} is up to date.")


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it.")],
    data_dir: DataDir = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
) -> None:
    """Copy everything that is stored into one file, also while the server runs."""
    from app.db.backups import as_sqlite, back_up
    from app.db.opening import open_database

    with _configured(data_dir=data_dir) as settings:
        back_up(as_sqlite(open_database(settings)), file, force)
        typer.echo(f"Backed up to {file} ({file.stat().st_size:,} bytes).")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Put a backup in the place of the database, which is kept beside it. Stop the server first."""
    from app.db import backups
    from app.db.opening import open_database

    with _configured(data_dir=data_dir) as settings:
        kept = backups.restore(backups.as_sqlite(open_database(settings)), file)
        typer.echo(f"Restored {file}." + (f" The database that it replaced is now {kept}." if kept else ""))


@keys.command()
def reset_admin(data_dir: DataDir = None) -> None:
    """Replace a lost or leaked admin key. Needs no key, only the database. A running server follows at once."""
    from app.auth.admin_key import replace_admin_key
    from app.base.errors import StartError
    from app.db import backups, migrations
    from app.db.opening import open_database
    from app.db.sqlite_files import require_contents

    with _configured(data_dir=data_dir) as settings:
        if settings.admin_key:
            raise StartError("The admin key is MELONSERVE_ADMIN_KEY. Change that, and restart the server.")
        database = open_database(settings)
        if not database.shared:
            require_contents(backups.as_sqlite(database).path)
        migrations.migrate(database)
        replace_admin_key(database, settings.key_file)
        typer.echo(f"The new admin key is in {settings.key_file}. A server with MELONSERVE_ADMIN_KEY uses only that.")


@contextmanager
def _configured(**options: object) -> Iterator["Settings"]:
    """Options go into the environment, where web workers and job processes find them."""
    from pydantic import ValidationError

    from app.base.errors import StartError
    from app.base.logs import configure_logs
    from app.base.settings import Settings

    os.environ.update(
        {f"MELONSERVE_{name.upper()}": str(value) for name, value in options.items() if value is not None}
    )
    try:
        settings = Settings()
        configure_logs(settings.log_level)
        yield settings
    except ValidationError as error:
        faults = (f"MELONSERVE_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SystemExit(f"melonserve: {' '.join(faults)}") from None
    except (StartError, OSError) as error:
        raise SystemExit(f"melonserve: {error}") from None
