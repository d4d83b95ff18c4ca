"""Starting the server."""

import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from app.auth.admin_key import provide_admin_key
from app.auth.service import Keys
from app.base.errors import StartError
from app.base.logs import log
from app.base.settings import Settings
from app.db.backups import in_use
from app.db.migrations import migrate
from app.db.opening import open_database
from app.demo.service import run_demo

_GRACE_SECONDS = 8
_DRAIN_SECONDS = 5


def serve(settings: Settings) -> None:
    # Uvicorn raises the signal again once it has stopped; this makes that a clean exit.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    _check_address(settings)
    database = open_database(settings)
    with in_use(database), _shared_metrics(settings.workers):
        migrate(database)
        Keys(database, settings)
        key_place: object = "not needed" if settings.auth == "off" else "MELONSERVE_ADMIN_KEY"
        if settings.auth == "on" and settings.admin_key is None:
            provide_admin_key(database, settings.key_file)
            key_place = settings.key_file
        log("starting", database=database.name, admin_key_in=key_place)
        if settings.demo:
            threading.Thread(target=run_demo, args=(database, settings), daemon=True).start()
        _listen(settings)


@contextmanager
def _shared_metrics(workers: int) -> Iterator[None]:
    """Several workers count in mapped files. Those are kept in memory, since on a full disk writing one is fatal."""
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)
    if workers == 1:
        yield
        return
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="melonserve-metrics-", dir=memory) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def _listen(settings: Settings) -> None:
    uvicorn.run(
        "app.server.application:create_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http="app.server.connection:Connection",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_lame_duck=_drain_seconds(settings),
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=60,
    )


def _drain_seconds(settings: Settings) -> int:
    """How long a balancer gets to see readiness fail. One on another machine cannot reach a loopback address."""
    if settings.drain_seconds is not None:
        return settings.drain_seconds
    return 0 if settings.on_loopback else _DRAIN_SECONDS


def _check_address(settings: Settings) -> None:
    """Uvicorn binds only after the job runner has started, and words the failure for developers."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        detail = f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        raise StartError(detail) from None
