"""Which logged row each outcome belongs to."""

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import NamedTuple

import numpy as np

from app.db.database import Database
from app.monitoring.bundles import Bundle
from app.monitoring.filling import Places
from app.monitoring.stretches import Stretch, read
from ml.base.arrays import Flags, Floats, Ints

# Each step becomes one write, which rewrites so many bundles.
_BUNDLES_IN_A_STEP = 32


class Matches(NamedTuple):
    """Logged rows whose ids have an outcome. `outcomes` are rows of the data set, and `labels` what the log has now."""

    places: Places
    steps: Ints
    versions: Ints
    outcomes: Ints
    days: Floats
    labels: Floats

    def take(self, chosen: Flags | Ints) -> "Matches":
        return Matches._make([self.places.take(chosen), *(array[chosen] for array in self[1:])])

    def one_for_each_case(self) -> "Matches":
        """An id that a version predicted several times counts once: where it has its label, or else the last time."""
        best_last = np.lexsort((self.days, ~np.isnan(self.labels), self.versions, self.outcomes))
        ends_id = np.diff(self.outcomes[best_last], append=-1) != 0
        ends_version = np.diff(self.versions[best_last], append=-1) != 0
        return self.take(np.sort(best_last[ends_id | ends_version]))


_NO_ROWS = np.empty(0, np.int64)
_NO_MATCHES = Matches(Places.of_entry("", _NO_ROWS), _NO_ROWS, _NO_ROWS, _NO_ROWS, np.empty(0), np.empty(0))


def logged_with_ids(database: Database, whole: Stretch, id_column: str, versions: set[int]) -> Iterator[list[Bundle]]:
    for bundles in read(database, whole, ("labels", "row_ids"), most_bundles=_BUNDLES_IN_A_STEP):
        yield [one for one in bundles if one.source.id_column == id_column and one.source.version in versions]


def matches_in(steps: Iterator[list[Bundle]], row_of: Mapping[str, int]) -> Matches:
    """In the order of their steps."""
    found = [_matches(bundle, step, row_of) for step, bundles in enumerate(steps) for bundle in bundles]
    places, *arrays = zip(_NO_MATCHES, *found, strict=True)
    return Matches(Places.joined(list(places)), *map(np.concatenate, arrays))


def _matches(bundle: Bundle, step: int, row_of: Mapping[str, int]) -> Matches:
    outcomes = np.fromiter(map(row_of.get, bundle.arrays["row_ids"], repeat(-1)), np.int64)
    rows = np.flatnonzero(outcomes >= 0)
    steps, versions = (np.full(len(rows), number) for number in (step, bundle.source.version))
    return Matches(
        Places.in_bundle(bundle, rows), steps, versions, outcomes[rows], bundle.days[rows], bundle.labels[rows]
    )
