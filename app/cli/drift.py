"""`drift`: how far new rows are from those that a model learned from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli import options
from app.cli.display import line, show_json, table, warn
from app.cli.remote import Exit, remote, say
from app.cli.text import counted

if TYPE_CHECKING:
    from melonserve_client import Client, Drift
    from melonserve_client.shapes import ReadOptions, Shift

commands = typer.Typer()

_MOST_SHIFTS = 30


@remote(commands, reads=options.READ_OPTIONS)
def drift(
    client: "Client",
    model: options.Model,
    read: "ReadOptions",
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="New rows.", show_default="the prediction log")
    ] = None,
    version: options.Ref = "production",
    days: Annotated[float | None, typer.Option(help="Use only so many days of the log.")] = None,
    rows: Annotated[int | None, typer.Option(help="How many of the latest logged rows.", show_default="2000")] = None,
    by: Annotated[Literal["day", "week", "month"] | None, typer.Option(help="Also judge each period.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show how far new rows are from the training rows. Exits with 3 if they have drifted."""
    found = client.drift(model, file, version=version, days=days, rows=rows, by=by, read=read)
    if as_json:
        show_json(found)
    elif found.rows:
        _show(found, model, by)
    warn(found.warnings)
    if not found.rows:
        say("melonserve: There are no rows to check. Name a file, or turn the model's prediction log on.")
        raise typer.Exit(Exit.REFUSED)
    if found.drifted:
        raise typer.Exit(Exit.CHECK_FAILED)


def _show(found: "Drift", model: str, period: str | None) -> None:
    shifts = sorted(found.features, key=lambda shift: (not shift["drifted"], -(shift["psi"] or 0)))
    which = f"{found.window['text']}," if found.window else counted(found.rows, "row")
    line(f"{which} against the training rows of {model}, version {found.version}", bold=True)
    worst = [_shift_row(shift["name"], shift) for shift in shifts[:_MOST_SHIFTS]]
    table(["Feature", "Drifted", "PSI", "Largest change"], [*worst, _shift_row("(the score)", found.score)], left=4)
    if found.drifted:
        drifted = sum(shift["drifted"] for shift in shifts)
        of_score = ", and so did the score" if found.score["drifted"] else ""
        line(f"{drifted:,} of {counted(len(shifts), 'feature')} drifted{of_score}.")
    else:
        line("Nothing has drifted.")
    if found.periods:
        line()
        table([str(period).capitalize(), "Rows", "Drifted"], map(_period_row, found.periods), left=3)


def _period_row(period: dict[str, Any]) -> list[object]:
    moved = [shift["name"] for shift in period["features"]]
    if period["score"]["drifted"]:
        moved.append("(the score)")
    return [period["start"], f"{period['rows']:,}", ", ".join(moved) or "no"]


def _shift_row(name: str, shift: "Shift") -> list[object]:
    if shift["psi"] is None or not shift["bins"]:
        return [name, "no", None, ""]
    most = max(shift["bins"], key=lambda each: abs(each["actual"] - each["expected"]))
    change = f"{most['label']}: {most['expected']:.0%} → {most['actual']:.0%}"
    return [name, "yes" if shift["drifted"] else "no", f"{shift['psi']:.3f}", change]
