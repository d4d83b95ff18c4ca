"""`keys create`, `keys list` and `keys revoke`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli import options
from app.cli.display import line, show_json, table
from app.cli.remote import remote, say

if TYPE_CHECKING:
    from melonserve_client import Client

commands = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


@remote(commands)
def create(
    client: "Client",
    name: Annotated[str, typer.Argument(help="Who or what uses it.")],
    scope: Annotated[
        Literal["predict", "train", "admin"], typer.Option(help="Each includes the one before.")
    ] = "predict",
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Limit it to this model. Repeatable.", show_default="all")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Make a key, and print it this once."""
    made = client.create_key(name, scope, models=model or None)
    if as_json:
        show_json(made)
    else:
        say(f"Made {made.id}, with the scope {made.scope}. Keep the key: it cannot be shown again.")
        line(made.key)


@remote(commands, "list")
def list_keys(client: "Client", as_json: options.Json = False) -> None:
    """List the keys, without their secrets."""
    keys = client.api_keys()
    if as_json:
        show_json(keys)
    elif keys:
        rows = [(key.id, key.name, key.scope, ", ".join(key.models or ["(all)"]), key.created_at[:10]) for key in keys]
        table(["Id", "Name", "Scope", "Models", "Made"], rows, left=5)
    else:
        line("There is only the admin key. Make another with: melonserve keys create NAME")


@remote(commands)
def revoke(
    client: "Client",
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")],
    as_json: options.Json = False,
) -> None:
    """Stop a key at once."""
    client.revoke_key(key_id)
    if as_json:
        show_json({"id": key_id, "revoked": True})
    else:
        line(f"Revoked {key_id}.")
