"""The job process. `app.jobs.process` is the other end of its pipes."""

import gc
import os
import queue
import signal
import sys
import threading
import time

from app.base.logs import configure_logs, log, log_failure
from app.base.settings import Settings
from app.db.opening import open_database
from app.jobs.attempts import Attempt
from app.worker.execute import execute
from ml.base.allocator import keep_freed_memory
from ml.base.memory import limit_memory, release_freed_memory
from ml.warmup import warm_the_rest, warm_training


def _listen(orders: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        orders.put(line)
    # The server is gone, and its successor will run the job again.
    os._exit(0)


def run_jobs() -> None:
    # The server decides what a stop means for the job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.excepthook = lambda kind, error, stack: log_failure("job_process_failure", error)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    settings = Settings()
    configure_logs(settings.log_level)
    keep_freed_memory()
    database = open_database(settings)
    started = time.monotonic()
    log("preparing_kernels", note="The first start compiles them, which takes up to half a minute.")
    warm_training()
    log("kernels_ready", seconds=round(time.monotonic() - started, 1))
    # A job that needs one of these waits for it, on the compiler's lock.
    threading.Thread(target=warm_the_rest, daemon=True).start()
    limit_memory(settings.job_memory_bytes)
    # Everything loaded so far stays, so collections need not walk it.
    gc.freeze()
    while True:
        os.write(sys.stdout.fileno(), b".")
        job_id, number = orders.get().split()
        execute(Attempt(database, job_id, int(number)))
        release_freed_memory()
