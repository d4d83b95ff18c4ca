"""Starting the server."""

import signal
import socket
import sys
import threading

import uvicorn

from app.auth.service import Keys, key_file
from app.db.database import Database
from app.db.migrations import migrate
from app.demo.service import run_demo
from app.errors import StartError
from app.logs import log
from app.settings import Settings

_GRACE_SECONDS = 8


def serve(settings: Settings) -> None:
    # Uvicorn raises the signal again once it has stopped; this makes that a clean exit.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    _check_address(settings)
    database = Database(settings)
    migrate(database)
    Keys(settings)
    key = (
        "not needed" if settings.auth == "off" else "MELONSERVE_ADMIN_KEY" if settings.admin_key else key_file(settings)
    )
    log("starting", database=database.path, admin_key_in=key)
    if settings.demo:
        threading.Thread(target=run_demo, args=(database, settings), daemon=True).start()
    uvicorn.run(
        "app.server.application:create_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=60,
    )


def _check_address(settings: Settings) -> None:
    """Uvicorn binds only after the job runner has started, and words the failure for developers."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        detail = f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        raise StartError(detail) from None
