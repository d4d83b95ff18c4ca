"""`predict` and `drift`: the commands that hold new rows against a model."""

import csv
import io
import sys
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli import options
from app.cli.display import line, output, progress, show_json, table, warn
from app.cli.remote import Exit, remote, say
from app.cli.text import counted, dumped, figure

if TYPE_CHECKING:
    from melonserve_client import Client
    from melonserve_client.shapes import ReadOptions, Shift

commands = typer.Typer()

_MOST_ROWS, _MOST_FIGURES, _MOST_PARTS, _MOST_SHIFTS = 30, 4, 3, 30


@remote(commands, reads=options.READ_OPTIONS)
def predict(
    client: "Client",
    model: options.Model,
    file: options.Table,
    read: "ReadOptions",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", dir_okay=False, help="Write CSV here; .parquet or .json for those.")
    ] = None,
    version: options.Ref = "production",
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy it into the result; '*' for all. Repeatable.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add each feature's contribution, and the path.")] = False,
    reasons: Annotated[int, typer.Option(help="Add up to so many reasons for each row, in words.")] = 0,
    interval: Annotated[
        float | None, typer.Option(help="For a number: add an interval that holds this share, such as 0.9.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Refuse unseen categories, new gaps, far values.")] = False,
    spreadsheet: Annotated[bool, typer.Option("--spreadsheet", help="Write CSV that Excel opens safely.")] = False,
    log: Annotated[bool, typer.Option(help="Whether the rows count as live traffic, for the log and shadows.")] = True,
    as_json: options.Json = False,
) -> None:
    """Predict each row of a file.

    A terminal shows the first rows; a pipe gets them all as CSV.
    """
    wishes: dict[str, Any] = {"version": version, "explain": explain, "strict": strict, "read": read}
    wishes |= {"keep": keep, "reasons": reasons, "interval": interval, "log": log}
    ending = out.suffix.lower() if out else ""
    if ending in (".xlsx", ".xls", ".tsv", ".arrow", ".jsonl", ".gz"):
        raise typer.BadParameter("The result can be .csv, .parquet or .json.", param_hint="--out")
    if ending == ".json" or (as_json and not out):
        with output(out, source=file) as draft:
            answer = _answer_as_json(client, model, file, wishes)
            draft.write(f"{dumped(answer)}\n".encode())
        done: dict[str, Any] = {field: answer[field] for field in ("model", "version", "warnings")}
    else:
        wishes |= {"spreadsheet": spreadsheet, "format": "parquet" if ending in (".parquet", ".pq") else "csv"}
        previewed = not out and sys.stdout.isatty()
        with io.BytesIO() if previewed else output(out, source=file) as draft:
            with progress("Predicting", quiet=True) as told:
                # A job knows the types of the kept columns, and Parquet has use for them.
                write = client.score if keep and wishes["format"] == "parquet" else client.predict_to
                done = write(model, file, draft, progress=told, **wishes)
            if previewed:
                _preview(draft)
    if out and as_json:
        show_json(done)
    warn(done["warnings"])
    say(f"Predicted by {model}, version {done['version']}" + (f", into {out}." if out else "."))


def _answer_as_json(client: "Client", model: str, file: Path, wishes: dict[str, Any]) -> dict[str, Any]:
    from melonserve_client import InvalidInputError

    try:
        return client.predict(model, file, **wishes)
    except InvalidInputError as error:
        if error.code not in ("body_too_large", "too_many_rows"):
            raise
        detail = f"{error.cause} Without --json, a file may be of any size."
        raise InvalidInputError(error.code, detail, error.status) from None


def _preview(result: IO[bytes]) -> None:
    """The first rows. Many probabilities shrink to the greatest, and the contributions to the largest few."""
    result.seek(0)
    csv.field_size_limit(sys.maxsize)
    rows = csv.reader(io.StringIO(result.read().decode("utf-8-sig"), newline=""))
    names, first = next(rows), list(islice(rows, _MOST_ROWS))
    kept = names.index("prediction")
    chances = [at for at, name in enumerate(names) if at > kept and name.startswith("probability_")]
    parts = [at for at, name in enumerate(names) if at > kept and name.startswith("contribution_")]
    columns: dict[str, list[object]] = {"row": list(range(len(first)))}
    columns |= {names[at]: [row[at] for row in first] for at in range(kept)}
    columns["prediction"] = [row[kept] if chances else float(row[kept]) for row in first]
    if len(chances) > _MOST_FIGURES:
        columns["highest probability"] = [f"{max(float(row[at]) for at in chances):.3f}" for row in first]
    else:
        columns |= {names[at]: [f"{float(row[at]):.3f}" for row in first] for at in chances}
    for at, name in enumerate(names[kept:], kept):
        if name in ("points", "interval_low", "interval_high"):
            columns[name] = [float(row[at]) for row in first]
    if reasons := [at for at, name in enumerate(names) if at > kept and name.startswith("reason_")]:
        columns["reasons"] = ["; ".join(row[at] for at in reasons if row[at]) for row in first]
    elif names[-1] == "path":
        columns["path"] = [row[-1] for row in first]
    elif parts:
        columns["largest contributions"] = [_largest({names[at]: float(row[at]) for at in parts}) for row in first]
    table(list(columns), zip(*columns.values(), strict=True), left=len(columns), longest=1000)
    if more := sum(1 for _ in rows):
        line(f"And {more:,} more. For all of them, add -o FILE.")


def _largest(contributions: dict[str, float]) -> str:
    largest = sorted(contributions.items(), key=lambda item: -abs(item[1]))[:_MOST_PARTS]
    return ", ".join(f"{name.removeprefix('contribution_')} {'+' * (c >= 0)}{figure(c)}" for name, c in largest)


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
        shifts = sorted(found.features, key=lambda shift: (not shift["drifted"], -(shift["psi"] or 0)))
        which = f"{found.window['text']}," if found.window else counted(found.rows, "row")
        line(f"{which} against the training rows of {model}, version {found.version}", bold=True)
        worst = [_shift_row(shift["name"], shift) for shift in shifts[:_MOST_SHIFTS]]
        table(["Feature", "Drifted", "PSI", "Largest change"], [*worst, _shift_row("(the score)", found.score)], left=4)
        drifted = sum(shift["drifted"] for shift in shifts)
        verdict = (
            f"{drifted:,} of {counted(len(shifts), 'feature')} drifted"
            + ", and so did the score" * found.score["drifted"]
        )
        line(f"{verdict}." if found.drifted else "Nothing has drifted.")
        if found.periods:
            line()
            table([str(by).capitalize(), "Rows", "Drifted"], map(_period_row, found.periods), left=3)
    warn(found.warnings)
    if not found.rows:
        say("melonserve: There are no rows to check. Name a file, or turn the model's prediction log on.")
        raise typer.Exit(Exit.REFUSED)
    if found.drifted:
        raise typer.Exit(Exit.CHECK_FAILED)


def _period_row(period: dict[str, Any]) -> list[object]:
    moved = [shift["name"] for shift in period["features"]] + ["(the score)"] * period["score"]["drifted"]
    return [period["start"], f"{period['rows']:,}", ", ".join(moved) or "no"]


def _shift_row(name: str, shift: "Shift") -> list[object]:
    if shift["psi"] is None or not shift["bins"]:
        return [name, "no", None, ""]
    most = max(shift["bins"], key=lambda each: abs(each["actual"] - each["expected"]))
    change = f"{most['label']}: {most['expected']:.0%} → {most['actual']:.0%}"
    return [name, "yes" if shift["drifted"] else "no", f"{shift['psi']:.3f}", change]
