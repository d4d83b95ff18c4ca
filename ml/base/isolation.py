"""Calling a function in a child process, for work that would hold the GIL for long or could end the process.

Arguments and results are pickled, between two processes of this program only. Large arrays and bytes then go straight
from memory to the socket, without the GIL. Of a large file, the child gets only the descriptor.
"""

import gc
import io
import os
import pickle
import resource
import select
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, Literal, TypeVar

from ml.base.allocator import keep_freed_memory, return_freed_memory

Result = TypeVar("Result")
_Reply = tuple[Literal["item", "end", "error"], Any]
# The function, its arguments, and the places of those that are the positions of files.
_Order = tuple[Callable[..., Iterator[object]], list[Any], list[int]]

_SILENT_SECONDS = 600
_MOST_IDLE = 2
_RESTING_SECONDS = 2
_COPIED_FILE_BYTES = 1 << 20
_MOST_FILES = 4
_IS_CHILD = getattr(sys.modules["__main__"], "__file__", None) == __file__


class ChildLostError(MemoryError):
    """The child ended, or went silent, in the middle of its work."""


class _Child:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # -P keeps a package named `ml` in the working folder from hiding ours.
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            # Its libraries' last words could quote a cell, so they are not logged.
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                command, stdin=quiet, stdout=quiet, stderr=quiet, pass_fds=[theirs.fileno()], process_group=0
            )
        ours.settimeout(_SILENT_SECONDS)
        self._socket, self._reader, self._writer = ours, ours.makefile("rb"), ours.makefile("wb")

    def replies(self, function: object, arguments: tuple[object, ...]) -> Iterator[_Reply]:
        sent = list(map(_copied_if_small, arguments))
        files = {place: argument for place, argument in enumerate(sent) if _is_on_disk(argument)}
        for place, file in files.items():
            sent[place] = file.tell()
            file.flush()
        descriptors = [file.fileno() for file in files.values()]
        try:
            socket.send_fds(self._socket, [b"\0"], descriptors)
            _send(self._writer, (function, sent, list(files)))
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
        self._socket.close()


def _is_on_disk(argument: object) -> bool:
    return isinstance(argument, io.IOBase) and not isinstance(argument, io.BytesIO)


def _copied_if_small(argument: Any) -> Any:
    if not _is_on_disk(argument):
        return argument
    position, size = argument.tell(), argument.seek(0, os.SEEK_END)
    if size <= _COPIED_FILE_BYTES:
        argument.seek(0)
        argument = io.BytesIO(argument.read())
    argument.seek(position)
    return argument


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
        for kind, value in child.replies(function, arguments):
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


@contextmanager
def memory_bounded(size: int) -> Iterator[None]:
    """For a child. Beyond this much in all, allocating fails where the system heeds the limit, as Linux does."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (size if soft == resource.RLIM_INFINITY else min(size, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _carry_out(order: _Order, descriptors: list[int], writer: BinaryIO) -> None:
    function, arguments, places_of_files = order
    try:
        with ExitStack() as files:
            for place, descriptor in zip(places_of_files, descriptors, strict=True):
                position, arguments[place] = arguments[place], files.enter_context(os.fdopen(descriptor, "rb"))
                arguments[place].seek(position)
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
        descriptors = socket.recv_fds(parent, 1, _MOST_FILES)[1]
        _carry_out(pickle.load(reader), descriptors, writer)
        gc.collect()
        gc.freeze()
        if not select.select([parent], [], [], _RESTING_SECONDS)[0]:
            return_freed_memory()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
