"""The formats of answers, and which one a caller accepts."""

import json
import re
from functools import lru_cache
from typing import Any

from app.base.errors import ServiceError
from ml.base.messages import Notice

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}
# Proxies refuse answers with long headers.
_HEADER_LENGTH = 3000
_KIND_OF = {media: kind for kind, media in MEDIA_TYPES.items()}


def content_type(kind: str) -> str:
    return MEDIA_TYPES[kind] + ("; charset=utf-8" if kind == "csv" else "")


def file_contents(*kinds: str) -> dict[str, Any]:
    """For OpenAPI."""
    return {
        MEDIA_TYPES[kind]: {"schema": {"type": "string"} | ({} if kind == "csv" else {"format": "binary"})}
        for kind in kinds
    }


@lru_cache(maxsize=256)
def accepted(accept: str, offered: tuple[str, ...]) -> str:
    """The offered format that an Accept header likes best. The first is the default."""
    liking: dict[str, float] = {}
    for item in accept.lower().replace(" ", "").split(","):
        media, _, quality = item.partition(";q=")
        media = media.partition(";")[0]
        kind = offered[0] if media in ("", "*/*", "application/*") else _KIND_OF.get(media, "")
        if kind in offered:
            # What is named outranks a wildcard.
            stated = float(quality) if re.fullmatch(r"[01](\.\d*)?", quality, re.ASCII) else 1.0
            liking[kind] = max(liking.get(kind, 0.0), stated * (1.0 if media in _KIND_OF else 0.999))
    if not any(liking.values()):
        detail = (
            f"The answer cannot be given in that format. Accept {' or '.join(MEDIA_TYPES[kind] for kind in offered)}."
        )
        raise ServiceError(406, "not_acceptable", detail)
    return max(liking, key=liking.__getitem__)


def warning_headers(warnings: list[Notice]) -> list[tuple[bytes, bytes]]:
    """For an answer that has no place for warnings."""
    kept = warnings[:20]
    while len(text := json.dumps(kept)) > _HEADER_LENGTH:
        kept = kept[:-1] or [Notice(code=kept[0]["code"], message="Ask /v1 for JSON to see the details.")]
    return [(b"melonserve-warnings", text.encode())] if kept else []
