"""`log`, `outcomes`, `feedback` and `performance`: the commands for a model that is in use."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.base.metric_titles import METRIC_TITLES
from app.cli import options
from app.cli.display import heading, line, progress, show_json, table, warn
from app.cli.measures import show_segments, shown, with_error
from app.cli.remote import Exit, remote, say
from app.cli.text import counted, figure, minute

if TYPE_CHECKING:
    from melonserve_client import Client, LoggedPrediction
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()

_LIVE_METRICS = ("log_loss", "auc", "accuracy", "rmse", "mae")
_MOST_CELLS = 3


@remote(commands)
def log(
    client: "Client",
    model: options.Model,
    on: Annotated[bool | None, typer.Option("--on/--off", help="Turn it on or off.", show_default=False)] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Your own ids, to match outcomes by; false for none.")
    ] = None,
    retention_days: Annotated[float | None, typer.Option(help="How long predictions wait for their outcomes.")] = None,
    sample: Annotated[float | None, typer.Option(min=0, max=1, help="The share of requests to keep.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Shorten the retention even if that deletes entries.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest predictions to list.")] = 20,
    as_json: options.Json = False,
) -> None:
    """List the prediction log, or change its settings. A setting turns it on, unless --off is given."""
    if all(setting is None for setting in (on, id_column, retention_days, sample)):
        _list(client, model, limit, as_json)
        return
    changed = client.set_logging(
        model,
        on is not False,
        sample=sample,
        retention_days=retention_days,
        id_column=options.or_off(id_column),
        force=force,
    )
    warn(changed.warnings)
    if as_json:
        show_json(changed)
    else:
        line(_state(client, model))


def _state(client: "Client", model: str) -> str:
    if (settings := client.model(model).logging) is None:
        return f"The log of {model} is off."
    ids = f"with their {settings['id_column']}" if "id_column" in settings else "with no ids of yours (see --id-column)"
    share = f"{settings['sample'] * 100:g}%"
    return f"The log of {model} keeps {share} of requests for {settings['retention_days']:g} days, {ids}."


def _list(client: "Client", model: str, limit: int, as_json: bool) -> None:
    entries = client.log(model, limit=limit)
    if as_json:
        show_json(entries)
        return
    line(_state(client, model))
    if entries:
        names = ["Id", "Time (UTC)", "Version", "Rows", "Your ids", "Predictions", "Outcomes"]
        table(names, map(_entry_row, entries), left=len(names))


def _entry_row(entry: "LoggedPrediction") -> list[object]:
    lists = (_first_few(cells) for cells in (entry.row_ids or [None], entry.predictions, entry.labels))
    return [entry.id, minute(entry.created_at), entry.version, len(entry.data), *lists]


def _first_few(cells: list[Any]) -> str:
    return ", ".join(map(figure, cells[:_MOST_CELLS])) + (", …" if len(cells) > _MOST_CELLS else "")


@remote(commands, reads=options.READ_OPTIONS)
def outcomes(
    client: "Client",
    model: options.Model,
    file: options.Table,
    read: "ReadOptions",
    id_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="If the file names its ids otherwise.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="If it names its outcomes otherwise.")] = None,
    as_json: options.Json = False,
) -> None:
    """Join a file of your ids and their true outcomes to the log. Exits with 3 if none matches."""
    with progress("Matching", quiet=True) as told:
        found = client.outcomes(model, file, id_column=id_column, target=target, read=read, progress=told)
    warn(found.warnings)
    if as_json:
        show_json(found)
    else:
        rows = counted(found.matched + found.unmatched, "row")
        line(f"Matched {found.matched:,} of {rows}. The log gained {counted(found.added, 'outcome')}.")
        for reason in found.reasons:
            line(f"- {reason['count']:,} did not: {reason['message']}")
    if not found.matched:
        raise typer.Exit(Exit.CHECK_FAILED)


@remote(commands)
def feedback(
    client: "Client",
    model: options.Model,
    prediction: Annotated[str, typer.Argument(help="The id in a prediction's answer.")],
    labels: Annotated[list[str], typer.Argument(help="The outcome of each of its rows, or ? if that is not known.")],
) -> None:
    """Give the true outcomes of one logged prediction."""
    labelled = client.feedback(model, prediction, [None if label == "?" else label for label in labels])
    line(f"It now has the outcomes of {counted(labelled, 'row')}.")


@remote(commands)
def performance(
    client: "Client",
    model: options.Model,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="day, week, month or a feature.")] = None,
    days: Annotated[float | None, typer.Option(help="Use only so many days of the log.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show the metrics on the outcomes so far. Exits with 3 if a version does worse than in its evaluation."""
    found = client.performance(model, by=by, days=days)
    warn(found.warnings)
    if as_json:
        show_json(found)
    else:
        for live in found.versions:
            _show_version(model, live)
        for trial in found.trials:
            _show_trial(trial)
        for shadow in found.shadows:
            line(_agreement(shadow))
        if not found.versions:
            say("Nothing has been logged yet.")
    if any(live["worse"] for live in found.versions):
        raise typer.Exit(Exit.CHECK_FAILED)


def _show_version(model: str, live: dict[str, Any]) -> None:
    known = f"{live['labelled_rows']:,} of {counted(live['logged_rows'], 'logged row')} have their outcomes"
    line(f"{model}, version {live['version']}: {known}", bold=True)
    if metrics := live["metrics"]:
        rows = [
            [
                METRIC_TITLES[name],
                shown(name, metrics[name]),
                " to ".join(shown(name, end) for end in live["intervals"].get(name, ())),
                with_error(name, live["evaluation"] or {}),
                "worse" if name in live["worse_in"] else "",
            ]
            for name in _LIVE_METRICS
            if name in metrics
        ]
        table(["Metrics", "Live", "95% interval", "Evaluation", ""], rows)
        show_segments(live["segments"])
    line()


def _show_trial(trial: dict[str, Any]) -> None:
    sides = trial["serving"], trial["candidate"]
    until = f" to {minute(trial['until'])}" if trial["until"] else ""
    heading(
        f"Version {sides[1]['version']} as a {trial['kind']} of {trial['alias']}, from {minute(trial['since'])}{until}"
    )
    names = [name for name in _LIVE_METRICS if any(name in (side["metrics"] or ()) for side in sides)]
    rows = (
        [
            side["version"],
            f"{side['logged_rows']:,}",
            f"{side['labelled_rows']:,}",
            *(with_error(name, side["metrics"] or {}) for name in names),
        ]
        for side in sides
    )
    table(["Version", "Rows", "Outcomes", *(METRIC_TITLES[name] for name in names)], rows)
    if trial["metric"]:
        line(f"Version {trial['winner']} is better." if trial["winner"] else "Neither is significantly better.")


def _agreement(shadow: dict[str, Any]) -> str:
    start = f"On {counted(shadow['rows'], 'row')}, the shadow {shadow['shadow']}"
    if shadow["agreement"] is None:
        return f"{start} differed from version {shadow['version']} by {figure(shadow['mean_difference'])} on average."
    return f"{start} gave the class of version {shadow['version']} in {shadow['agreement']:.1%}."
