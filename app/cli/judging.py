"""`evaluate`, `compare` and `retrain`: the commands that judge versions on a labelled file."""

from typing import TYPE_CHECKING, Annotated

import typer

from app.base.metric_titles import METRIC_TITLES
from app.cli import options
from app.cli.display import line, progress, show_json, table, warn
from app.cli.measures import show_gains, show_segments, with_error
from app.cli.remote import Exit, remote
from app.cli.rollouts import show_verdict
from app.cli.text import counted

if TYPE_CHECKING:
    from melonserve_client import Client
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()

Metric = Annotated[str | None, typer.Option(metavar="NAME", help="log_loss, auc, brier, accuracy, rmse or mae.")]


@remote(commands, reads=options.READ_OPTIONS)
def evaluate(
    client: "Client",
    model: options.Model,
    file: options.Table,
    read: "ReadOptions",
    version: options.Ref = "production",
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Divide the rows by it. Repeatable.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a version on labelled rows, whole and by segment. Its report then shows the result."""
    with progress("Evaluating", quiet=True) as told:
        found = client.evaluate(model, file, version=version, by=by or (), read=read, progress=told)
    warn(found.warnings)
    if as_json:
        show_json(found)
        return
    line(f"{model}, version {found.version}, on {counted(found.rows, 'row')}", bold=True)
    rows = [(title, with_error(name, found.metrics)) for name, title in METRIC_TITLES.items() if name in found.metrics]
    table(["Metrics", ""], rows)
    show_segments(found.segments)
    if found.gains:
        show_gains(found.gains, "rmse" in found.metrics)


@remote(commands, reads=options.READ_OPTIONS)
def compare(
    client: "Client",
    model: options.Model,
    file: options.Table,
    read: "ReadOptions",
    first: Annotated[str, typer.Argument(help="A number, an alias or latest.")] = "production",
    second: Annotated[str, typer.Argument(help="Another.")] = "latest",
    metric: Metric = None,
    as_json: options.Json = False,
) -> None:
    """Test whether two versions differ, on the labelled rows that neither has seen."""
    with progress("Comparing", quiet=True) as told:
        found = client.compare(model, file, (first, second), metric=metric, read=read, progress=told)
    warn(found.warnings)
    if as_json:
        show_json(found)
    else:
        show_verdict(found)


@remote(commands, reads=options.READ_OPTIONS)
def retrain(
    client: "Client",
    model: options.Model,
    file: options.Table,
    read: "ReadOptions",
    alias: options.AliasName = "production",
    metric: Metric = None,
    order_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What tells the latest rows, or false for the file's order.")
    ] = None,
    promote: Annotated[bool, typer.Option(help="Whether a winner takes over.")] = True,
    as_json: options.Json = False,
) -> None:
    """Train on a fresh file as production was trained, and promote only a winner. Exits with 3 if it does not win."""
    with progress("Training", quiet=True) as told:
        order = options.or_off(order_by)
        found = client.retrain(
            model, file, alias=alias, metric=metric, order_by=order, promote=promote, read=read, progress=told
        )
    warn(found.version.warnings)
    serving, new = found.comparison.versions
    if as_json:
        show_json(found)
    else:
        show_verdict(found.comparison, with_excluded=False)
        line(
            f"Promoted: {alias} is version {new}."
            if found.promoted
            else f"Not promoted: {alias} stays version {serving}."
        )
    if found.comparison.winner != new:
        raise typer.Exit(Exit.CHECK_FAILED)
