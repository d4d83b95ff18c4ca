"""A file's cells as they were written."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import IO, Any, Generic, NamedTuple, TypeVar

from ml.base.messages import Fault, InputError, Notice, advise, row_error
from ml.table.cells.columns import ColumnType
from ml.table.formats.options import FileOptions, ReadLimits

Piece = TypeVar("Piece")
# What a spreadsheet would number a row of the table, if that is known.
Numbering = Callable[[int], int | None]

# What is left in a column without a name when a file has been through two programs.
LITTER = " \t,;"
NAME_THE_ENCODING = advise("Save the file as UTF-8, or name its encoding with encoding=.", encoding=None)
PIECE_BYTES = 1 << 20
_CELLS_IN_A_BLOCK, _MOST_CELLS_IN_A_BLOCK = 500_000, 2_000_000
_ROWS_OF_A_WIDE_BLOCK = 2000


class Request(NamedTuple):
    """How to read a file. `types` are those that the caller or a model asks of its columns, by name."""

    options: FileOptions
    limits: ReadLimits
    types: Mapping[str, ColumnType] = {}


@dataclass
class Cells(Generic[Piece]):
    """A table in pieces: frames from a library's reader, and blocks after that. Its `names` may repeat.

    Columns are known by their positions. `categorical` are those that the format declares so, and `zones` the time
    zones that it names. `unreadable` says what a column holds instead of cells, and may grow as the pieces are read.
    `first_number` is what a spreadsheet would number the first row below the header.
    """

    names: list[str]
    pieces: Iterator[Piece]
    reading: dict[str, Any]
    notices: list[Notice] = field(default_factory=list)
    categorical: set[int] = field(default_factory=set)
    zones: dict[int, str] = field(default_factory=dict)
    unreadable: dict[int, str] = field(default_factory=dict)
    first_number: int | None = None


def unreadable_column(cells: Cells[Any], position: int) -> InputError:
    name, held = cells.names[position], cells.unreadable[position][:200]
    message = f"It holds {held}, which cannot be read. Flatten it into numbers, times or text, or leave it out."
    return row_error("malformed_file", [Fault(column=name, message=message)])


@contextmanager
def with_lines(number_of: Numbering) -> Iterator[None]:
    """Gives the faults that are raised their lines."""
    try:
        yield
    except InputError as error:
        for fault in error.faults:
            if "row" in fault and (line := number_of(fault["row"])):
                fault["line"] = line
        raise


def block_rows(width: int) -> int:
    """Few enough for the cache, unless a column's share would then be too small to pay for handling it."""
    width = max(width, 1)
    return max(_CELLS_IN_A_BLOCK // width, min(_ROWS_OF_A_WIDE_BLOCK, _MOST_CELLS_IN_A_BLOCK // width), 1)


def pieces_of(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    """From where it stands."""
    return iter(lambda: file.read(PIECE_BYTES), b"")


def overlapping_pieces(file: IO[bytes], overlap: int) -> Iterator[bytes]:
    """Each begins with the end of the one before, so that a search misses nothing that lies across two."""
    tail = b""
    for piece in pieces_of(file):
        yield tail + piece
        tail = piece[-overlap:]


def peek(file: IO[bytes], size: int = PIECE_BYTES) -> bytes:
    start = file.tell()
    head = file.read(size)
    file.seek(start)
    return head


def check_width(width: int, limits: ReadLimits) -> None:
    if width > limits.columns:
        raise InputError(
            "too_many_columns",
            f"The table has more than {limits.columns:,} columns. Send fewer, or raise MELONSERVE_MAX_COLUMNS.",
        )
