"""Stopping a job whose estimates were too low before the kernel does, which may kill the whole container with it."""

import threading

from app.base.errors import Problem, problem
from app.jobs.process import JobProcess
from ml.base.machine import MACHINE
from ml.base.memory import in_mib, room_of

# Faster than a job takes memory, in bytes a second. The less is left, the sooner comes the next look.
_FASTEST_GROWTH = 8 << 30
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.5
# A job that has taken less than this is not the cause of a shortage.
_BLAMELESS = 16 << 20


class MemoryGuard:
    """Watches from a thread of its own, which never waits for the database. `verdict` says why it killed the job."""

    def __init__(self, process: JobProcess, limit: int | None) -> None:
        self._process, self._limit = process, limit
        self._held_before = MACHINE.memory_of(process.pid)
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="memory-guard", daemon=True)
        self.verdict: Problem | None = None

    def __enter__(self) -> "MemoryGuard":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        pid = self._process.pid
        while True:
            room = room_of(pid, self._limit)
            if room.size < 0 and (held := MACHINE.memory_of(pid)) - self._held_before > _BLAMELESS:
                detail = (
                    f"The job was stopped at {in_mib(held)} of memory, since {room.bound} no more. "
                    f"Use fewer rows, columns or classes or a simpler model, or {room.remedy}."
                )
                self.verdict = problem(422, "out_of_memory", detail)
                self._process.send_kill()
                return
            if self._over.wait(min(max(room.size / _FASTEST_GROWTH, _SHORTEST_PAUSE), _LONGEST_PAUSE)):
                return
