"""The server's remedies, worded as this client's keyword arguments."""

from collections.abc import Sequence
from typing import get_origin, get_type_hints

from melonserve_client.shapes import Notice, ReadOptions, Remedy

_READ_OPTIONS = get_type_hints(ReadOptions)
_KEYWORDS = {"validation_dataset": "validation"}
# What these report is settled by another method than the one that was called.
_SETTLED_BY = {"not_promoted": "promote", "nothing_to_roll_back": "promote"}


def worded(warning: Notice) -> str:
    """A warning's message, with its remedies as keyword arguments."""
    return with_remedies(warning["code"], warning.get("cause", warning["message"]), warning.get("remedies", ()))


def with_remedies(code: str, cause: str, remedies: Sequence[Remedy]) -> str:
    if not remedies:
        return cause
    return f"{cause} To change that, use {' or '.join(_as_python(code, remedy) for remedy in remedies)}."


def _as_python(code: str, remedy: Remedy) -> str:
    option, value = remedy["option"], "..." if remedy["value"] is None else repr(remedy["value"])
    if option in _READ_OPTIONS:
        takes_list = get_origin(_READ_OPTIONS[option]) is list
        option, value = f"read.{option}", f"[{value}]" if takes_list else value
    keyword, *keys = option.split(".")
    if keyword == "logging" and keys:
        return f"set_logging({keys[0]}={value})"
    for key in reversed(keys):
        value = f"{{{key!r}: {value}}}"
    argument = f"{_KEYWORDS.get(keyword, keyword)}={value}"
    return f"{_SETTLED_BY[code]}({argument})" if code in _SETTLED_BY else argument
