"""What the commands that talk to a server share: finding it and a key, and ending with a message and an exit code."""

import inspect
import os
import sys
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from app.cli import options
from app.cli.failures import failure_lines
from app.cli.text import dumped, printable

if TYPE_CHECKING:
    from melonserve_client import Client, MelonserveError

Command = Callable[..., None]


class Exit(IntEnum):
    REFUSED = 1
    USAGE = 2
    CHECK_FAILED = 3
    UNAVAILABLE = 4
    INTERRUPTED = 130


def remote(commands: typer.Typer, name: str | None = None, reads: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Registers a command. Its first parameter becomes --url, and its `read` becomes the options in `reads`."""

    def register(command: Command) -> Command:
        def run(url: str | None, **given: Any) -> None:
            from melonserve_client import MelonserveError

            if reads:
                stated = {option: given.pop(option) for option in reads}
                given["read"] = {option: value for option, value in stated.items() if value not in (None, [])}
            try:
                client, key_source = _connect(url)
                with client:
                    command(client, **given)
            except MelonserveError as error:
                if error.status == 401:
                    error.cause = error.detail = (
                        f"{client.url} did not accept {key_source}. Set MELONSERVE_API_KEY to one of its keys."
                    )
                raise _failed(error, given.get("as_json", False)) from None
            except BrokenPipeError:
                raise
            except OSError as error:
                say(f"melonserve: {error.filename or 'The output'}: {error.strerror or error}.")
                raise typer.Exit(Exit.USAGE) from None
            except KeyboardInterrupt:
                say("melonserve: Interrupted.")
                raise typer.Exit(Exit.INTERRUPTED) from None

        own = [p for p in list(inspect.signature(command).parameters.values())[1:] if p.name != "read"]
        parameters = [*own, *map(options.parameter, ("url", *reads))]
        # Typer reads a command's options from its signature.
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__, run.__doc__ = {p.name: p.annotation for p in parameters}, command.__doc__
        commands.command(name or command.__name__)(run)
        return command

    return register


def say(message: str) -> None:
    """A line for people, which stays out of what a script reads."""
    print(printable(message), file=sys.stderr)


def find_key(loopback: bool) -> tuple[str | None, str]:
    """A key, and where it came from. This machine's admin key is for this machine's server alone."""
    variables = ["MELONSERVE_API_KEY", "MELONSERVE_ADMIN_KEY"] if loopback else ["MELONSERVE_API_KEY"]
    for variable in variables:
        if key := os.environ.get(variable):
            return key, f"the key in {variable}"
    if not loopback:
        return None, "a request without a key (the admin key is sent only to a loopback address)"
    file = Path(os.environ.get("MELONSERVE_DATA_DIR") or "melonserve-data", "admin.key")
    try:
        return file.read_text(errors="replace"), f"the key in {file}"
    except OSError as error:
        return None, f"a request without a key ({file}: {error.strerror})"


def _connect(url: str | None) -> tuple["Client", str]:
    from melonserve_client import Client
    from melonserve_client.transport import is_loopback, server_url

    key, source = find_key(is_loopback(server_url(url)))
    return Client(url, key), source


def _failed(error: "MelonserveError", as_json: bool) -> typer.Exit:
    from melonserve_client import UnavailableError

    for text in failure_lines(error):
        say(text)
    if as_json:
        problem = {"code": error.code, "detail": error.detail, "status": error.status, "errors": error.errors}
        advised = {"cause": error.cause, "remedies": error.remedies} if error.remedies else {}
        print(dumped({"error": problem | advised}))
    if isinstance(error, UnavailableError):
        return typer.Exit(Exit.UNAVAILABLE)
    return typer.Exit(Exit.USAGE if error.code in ("invalid_url", "invalid_key", "invalid_name") else Exit.REFUSED)
