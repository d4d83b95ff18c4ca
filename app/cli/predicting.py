"""`predict`: a model's answers for the rows of a file."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli import options
from app.cli.display import output, progress, show_json, warn
from app.cli.preview import show_preview
from app.cli.remote import remote, say
from app.cli.text import dumped

if TYPE_CHECKING:
    from melonserve_client import Client
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()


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
                show_preview(draft)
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
