"""Starts the job process."""

import gc
import os
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    # Imports leave no garbage, so collecting during them only slows the start.
    gc.disable()
    from app.worker.loop import run_jobs

    gc.freeze()
    gc.enable()
    # Before any thread starts, since each has its own priority: prediction comes first.
    os.nice(10)
    # If Linux must kill for memory, it takes this process first.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    run_jobs()
