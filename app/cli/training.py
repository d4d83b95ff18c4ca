"""`train` and `import`: the commands that make a version."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli import options
from app.cli.display import line, progress, show_json, warn
from app.cli.remote import remote, say
from app.cli.report import report

if TYPE_CHECKING:
    from melonserve_client import Client, Dataset, Version
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()

_MOST_NAMES = 100


@remote(commands, reads=options.READ_OPTIONS)
def train(
    client: "Client",
    file: options.Table,
    read: "ReadOptions",
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model's name.", show_default="the file's stem")
    ] = None,
    algorithm: Annotated[
        str, typer.Option(metavar="NAME", help="auto, or one that `melonserve algorithms` lists.")
    ] = "auto",
    readable: Annotated[bool, typer.Option("--readable", help="Keep auto to models that people can read.")] = False,
    features: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The only columns to use.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to leave out.")] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="A setting, such as max_depth=3. Repeatable.")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A table to score, and to prune on.")
    ] = None,
    task: Annotated[Literal["classification", "regression"] | None, typer.Option(help="For a numeric target.")] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of row weights.")] = None,
    positive_class: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The class that binary metrics speak of.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For everything that is random.")] = None,
    evaluation: Annotated[
        str | None, typer.Option(metavar="METHOD", help="auto, loo, kfold, holdout, forward or none.")
    ] = None,
    folds: Annotated[int | None, typer.Option(help="For kfold and forward.")] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Keep the rows of each of its values together, or false.")
    ] = None,
    order_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Test on the later rows by this column, or false.")
    ] = None,
    calendar: Annotated[bool, typer.Option(help="Whether dates give terms such as the hour and the weekday.")] = True,
    class_weight: Annotated[
        str | None, typer.Option(metavar="WEIGHTS", help='balanced, or JSON such as {"yes": 5}.')
    ] = None,
    oversample: Annotated[bool, typer.Option("--oversample", help="Repeat rows of the rarer classes.")] = False,
    calibration: Annotated[str | None, typer.Option(metavar="METHOD", help="platt, binning or isotonic.")] = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="RULE", help="A probability, f1, youden, or costs as JSON.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train on a file, and print the metrics, the warnings and the model."""
    held_out = {
        "method": evaluation,
        "folds": folds,
        "group_by": options.or_off(group_by),
        "order_by": options.or_off(order_by),
    }
    request: dict[str, Any] = {
        "algorithm": algorithm,
        "readable": readable,
        "params": dict(map(_setting, param or ())),
        "task": task,
        "weight": weight,
        "positive_class": positive_class,
        "seed": seed,
        "calendar": calendar,
        "evaluation": {name: value for name, value in held_out.items() if value is not None},
        "class_weight": class_weight and _value(class_weight),
        "oversample": oversample,
        "calibration": calibration,
        "threshold": threshold and _value(threshold),
    }
    from melonserve_client import MelonserveError

    with progress("Training") as told:
        dataset = client.upload(file, progress=told, **read)
        request |= {"features": _columns(features, dataset), "ignore": _columns(ignore, dataset)}
        name = _name_of(file) if model is None else model
        try:
            version = client.train(name, dataset, target, validation=validation, read=read, progress=told, **request)
        except MelonserveError as error:
            # How the file was read is often the cause.
            warn(dataset.warnings)
            if error.code == "unknown_column":
                names = [column["name"] for column in dataset.columns]
                say(f"The columns are {', '.join(names[:_MOST_NAMES])}{', …' if names[_MOST_NAMES:] else '.'}")
            raise
    _show_new(client, version, as_json)


@remote(commands, "import", reads=options.READ_OPTIONS)
def import_model(
    client: "Client",
    model: options.Model,
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="What `export` wrote, XGBoost's JSON or LightGBM's text."),
    ],
    read: "ReadOptions",
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="What another library's model predicts.")] = None,
    classes: Annotated[str | None, typer.Option(metavar="A,B", help="Its classes, in its own order.")] = None,
    features: Annotated[str | None, typer.Option(metavar="A,B", help="Other names for its features, in order.")] = None,
    data: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The table that it learned from, for drift.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Add a model file as a new version."""
    labels, names = (None if listed is None else listed.split(",") for listed in (classes, features))
    version = client.import_model(model, file, target=target, classes=labels, features=names, data=data, read=read)
    _show_new(client, version, as_json)


def _show_new(client: "Client", version: "Version", as_json: bool) -> None:
    if as_json:
        show_json(version)
        return
    version["warnings"] = [warning for warning in version.warnings if warning["code"] != "not_promoted"]
    report(client, version)
    line()
    if "production" in version.aliases:
        line(f"It is in production. To use it: melonserve predict {version.model} FILE")
    else:
        line(f"It is not in production. To put it there: melonserve promote {version.model} {version.version}")


def _name_of(file: Path) -> str:
    stem = Path(file.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w.-]+", "-", stem).strip(".-")[:128] or "model"


def _columns(given: list[str] | None, dataset: "Dataset") -> list[str] | None:
    """Commas separate names, except in a value that is a column's name as it stands."""
    names = {column["name"] for column in dataset.columns}
    parts = []
    for text in given or ():
        parts += [text] if text in names else text.split(",")
    return [part.strip() for part in parts] or None


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"{text!r} has no value. Write it like max_depth=3.", param_hint="--param")
    return name.strip().replace("-", "_"), _value(value)


def _value(text: str) -> object:
    """JSON where it is that, and otherwise a word."""
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
