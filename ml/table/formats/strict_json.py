"""JSON from requests: no NaN, no infinity, no broken Unicode, no deep nesting, and on request no repeated names."""

import codecs
import json
import re
from typing import Any

import orjson

from ml.base.counting import count_byte
from ml.base.messages import InputError, quote

_TEXT_OR_NAN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN', re.DOTALL)
_END_OF_NAME = re.compile(rb'"\s*:')


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise InputError(
            "malformed_json",
            f"The body is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Send UTF-8 JSON with finite numbers, and null for a missing value.",
        ) from None


def parse_json_with_nan(body: bytes) -> Any:
    """For the protocols whose Python clients write a missing number as NaN."""
    try:
        return parse_json(body)
    except InputError:
        if b"NaN" not in body:
            raise
    return parse_json(_TEXT_OR_NAN.sub(lambda found: b"null" if found[0] == b"NaN" else found[0], body))


def refuse_repeated_names(body: bytes, names_kept: int) -> None:
    """The fast parser keeps only the last of a repeated name. Counting shows when a slow second look is needed."""
    if count_byte(body, b":") > names_kept and _END_OF_NAME.subn(b"", body)[1] > names_kept:
        try:
            json.loads(body, object_pairs_hook=unique_keys, parse_int=str, parse_float=str)
        except RecursionError:
            raise InputError("malformed_json", "The JSON is nested too deeply. Send flat rows.") from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise repeated_column(name)
            seen.add(name)
    return result


def repeated_column(name: str) -> InputError:
    return InputError("duplicate_column", f"The name {quote(name)} is given twice. Send each column once.")
