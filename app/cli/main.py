"""The `melonserve` command. Each command imports what it needs, so that `--help` is quick."""

import typer

from app.cli import (
    algorithms,
    drift,
    judging,
    keys,
    local,
    monitoring,
    predicting,
    registry,
    rollouts,
    training,
    working,
)

cli = typer.Typer(
    help="Train, version and serve models that people can read.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Help drawn by rich takes three times as long.
    rich_markup_mode=None,
    context_settings={"max_content_width": 120, "help_option_names": ["--help", "-h"]},
)
for module in (local, training, algorithms, predicting, drift, registry, working, judging, rollouts, monitoring):
    cli.add_typer(module.commands)
keys.commands.add_typer(local.keys)
cli.add_typer(keys.commands, name="keys")
