"""Reading Weka's ARFF."""

import io
import re
from collections.abc import Iterator

import polars as pl

from ml.base.messages import InputError
from ml.table.formats.options import ReadLimits
from ml.table.formats.raw import Cells, check_width, text_schema

ARFF_START = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|[,\t])\s*+({_QUOTED}|[^,\t%]*+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_CELLS_AT_ONCE = 500_000

Lines = Iterator[tuple[int, str]]


def read_arff(text: bytes, limits: ReadLimits) -> Cells:
    numbered = enumerate((line.decode(errors="replace").strip() for line in io.BytesIO(text)), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, nominal = list[str](), set[int]()
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return Cells(names, _frames(lines, len(names)), {"format": "arff"}, categorical=nominal)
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


def _frames(lines: Lines, width: int) -> Iterator[pl.DataFrame]:
    rows = []
    for number, line in lines:
        if line.startswith("{"):
            raise InputError("unsupported_format", f"Line {number} is sparse ARFF. Save the table dense, or as CSV.")
        rows.append([_unquoted(value) for value in _VALUE.findall(line)])
        if len(rows[-1]) != width:
            detail = (
                f"Line {number} has {len(rows[-1])} values for {width} attributes. Mend it, or send the whole file."
            )
            raise InputError("malformed_file", detail)
        if len(rows) * width >= _CELLS_AT_ONCE:
            yield pl.DataFrame(rows, text_schema(width), orient="row")
            rows = []
    yield pl.DataFrame(rows, text_schema(width), orient="row")


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
