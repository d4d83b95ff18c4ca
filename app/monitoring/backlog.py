"""Work that requests leave behind for a thread."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from app.base.logs import log_failure

Item = TypeVar("Item")

_PAUSE_SECONDS = 0.1
# What Python's objects add to the bytes that an item holds.
_ITEM_BYTES = 500


class Backlog(Generic[Item]):
    """Bounded by bytes. `work` is called ten times a second, takes the items that it has time for, and may raise."""

    def __init__(self, capacity: int, work: Callable[[Iterator[Item]], None]) -> None:
        self._room, self._work = capacity, work
        self._items = deque[tuple[Item, int]]()
        self._counting = threading.Lock()
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def has_room(self, size: int) -> bool:
        return size + _ITEM_BYTES <= self._room

    def offer(self, item: Item, size: int) -> bool:
        with self._counting:
            if not self.has_room(size):
                return False
            self._room -= size + _ITEM_BYTES
        self._items.append((item, size))
        return True

    def start(self) -> None:
        self._thread.start()

    def stop(self, seconds: float) -> None:
        self.stopping.set()
        self._thread.join(seconds)

    def _take(self) -> Iterator[Item]:
        for _ in range(len(self._items)):
            item, size = self._items.popleft()
            with self._counting:
                self._room += size + _ITEM_BYTES
            yield item

    def _run(self) -> None:
        last = False
        while not last:
            last = self.stopping.wait(_PAUSE_SECONDS)
            try:
                self._work(self._take())
            except Exception as error:
                log_failure("monitoring_failure", error)
