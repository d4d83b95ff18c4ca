"""Reading Weka's ARFF."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from ml.base.messages import InputError
from ml.table.cells.blocks import Block, block_of_texts
from ml.table.formats.options import ReadLimits
from ml.table.formats.raw import NAME_THE_ENCODING, Cells, block_rows, check_width

ARFF_START = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
# It is passed over with the value before it, so that its commas start no further values.
_COMMENT = r"\s*+(?<=\s)%.*"
_VALUE = re.compile(rf"(?:^|[,\t])\s*+({_QUOTED}|[^,\t%]*+)(?:{_COMMENT})?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_LARGEST_BLOCK = 16 << 20

Lines = Iterator[tuple[int, str]]


def read_arff(file: IO[bytes], limits: ReadLimits) -> Cells[Block]:
    lines = _lines(file)
    names, nominal = list[str](), set[int]()
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return Cells(names, _blocks(lines, len(names)), {"format": "arff"}, categorical=nominal)
        if attribute := _ATTRIBUTE.match(line):
            if attribute[2].startswith("{"):
                nominal.add(len(names))
            names.append(_unquoted(attribute[1]))
            check_width(len(names), limits)
        elif not line.lower().startswith("@relation"):
            raise InputError(
                "malformed_file", f"Line {number} is no @attribute that can be read. Save the table as CSV."
            )
    raise InputError("malformed_file", "The ARFF file has no @data. Send all of it.")


def _lines(file: IO[bytes]) -> Lines:
    """Those that are neither blank nor comments, with their numbers."""
    for number, written in enumerate(file, 1):
        if (line := written.strip(b" \t\r\n\x1a")) and not line.startswith(b"%"):
            try:
                yield number, line.decode()
            except UnicodeDecodeError:
                raise InputError(
                    "wrong_encoding", f"Line {number} is not valid UTF-8.", advice=NAME_THE_ENCODING
                ) from None


def _blocks(lines: Lines, width: int) -> Iterator[Block]:
    cells, size = list[str](), 0
    for number, line in lines:
        if line.startswith("{"):
            raise InputError("unsupported_format", f"Line {number} is sparse ARFF. Save the table dense, or as CSV.")
        row = [_unquoted(value) for value in _VALUE.findall(line)]
        if len(row) != width:
            detail = f"Line {number} has {len(row)} values for {width} attributes. Mend it, or send the whole file."
            raise InputError("malformed_file", detail)
        cells += row
        size += len(line)
        if len(cells) == width * block_rows(width) or size > _LARGEST_BLOCK:
            yield block_of_texts(pl.Series(cells), width)
            cells, size = [], 0
    if cells:
        yield block_of_texts(pl.Series(cells), width)


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
