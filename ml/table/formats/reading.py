"""The one reader of files: it tells the format by the content."""

import codecs
import re

import chardet

from ml.base.messages import InputError
from ml.table.cells.levels import tidy
from ml.table.formats.arff import ARFF_START, read_arff
from ml.table.formats.columnar import ARROW_FILE, ARROW_STREAM, PARQUET
from ml.table.formats.compression import GZIP, gunzip
from ml.table.formats.delimited import read_delimited
from ml.table.formats.isolated import read_isolated
from ml.table.formats.json_rows import read_json
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import LITTER, NAME_THE_ENCODING, Cells
from ml.table.formats.totals import without_totals

_JSON_START = re.compile(rb'\s*+(//[^\n]*+\s*+)*+(\{\s*["}]|\[\s*([\[{\]"\d]|$))')
_CODE_FENCE = re.compile(rb"\s*+```\w*\r?\n(.*\n)```\s*$", re.DOTALL)
_ASCII_SAMPLE = 20_000
_INLINE_JSON = 1 << 20
_UNSUPPORTED = "Send CSV, xlsx, Parquet, Arrow, JSON, JSON Lines or ARFF."


def read_cells(data: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    zipped = data.startswith(GZIP)
    if zipped:
        data = gunzip(data, limits.unzipped_bytes)
    if data.startswith((PARQUET + b"\x15", ARROW_FILE + b"\0", ARROW_STREAM)) or (
        data.startswith(PARQUET) and data.endswith(PARQUET)
    ):
        cells = read_isolated("Parquet" if data.startswith(PARQUET) else "Arrow", data, options, limits)
    elif data.startswith(b"PK\x03\x04"):
        cells = read_isolated("xlsx", data, options, limits)
    else:
        # DOS programs end a text with this byte.
        cells = _read_text(
            data.removesuffix(b"\x1a") if options.encoding is None and b"\0" not in data[:100] else data,
            options,
            limits,
        )
    cells.names = [tidy(name) if name.strip(LITTER) else "" for name in cells.names]
    cells.reading["gzip"] = zipped
    if options.totals or cells.reading["format"] in ("csv", "xlsx"):
        cells.frames = without_totals(cells.frames, cells.names, options.totals, cells.notices)
    return cells


def _read_text(data: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    # The first letter that tells the encoding may be anywhere, unless there is none.
    length = _ASCII_SAMPLE if data.isascii() else len(data)
    found = options.encoding or chardet.detect(data, max_bytes=length, include_encodings=limits.encodings)["encoding"]
    if found is None:
        raise InputError("unsupported_format", f"The file is no table in a format that is read here. {_UNSUPPORTED}")
    encoding = codecs.lookup(found).name
    try:
        # The parsers check UTF-8 themselves, which spares a large file two copies.
        text = (data if encoding == "utf-8" else data.decode(encoding).encode()).removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError("wrong_encoding", f"Line {line} is not valid {encoding}.", advice=NAME_THE_ENCODING) from None
    if fenced := _CODE_FENCE.match(text):
        text = fenced[1]
    if _JSON_START.match(text):
        # Python's parser keeps the GIL throughout, which would stall predictions.
        cells = (
            read_json(text, options, limits)
            if len(text) < _INLINE_JSON
            else read_isolated("JSON", text, options, limits)
        )
    else:
        cells = read_arff(text, limits) if ARFF_START.match(text) else read_delimited(text, options, limits)
    cells.reading["encoding"] = encoding
    return cells
