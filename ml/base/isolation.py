"""Calling a function in a child process, for work that would hold the GIL for long or could end the process.

Arguments and results are pickled, between two processes of this program only. Large arrays and bytes then go straight
from memory to the socket, without the GIL.
"""

import gc
import pickle
import select
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Literal, TypeVar

from ml.base.allocator import keep_freed_memory, return_freed_memory

Result = TypeVar("Result")
_Reply = tuple[Literal["item", "end", "error"], Any]

_SILENT_SECONDS = 600
_MOST_IDLE = 2
_RESTING_SECONDS = 2
_IS_CHILD = getattr(sys.modules["__main__"], "__file__", None) == __file__


class ChildLostError(MemoryError):
    """The child ended, or went silent, in the middle of its work."""


class _Child:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # -P keeps a package named `ml` in the working folder from hiding ours.
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            # Its libraries' last words could quote a cell, so they are not logged.
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                command, stdin=quiet, stdout=quiet, stderr=quiet, pass_fds=[theirs.fileno()], process_group=0
            )
            ours.settimeout(_SILENT_SECONDS)
            self._reader, self._writer = ours.makefile("rb"), ours.makefile("wb")

    def replies(self, order: object) -> Iterator[_Reply]:
        try:
            _send(self._writer, order)
            while True:
                yield pickle.load(self._reader)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ChildLostError from None

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._reader.close()
        with suppress(OSError):
            self._writer.close()


_idle: list[_Child] = []


def call_isolated(function: Callable[..., Result], *arguments: object) -> Result:
    results: list[Result] = list(stream_isolated(_only, function, *arguments))
    return results[0]


def stream_isolated(
    function: Callable[..., Iterator[Result]], *arguments: object, keep_child: bool = True
) -> Iterator[Result]:
    """What a generator yields or raises there. Unless it is kept warm, the child then ends."""
    if _IS_CHILD:
        yield from function(*arguments)
        return
    child, is_free = _free_child(), False
    try:
        for kind, value in child.replies((function, arguments)):
            is_free = kind != "item"
            if kind == "error":
                raise value
            if kind == "end":
                return
            yield value
    finally:
        if is_free and keep_child and len(_idle) < _MOST_IDLE:
            _idle.append(child)
        else:
            child.end()


def _only(function: Callable[..., Result], *arguments: object) -> Iterator[Result]:
    yield function(*arguments)


def _free_child() -> _Child:
    while True:
        try:
            child = _idle.pop()
        except IndexError:
            return _Child()
        if child.process.poll() is None:
            return child
        child.end()


def _send(writer: BinaryIO, value: object) -> None:
    pickle.dump(value, writer, protocol=5)
    writer.flush()


def _carry_out(order: tuple[Callable[..., Iterator[object]], tuple[object, ...]], writer: BinaryIO) -> None:
    function, arguments = order
    try:
        for item in function(*arguments):
            _send(writer, ("item", item))
        _send(writer, ("end", None))
    except Exception as error:
        _send(writer, ("error", error))


def _serve(parent: socket.socket) -> None:
    """Until the parent is gone."""
    reader, writer = parent.makefile("rb"), parent.makefile("wb")
    # The work makes a great many lists, and no cycles to speak of.
    gc.disable()
    keep_freed_memory()
    while True:
        _carry_out(pickle.load(reader), writer)
        gc.collect()
        gc.freeze()
        if not select.select([parent], [], [], _RESTING_SECONDS)[0]:
            return_freed_memory()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
