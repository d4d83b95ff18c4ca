"""Models held in memory, so that prediction waits for no database."""

import threading
import time
from dataclasses import dataclass
from functools import cached_property

from app.db.database import Database
from app.registry.service import model_json_of, resolve
from ml.model import Model
from ml.table.json_batch import BatchDecoder

_MOST_REFS = 100_000


@dataclass
class Loaded:
    name: str
    version: int
    model: Model
    size: int
    last_used: float = 0.0

    @cached_property
    def decoder(self) -> BatchDecoder:
        return BatchDecoder(self.model.schema)


class ModelCache:
    """A version never changes and its number is never reused, so only what a ref points at can go stale."""

    def __init__(self, database: Database, capacity: int) -> None:
        self._database, self._capacity = database, capacity
        self._refs: dict[tuple[str, str], tuple[bytes, Loaded]] = {}
        self._versions: dict[tuple[str, int], Loaded] = {}
        self._loading = threading.Lock()

    def held(self, name: str, ref: str) -> Loaded | None:
        """The version, if that needs no database."""
        entry = self._refs.get((name, ref))
        if entry is None or entry[0] != self._database.stamp():
            return None
        entry[1].last_used = time.monotonic()
        return entry[1]

    def get(self, name: str, ref: str) -> Loaded:
        while (loaded := self.held(name, ref)) is None:
            # Read first: a change during the look-up then leaves the entry stale, never wrongly fresh.
            stamp = self._database.stamp()
            with self._database.read() as session:
                number = resolve(session, name, ref)
            if loaded := self._versions.get((name, number)) or self._load(name, number):
                if len(self._refs) >= _MOST_REFS:
                    self._refs = {}
                self._refs[name, ref] = stamp, loaded
                break
        return loaded

    def _load(self, name: str, number: int) -> Loaded | None:
        """None if the version was deleted in the meantime."""
        with self._loading:
            if loaded := self._versions.get((name, number)):
                return loaded
            with self._database.read() as session:
                text = model_json_of(session, name, number)
            if text is None:
                return None
            loaded = Loaded(name, number, Model.load(text), len(text), time.monotonic())
            self._make_room(loaded.size)
            self._versions[name, number] = loaded
            return loaded

    def _make_room(self, size: int) -> None:
        excess = size + sum(loaded.size for loaded in self._versions.values()) - self._capacity
        for loaded in sorted(self._versions.values(), key=lambda loaded: loaded.last_used) if excess > 0 else ():
            del self._versions[loaded.name, loaded.version]
            excess -= loaded.size
            if excess <= 0:
                break
        kept = self._versions
        self._refs = {ref: entry for ref, entry in list(self._refs.items()) if (ref[0], entry[1].version) in kept}
