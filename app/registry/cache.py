"""Models held in memory, so that prediction waits for no database."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from app.base.errors import ServiceError
from app.db.database import Database
from app.db.tables import AliasRow, ModelRow
from app.registry.aliases import PRODUCTION, Pointer
from app.registry.census import Census
from app.registry.loading import Loaded, load
from app.registry.service import follow, version_numbers
from ml.base.messages import InputError

_MOST_REFS = 20_000


class Route(NamedTuple):
    """Who answers for a ref, and what else happens to its requests."""

    stamp: bytes
    generation: int
    main: Loaded
    canary: Loaded | None
    pointer: Pointer
    log_sample: float
    id_column: str | None
    called_by_position: bool


def _route(stamp: bytes, model: ModelRow, pointer: Pointer, main: Loaded, canary: Loaded | None) -> Route:
    id_column = model.log_id_column if model.log_sample else None
    return Route(stamp, model.generation, main, canary, pointer, model.log_sample, id_column, model.called_by_position)


class ModelCache:
    """A version never changes and its number is never reused, so only what a ref points at can go stale."""

    def __init__(self, database: Database, capacity: int) -> None:
        self._database, self._capacity = database, capacity
        self._routes: dict[tuple[str, str], Route] = {}
        self._versions: dict[tuple[str, int], Loaded] = {}
        self._loading = WeakValueDictionary[tuple[str, int], threading.Lock]()
        self._changing = threading.Lock()
        self._refreshed = b""

    def held(self, name: str, ref: str) -> Route | None:
        """The route, if that needs no database."""
        route = self._routes.get((name, ref))
        if route is None or (route.stamp != self._database.stamp() and not self._database.is_unreachable()):
            return None
        route.main.last_used = time.monotonic()
        if route.canary:
            route.canary.last_used = route.main.last_used
        return route

    def route(self, name: str, ref: str) -> Route:
        try:
            while (route := self.held(name, ref) or self._look_up(name, ref)) is None:
                pass
        except OperationalError:
            # `refresh` has kept it right until a moment before the database went away.
            if not self._database.shared or (route := self._routes.get((name, ref))) is None:
                raise
        return route

    def refresh(self) -> None:
        """Bring every route up to date before it is asked for, with few queries however many there are."""
        stamp = self._database.stamp()
        if stamp == self._refreshed:
            return
        routes = list(self._routes.items())
        with self._database.read() as session:
            generations = dict(session.execute(select(ModelRow.name, ModelRow.generation)).all())
            serving = session.scalars(select(AliasRow.model).filter_by(name=PRODUCTION)).all()
            changed = {name for (name, _), route in routes if route.generation != generations[name]}
            models = {name: session.get_one(ModelRow, name) for name in changed}
            numbers = {name: set(version_numbers(session, name)) for name in changed}
        for (name, ref), route in routes:
            if name not in changed:
                self._routes[name, ref] = route._replace(stamp=stamp)
            elif ref.isdigit() and int(ref) in numbers[name]:
                self._routes[name, ref] = _route(stamp, models[name], route.pointer, route.main, None)
            else:
                self._prefetch(name, ref)
        self._forget_evicted()
        if self._database.shared:
            self._hold_in_advance(serving)
        self._refreshed = stamp

    def _hold_in_advance(self, names: Iterable[str]) -> None:
        """A replica should hold what it may be asked for while the database is away."""
        for name in names:
            if (name, PRODUCTION) not in self._routes and self._size() < self._capacity / 2:
                self._prefetch(name, PRODUCTION)

    def _prefetch(self, name: str, ref: str) -> None:
        route = None
        # The request that needs it gets the error.
        with suppress(ServiceError, InputError, ValueError, LookupError, TypeError, MemoryError):
            route = self._look_up(name, ref)
        if route is None:
            self._routes.pop((name, ref), None)

    def _size(self) -> int:
        return sum(loaded.size for loaded in list(self._versions.values()))

    def get(self, name: str, ref: str | int) -> Loaded:
        return self.route(name, str(ref)).main

    def find(self, name: str, number: int) -> Loaded | None:
        """None for a version that has been deleted since it was listed."""
        with suppress(ServiceError):
            return self.get(name, number)
        return None

    def _look_up(self, name: str, ref: str) -> Route | None:
        """None if a version was deleted in the meantime."""
        # Read first: a change during the look-up then leaves the route stale, never wrongly fresh.
        stamp = self._database.stamp()
        with self._database.read() as session:
            pointer, model = follow(session, name, ref), session.get_one(ModelRow, name)
        numbers = [pointer.version, *filter(None, [pointer.canary_version])]
        main, *canary = [self._versions.get((name, number)) or self._load(name, number, numbers) for number in numbers]
        if main is None or None in canary:
            return None
        if len(self._routes) >= _MOST_REFS:
            self._routes = {}
        route = _route(stamp, model, pointer, main, canary[0] if canary else None)
        self._routes[name, ref] = route
        return route

    def _load(self, name: str, number: int, spared: list[int]) -> Loaded | None:
        with self._changing:
            loading = self._loading.setdefault((name, number), threading.Lock())
        # Each version has its own lock, so that a small one never waits for a large one.
        with loading:
            if loaded := self._versions.get((name, number)):
                return loaded
            if loaded := load(self._database, name, number):
                with self._changing:
                    self._make_room(loaded.size, {(name, other) for other in spared})
                    self._versions[name, number] = loaded
            return loaded

    def forget_deleted(self, census: Census) -> None:
        with self._changing:
            self._versions = {key: loaded for key, loaded in self._versions.items() if not census.is_deleted(*key)}
            self._forget_evicted()

    def _make_room(self, size: int, spared: set[tuple[str, int]]) -> None:
        excess = size + self._size() - self._capacity
        if excess <= 0:
            return
        for key in sorted(self._versions.keys() - spared, key=lambda key: self._versions[key].last_used):
            excess -= self._versions.pop(key).size
            if excess <= 0:
                break
        self._forget_evicted()

    def _forget_evicted(self) -> None:
        kept = {None, *list(self._versions.values())}
        self._routes = {ref: route for ref, route in list(self._routes.items()) if {route.main, route.canary} <= kept}
