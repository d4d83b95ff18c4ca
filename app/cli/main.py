"""The `melonserve` command. Each command imports what it needs, so that `--help` is quick."""

import typer

from app.cli import local

cli = typer.Typer(
    help="Train, version and serve models that people can read.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

cli.add_typer(local.commands)
cli.add_typer(local.keys, name="keys", help="Make, list and revoke keys.", no_args_is_help=True)
