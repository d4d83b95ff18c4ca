"""`models`, `show`, `describe`, `report`, `export` and `plot`: the commands for what a server holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli import options
from app.cli.display import line, output, show_json, table
from app.cli.remote import remote, say
from app.cli.report import headline, report
from app.cli.rollouts import state_of
from app.cli.text import minute

if TYPE_CHECKING:
    from melonserve_client import Client
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()

_FORMAT_OF_ENDING = {".csv": "csv", ".onnx": "onnx", ".sql": "sql", ".txt": "rules", ".dot": "dot", ".gv": "dot"}


@remote(commands)
def models(
    client: "Client",
    model: Annotated[str | None, typer.Argument(help="List this model's versions instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the models, or one model's versions."""
    if as_json:
        show_json(client.models() if model is None else client.versions(model))
    elif model is not None:
        rows = [
            (
                v.version,
                ", ".join(v.aliases),
                v.algorithm,
                headline(v),
                minute(v.created_at),
                v.created_by,
            )
            for v in client.versions(model)
        ]
        table(["Version", "Aliases", "Algorithm", "On unseen rows", "Made (UTC)", "By"], rows, left=6)
        for alias in client.model(model).aliases:
            state = client.alias(model, alias)
            line(f"{state_of(state)} Its revision is {state.revision}.")
    elif found := client.models():
        listed = [
            (m.name, m.version_count, m.latest_version, ", ".join(f"{name} → {at}" for name, at in m.aliases.items()))
            for m in found
        ]
        table(["Model", "Versions", "Latest", "Aliases"], listed, left=4, longest=128)
    else:
        line("There are no models yet. Make one with: melonserve train FILE --target COLUMN")


@remote(commands)
def show(
    client: "Client",
    model: options.Model,
    version: options.Ref = "production",
    whole: Annotated[bool, typer.Option("--all", help="The whole model, however large.")] = False,
    as_json: options.Json = False,
) -> None:
    """Print a version's metrics, its warnings and the model itself."""
    found = client.version(model, version)
    if not as_json:
        report(client, found, whole)
    elif whole:
        show_json(found | {name: client.view(model, name, found.version) for name in found.views})
    else:
        show_json(found)


@remote(commands)
def describe(
    client: "Client",
    model: options.Model,
    description: Annotated[str | None, typer.Argument(help="What it is for.")] = None,
    version: Annotated[str | None, typer.Option(metavar="REF", help="A version, in place of the model.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Replaces its tags; '' removes them. Repeatable.")] = None,
) -> None:
    """Give a model or a version a description or tags, and print what it has."""
    found = client.describe(model, description, version=version, tags=list(filter(None, tag)) if tag else None)
    for text in (found.description or "It has no description.").splitlines():
        line(text)
    if found.tags:
        line(f"Tags: {', '.join(found.tags)}")


@remote(commands, "report")
def write_report(
    client: "Client", model: options.Model, out: options.Out = None, version: options.Ref = "production"
) -> None:
    """Write one HTML file about a version, for whoever must approve it."""
    with output(out) as draft:
        draft.write(client.report(model, version).encode())
    if out:
        say(f"Wrote {out}.")


@remote(commands)
def export(
    client: "Client",
    model: options.Model,
    out: options.Out = None,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="One that `show` lists.", show_default="by the ending, or json"),
    ] = None,
    version: options.Ref = "production",
    dialect: Annotated[str | None, typer.Option(help="For SQL: sqlite or postgresql.")] = None,
    table_name: Annotated[str | None, typer.Option("--table", help="For SQL: the table to select from.")] = None,
    index: options.Index = None,
) -> None:
    """Write a version in another format, such as JSON, ONNX or SQL."""
    form = form or _FORMAT_OF_ENDING.get(out.suffix.lower() if out else "", "json")
    with output(out) as draft:
        content = client.export(model, form, version=version, dialect=dialect, table=table_name, index=index)
        draft.write(content)
    if out:
        say(f"Wrote {out} ({form}, {len(content):,} bytes).")


@remote(commands, reads=options.READ_OPTIONS)
def plot(
    client: "Client",
    subject: Annotated[str, typer.Argument(help="A model's name, or for scatter a file.")],
    kind: Annotated[str, typer.Argument(help="A plot that `show` lists, such as importance; or scatter.")],
    read: "ReadOptions",
    out: options.Out = None,
    version: options.Ref = "production",
    x: Annotated[str | None, typer.Option("--x", "-x", metavar="COLUMN", help="For boundary and scatter.")] = None,
    y: Annotated[str | None, typer.Option("--y", "-y", metavar="COLUMN", help="For boundary and scatter.")] = None,
    color: Annotated[str | None, typer.Option(metavar="COLUMN", help="For scatter: the classes.")] = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="For dependence and shape. Twice for a pair's shape.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="For dependence and shape: which of many classes.")
    ] = None,
    depth: Annotated[int | None, typer.Option(help="For tree: how many levels to draw.")] = None,
    root: Annotated[int | None, typer.Option(help="For tree: the node to start from.")] = None,
    index: options.Index = None,
    metrics: Annotated[
        str | None, typer.Option(help="For roc, calibration and confusion: evaluation, validation or training.")
    ] = None,
) -> None:
    """Draw a version, or a file's scatter plot, as SVG."""
    if out and out.suffix.lower() in (".png", ".jpg", ".jpeg", ".pdf"):
        raise typer.BadParameter("A plot is an SVG. End the name with .svg.", param_hint="--out")
    with output(out, source=Path(subject) if kind == "scatter" else None) as draft:
        if kind == "scatter":
            picture = client.scatter(Path(subject), x=x, y=y, color=color, read=read)
        else:
            wishes: dict[str, Any] = {"x": x, "y": y, "color": color, "depth": depth, "root": root, "index": index}
            wishes |= {"feature": feature, "label": label}
            picture = client.plot(subject, kind, version=version, metrics=metrics, **wishes)
        draft.write(picture.encode())
    if out:
        say(f"Wrote {out}.")
