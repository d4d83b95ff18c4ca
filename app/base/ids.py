"""Ids that follow from what they name, so that repeating a request finds what it made."""

import hashlib

import orjson


def derived_id(prefix: str, *parts: object) -> str:
    return f"{prefix}_{hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]}"
