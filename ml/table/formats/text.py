"""Turning a file's bytes into UTF-8."""

import codecs
import io
import re
from itertools import islice
from typing import IO

import chardet

from ml.base.messages import InputError, Notice, advise, notice, quote
from ml.table.formats.raw import NAME_THE_ENCODING, PIECE_BYTES, Request, peek, pieces_of

FORMATS = "CSV, xlsx, xls, ods, Parquet, Arrow, JSON, JSON Lines, ARFF, Stata, SPSS or SAS"
# DOS programs end a text with this byte.
END_OF_TEXT = b"\x1a"
_SAMPLE_BYTES = 20_000
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


def find_encoding(file: IO[bytes], request: Request) -> tuple[str, list[Notice]]:
    if request.options.encoding:
        return request.options.encoding, []
    sample = _telling_sample(file)
    found = chardet.detect(sample, max_bytes=len(sample) or 1, include_encodings=request.limits.encodings)["encoding"]
    if found is None:
        raise InputError("unsupported_format", f"The file is no table in a format that is read here. Send {FORMATS}.")
    encoding = codecs.lookup(found).name
    if encoding.startswith("utf"):
        return encoding, []
    # ASCII is UTF-8 already, which spares the file a copy.
    return ("utf-8", []) if sample.isascii() else (encoding, [_guessed(encoding, sample)])


def _telling_sample(file: IO[bytes]) -> bytes:
    """The first letter that tells the encoding may be anywhere, unless there is none."""
    head = peek(file, _SAMPLE_BYTES)
    if b"\0" in head[:100]:
        return head
    telling = next((piece for piece in pieces_of(file) if not piece.isascii()), b"")
    # The rest of its line, so that it does not end in the middle of a letter.
    sample = telling + file.readline(PIECE_BYTES) if telling else head
    file.seek(0)
    return sample.removesuffix(END_OF_TEXT)


def _guessed(encoding: str, sample: bytes) -> Notice:
    """Bytes alone do not tell the old encodings apart, but a person sees at once whether the text is right."""
    text = sample.decode(encoding, "replace")
    words = (word for word in re.finditer(r"[^,;\t|\"\r\n]+", text) if _NOT_ASCII.search(word[0]))
    distinct = list(dict.fromkeys(word[0].strip() for word in islice(words, 100)))
    examples = ", ".join(map(quote, distinct[:4]))
    message = f"The file is not UTF-8, and was read as {encoding}, which gives {examples}."
    advice = advise("If that is garbled, save it as UTF-8, or name its encoding with encoding=.", encoding=None)
    return notice("encoding_guessed", message, advice=advice)


def needs_rewriting(file: IO[bytes], encoding: str) -> bool:
    """The parsers check UTF-8 themselves, which spares a large file a copy."""
    return encoding not in ("utf-8", "utf-8-sig") or _has_old_line_ends(peek(file).decode(errors="ignore"))


def rewrite(target: IO[bytes], file: IO[bytes], encoding: str) -> None:
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 1
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    translates, is_last = None, False
    while not is_last:
        piece = file.read(PIECE_BYTES)
        is_last = not piece
        try:
            text = decoder.decode(piece, is_last)
            if translates is None:
                translates = _has_old_line_ends(text)
            target.write((newlines.decode(text, is_last) if translates else text).encode())
        except UnicodeError as error:
            line = lines + piece.count(b"\n", 0, getattr(error, "start", 0))
            detail = f"Line {line} is not valid {encoding}."
            raise InputError("wrong_encoding", detail, advice=NAME_THE_ENCODING) from None
        lines += piece.count(b"\n")


def _has_old_line_ends(head: str) -> bool:
    """A return alone, as on an old Mac."""
    lines = head.rstrip()
    return "\r" in lines and "\n" not in lines
