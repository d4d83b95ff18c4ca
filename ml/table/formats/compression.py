"""Unzipping, within a limit."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from ml.base.messages import InputError, quote, quote_some
from ml.table.formats.raw import pieces_of

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"

# The least that a cell takes in a CSV file, so that the limit means the same for every format.
_CELL_BYTES = 2
_MOST_MEMBERS = 20_000
_MEMBER_MARK = b"PK\x01\x02"
_ENCRYPTED = 1
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


def gunzip(data: bytes, limit: int) -> bytes:
    result = io.BytesIO()
    gunzip_into(result, io.BytesIO(data), limit)
    return result.getvalue()


def gunzip_into(target: IO[bytes], file: IO[bytes], limit: int) -> None:
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            _copy(stream, target, limit)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise damaged("gzip") from None


def inflate(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        result = stream.decompress(data, limit + 1)
    except zlib.error:
        raise damaged("deflate") from None
    check_unzipped(len(result), limit)
    if not stream.eof:
        raise damaged("deflate")
    return result


@contextmanager
def opened_zip(file: IO[bytes], limit: int) -> Iterator[zipfile.ZipFile]:
    """One whose members can all be unzipped a piece at a time, and are within the limit together."""
    file.seek(0)
    # Counted first, since the list of members takes many times its own size in memory.
    if sum(piece.count(_MEMBER_MARK) for piece in pieces_of(file)) > _MOST_MEMBERS:
        raise InputError("unsupported_format", f"The zip holds over {_MOST_MEMBERS:,} files. Send the table alone.")
    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                _require_plain(member)
            check_unzipped(sum(member.file_size for member in archive.infolist()), limit)
            yield archive
    except _ZIP_FAULTS:
        raise damaged("zip") from None


def _require_plain(member: zipfile.ZipInfo) -> None:
    name = quote(member.filename)
    if member.header_offset < 0:
        raise damaged("zip")
    if member.flag_bits & _ENCRYPTED:
        raise InputError("unsupported_format", f"In the zip, {name} has a password. Send it without one.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        detail = f"In the zip, {name} is not compressed with deflate, the usual method. Send it unzipped or gzipped."
        raise InputError("unsupported_format", detail)


def only_table(archive: zipfile.ZipFile, beside: str) -> zipfile.ZipInfo:
    """Its one file, apart from what systems add, and from any whose name ends in `beside`."""
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist() if member.filename[-1:] != "/"}
    hidden = {member for member, path in paths.items() if path.name.startswith(".") or "__MACOSX" in path.parts}
    files = [member for member, path in paths.items() if member not in hidden and path.suffix.lower() != beside]
    if len(files) != 1:
        held = f"holds {quote_some([member.filename for member in files])}" if files else "holds no table"
        raise InputError("unsupported_format", f"The zip {held}. Send one table, alone.")
    return files[0]


def unzip_into(target: IO[bytes], archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> None:
    with archive.open(member) as stream:
        _copy(stream, target, limit)


def _copy(stream: IO[bytes] | io.BufferedIOBase, target: IO[bytes], limit: int) -> None:
    for piece in pieces_of(stream):
        target.write(piece)
        check_unzipped(target.tell(), limit)


def check_cells(cells: int, limit: int) -> None:
    check_unzipped(cells * _CELL_BYTES, limit)


def check_unzipped(size: int, limit: int) -> None:
    if size > limit:
        detail = (
            f"Unzipped, the table is over the limit of {limit:,} bytes. Send less at once, or raise the server's limit."
        )
        raise InputError("body_too_large", detail)


def damaged(kind: str) -> InputError:
    return InputError("malformed_file", f"The {kind} file is cut off or damaged. Save it again, and send all of it.")
