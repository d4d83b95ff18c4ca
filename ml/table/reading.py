"""The one reader of files: it tells the format by the content."""

import codecs
import re

import chardet

from ml.messages import InputError
from ml.table.cells import Cells
from ml.table.delimited import read_delimited
from ml.table.json_rows import read_json
from ml.table.options import ReadLimits, ReadOptions
from ml.table.schema import tidy

_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[{\]"\d]|$))')


def read_cells(data: bytes, options: ReadOptions, limits: ReadLimits) -> Cells:
    encoding, text = _to_utf8(data, options.encoding, limits)
    cells = read_json(text, limits) if _JSON_START.match(text) else read_delimited(text, options, limits)
    cells.names = [tidy(name) for name in cells.names]
    cells.reading["encoding"] = encoding
    return cells


def _to_utf8(data: bytes, encoding: str | None, limits: ReadLimits) -> tuple[str, bytes]:
    encoding = (
        encoding or chardet.detect(data, max_bytes=len(data) or 1, include_encodings=limits.encodings)["encoding"]
    )
    if encoding is None:
        raise InputError("unsupported_format", "The file is not text. Send CSV or JSON.")
    try:
        return codecs.lookup(encoding).name, data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        detail = f"Line {line} is not valid {encoding}. Save the file as UTF-8, or name its encoding with encoding=."
        raise InputError("wrong_encoding", detail) from None
