"""The child process that runs jobs, from the parent's side."""

import os
import selectors
import subprocess
import sys
from contextlib import suppress

from app.jobs.attempts import Attempt
from ml.base.threads import ONE_BLAS_THREAD


class JobProcess:
    """The child writes one byte whenever it is free, and exits when its standard input closes."""

    def __init__(self) -> None:
        # -P keeps a package named `app` in the working folder from hiding ours.
        command = [sys.executable, "-P", "-m", "app.worker"]
        pipe, environment = subprocess.PIPE, os.environ | ONE_BLAS_THREAD
        # Its own group keeps Ctrl-C away. Its own session would too, but Linux would then ignore its low priority.
        self._child = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, env=environment, process_group=0)
        self.pid = self._child.pid
        self.free = False

    @property
    def death(self) -> str | None:
        """How the process ended, if it has."""
        code = self._child.poll()
        if code is None:
            return None
        return f"its process was killed by signal {-code}" if code < 0 else f"its process exited with status {code}"

    def start(self, attempt: Attempt) -> None:
        assert self._child.stdin
        self.free = False
        with suppress(BrokenPipeError):
            self._child.stdin.write(f"{attempt.job_id} {attempt.number}\n".encode())

    def wait(self, seconds: float) -> None:
        """Wait until the process is free or dead."""
        assert self._child.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._child.stdout, selectors.EVENT_READ)
            if selector.select(seconds):
                self.free = bool(self._child.stdout.read(1))
                if not self.free:
                    self._child.wait()

    def send_kill(self) -> None:
        """From any thread. Whoever waits for the process then finds it dead."""
        self._child.kill()

    def kill(self) -> None:
        self.free = False
        with self._child:
            self._child.kill()
