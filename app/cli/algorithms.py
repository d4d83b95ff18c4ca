"""`algorithms`: what a server can train, and with which settings."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli import options
from app.cli.display import line, show_json, table
from app.cli.remote import remote
from app.cli.text import figure

if TYPE_CHECKING:
    from melonserve_client import Algorithm, Client

commands = typer.Typer()

_WORDS_OF_TYPE = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
_WORDS_OF_BOUND = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "below"}


@remote(commands)
def algorithms(
    client: "Client",
    name: Annotated[str | None, typer.Argument(help="List this algorithm's settings instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the algorithms, or one's settings."""
    offered = {algorithm.name: algorithm for algorithm in client.algorithms()}
    if name is not None and name not in offered:
        raise typer.BadParameter(f"The algorithms with settings are {', '.join(offered)}.", param_hint="NAME")
    if as_json:
        show_json(list(offered.values()) if name is None else offered[name])
    elif name is None:
        _list(list(offered.values()))
    else:
        _settings(offered[name])


def _list(offered: list["Algorithm"]) -> None:
    rows = [
        (each.name, ", ".join(each.tasks), _yes(each.readable), _yes(each.updatable), each.description)
        for each in offered
    ]
    table(["Algorithm", "Tasks", "Readable", "Updatable", "What it is"], rows, left=5, longest=None)
    line("auto, the default, tries several and keeps the best. For the settings of one: melonserve algorithms NAME")


def _yes(fact: bool) -> str:
    return "yes" if fact else "no"


def _settings(algorithm: "Algorithm") -> None:
    line(f"{algorithm.name}: {algorithm.description}")
    settings = algorithm.params["properties"]
    for name, schema in settings.items():
        default = "" if schema.get("default") is None else f"; {figure(schema['default'])} by default"
        line()
        line(f"{name}: {_values(schema)}{default}", bold=True)
        if "description" in schema:
            line(f"  {' '.join(schema['description'].split())}")
    line()
    line("Give each to `melonserve train` as --param NAME=VALUE." if settings else "It has no settings.")


def _values(schema: dict[str, Any]) -> str:
    """What a JSON Schema allows, in words."""
    if "anyOf" in schema:
        return ", or ".join(_values(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return " | ".join(map(str, schema.get("enum") or [schema["const"]]))
    bounds = [f"{words} {schema[bound]:g}" for bound, words in _WORDS_OF_BOUND.items() if bound in schema]
    return " ".join([_WORDS_OF_TYPE.get(schema.get("type", ""), "JSON"), *bounds])
