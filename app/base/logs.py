"""Logs, one JSON object a line. They hold no keys, no bodies, no query strings and no exception messages."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

_logger = logging.getLogger("melonserve")
request_id = ContextVar[bytes]("request_id", default=b"")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            "pid": record.process,
            **getattr(record, "facts", {}),
        }
        if request := request_id.get():
            line["request_id"] = request.decode()
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a row, so only its type and place are kept.
            line["exception"] = type(error).__name__
            line["stack"] = [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
        return orjson.dumps(line, default=str).decode()


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("melonserve", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())


def log(event: str, level: int = logging.INFO, **facts: object) -> None:
    _logger.log(level, event, extra={"facts": facts})


def log_failure(event: str, error: BaseException) -> None:
    _logger.error(event, exc_info=error)
