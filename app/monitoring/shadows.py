"""Gives shadows the requests that have been answered, and counts how well they agree."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy.exc import OperationalError

from app.base.errors import ServiceError
from app.db.database import Database
from app.db.tables import ShadowRow
from app.monitoring.backlog import Backlog
from app.monitoring.labelled import places_among
from app.monitoring.metrics import Meters
from app.registry.cache import ModelCache
from app.registry.loading import Loaded
from app.registry.service import has_version
from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.models.model import Model

# Shadows share the interpreter with real requests, so they rest this many times as long as they work.
_REST = 19
_TURN_SECONDS = 0.005
_TOTALS = ("rows", "agreed", "difference", "failed", "skipped")


class _Answered(NamedTuple):
    by: Loaded
    outputs: Floats
    shadow: int
    predict: Callable[[Loaded], Floats]


class Shadows:
    def __init__(self, database: Database, models: ModelCache, meters: Meters, capacity: int) -> None:
        self._database, self._models, self._meters = database, models, meters
        self.backlog = Backlog(capacity, self._work)
        # No lock is needed: only requests write `_skipped`, and only the thread writes the other two.
        self._skipped = Counter[tuple[str, int, int]]()
        self._skipped_before = Counter[tuple[str, int, int]]()
        self._unsaved: defaultdict[tuple[str, int, int], Floats] = defaultdict(lambda: np.zeros(len(_TOTALS)))

    def follow(self, by: Loaded, outputs: Floats, shadow: int, predict: Callable[[Loaded], Floats], size: int) -> None:
        if not self.backlog.offer(_Answered(by, outputs, shadow, predict), size + outputs.nbytes):
            self._skipped[by.name, by.version, shadow] += 1
            self._meters.shadowed.labels(by.name, "skipped").inc()

    def _work(self, waiting: Iterator[_Answered]) -> None:
        started = time.thread_time()
        for answered in waiting:
            self._try(answered)
            if time.thread_time() - started > _TURN_SECONDS:
                break
        worked = time.thread_time() - started
        skipped = Counter(dict(self._skipped))
        for key, count in (skipped - self._skipped_before).items():
            self._unsaved[key][_TOTALS.index("skipped")] += count
        self._skipped_before = skipped
        if self._unsaved and not self._database.is_unreachable():
            self._save()
        self.backlog.stopping.wait((worked - _TURN_SECONDS) * _REST)

    def _try(self, answered: _Answered) -> None:
        by, outputs, number, predict = answered
        totals, outcome = self._unsaved[by.name, by.version, number], "failed"
        try:
            shadow = self._models.get(by.name, number)
            if bool(shadow.model.classes) == bool(by.model.classes):
                totals[:3] += len(outputs), *_agreement(by.model, outputs, shadow.model, predict(shadow))
                outcome = "compared"
        except (InputError, ServiceError, OperationalError):
            pass
        finally:
            totals[_TOTALS.index("failed")] += outcome == "failed"
            self._meters.shadowed.labels(by.name, outcome).inc()

    def _save(self) -> None:
        with self._database.write() as session:
            for (name, version, shadow), totals in self._unsaved.items():
                if has_version(session, name, version):
                    row = session.get(ShadowRow, (name, version, shadow))
                    row = row or ShadowRow(model=name, version=version, shadow=shadow, **dict.fromkeys(_TOTALS, 0))
                    for field, more in zip(_TOTALS, totals.tolist(), strict=True):
                        setattr(row, field, getattr(row, field) + (more if field == "difference" else int(more)))
                    session.add(row)
        self._unsaved.clear()


def _agreement(real: Model, answers: Floats, shadow: Model, guesses: Floats) -> tuple[int, float]:
    """The number of rows with the same class, and the sum of their differences."""
    if not real.classes:
        return 0, float(np.abs(answers - guesses).sum())
    decided = shadow.decide(guesses)
    if shadow.classes != real.classes:
        # A class that the real version lacks has the place -1.
        places = places_among(real.classes, shadow.classes).astype(np.int64)
        aligned = np.zeros((len(guesses), len(real.classes) + 1))
        aligned[:, places] = guesses
        decided, guesses = places[decided], aligned[:, :-1]
    return int((real.decide(answers) == decided).sum()), float(np.maximum(answers - guesses, 0).sum())
