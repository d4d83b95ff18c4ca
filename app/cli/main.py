"""The `melonserve` command. Each command imports what it needs, so that `--help` is quick."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.settings import Settings

cli = typer.Typer(
    help="Train, version and serve models that people can read.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

DataDir = Annotated[Path | None, typer.Option(help="Holds the database and the key.", show_default="./melonserve-data")]


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer requests.", show_default="1")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Train the watermelon models and print a request.")] = False,
) -> None:
    """Run the service."""
    from app.server.run import serve as run

    with _configured(host=host, port=port, workers=workers, data_dir=data_dir, demo=demo or None) as settings:
        run(settings)


@cli.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create the database or bring it up to date. `serve` does this too."""
    from app.db import migrations
    from app.db.database import Database

    with _configured(data_dir=data_dir) as settings:
        database = Database(settings)
        migrations.migrate(database)
        typer.echo(f"{database.path} is up to date.")


@contextmanager
def _configured(**options: object) -> Iterator["Settings"]:
    """Options go into the environment, where web workers and job processes find them."""
    from pydantic import ValidationError

    from app.errors import StartError
    from app.logs import configure_logs
    from app.settings import Settings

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
