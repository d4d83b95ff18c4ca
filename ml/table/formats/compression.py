"""Unzipping, within a limit."""

import gzip
import io
import zlib

from ml.base.messages import InputError

GZIP = b"\x1f\x8b"


def gunzip(data: bytes, limit: int) -> bytes:
    result = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while piece := file.read(1 << 20):
                result.write(piece)
                check_unzipped(result.tell(), limit)
    except (EOFError, OSError, zlib.error):
        raise damaged("gzip") from None
    return result.getvalue()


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


def check_unzipped(size: int, limit: int) -> None:
    if size > limit:
        detail = (
            f"Unzipped, the table is over the limit of {limit:,} bytes. Send less at once, or raise the server's limit."
        )
        raise InputError("body_too_large", detail)


def damaged(kind: str) -> InputError:
    return InputError("malformed_file", f"The {kind} file is cut off or damaged. Save it again, and send all of it.")
