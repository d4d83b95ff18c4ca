"""Telling the columns that only name their rows."""

import numpy as np

from ml.base.arrays import Floats
from ml.table.inference.names import ends_like_an_id, hint_of
from ml.table.inference.profile import ColumnProfile

_FEWEST_IDS = 5
# Measurements meet by chance. Where so many pairs should have, e^-10 is the chance that none did.
_TELLING_PAIRS = 10
# Samples of an even spread pass this, times the root of their size, 999 times in 1,000 (Kolmogorov).
_UNEVEN = 1.95


def nearly_all_differ(distinct: int, rows: int) -> bool:
    return rows >= _FEWEST_IDS and distinct >= 0.95 * rows


def numbers_are_ids(profile: ColumnProfile) -> bool:
    """In whatever order the rows are. It needs only the profile, so it also serves data sets that are stored."""
    if not _could_be_ids(profile):
        return False
    hint = hint_of(profile.name)
    if hint == "code" or ends_like_an_id(profile.name):
        return True
    return hint != "quantity" and (_avoid_repeats(profile) or (hint == "maybe_id" and _spread_evenly(profile)))


def counts_rows(profile: ColumnProfile, values: Floats) -> bool:
    """Whether the values rise or fall by ones, with gaps where rows were taken out."""
    if not _could_be_ids(profile) or hint_of(profile.name) == "quantity":
        return False
    steps = np.diff(values / 2) * np.sign(values[-1] / 2 - values[0] / 2)
    return bool(np.mean(steps > 0) >= 0.95 and np.median(steps) <= (5.0 if len(values) >= 30 else 0.5))


def is_surely_id(profile: ColumnProfile) -> bool:
    """Numbers that merely rise, or merely never meet, may be a target that a formula gave."""
    if not profile.identifier or profile.type == "categorical":
        return profile.identifier
    least, most = profile.bounds
    fills_its_range = profile.distinct >= max(0.95 * (most - least + 1), 2 * _TELLING_PAIRS)
    return fills_its_range or ends_like_an_id(profile.name) or hint_of(profile.name) in ("code", "maybe_id")


def _could_be_ids(profile: ColumnProfile) -> bool:
    return bool(profile.whole_numbers) and nearly_all_differ(profile.distinct, profile.known_numbers + profile.missing)


def _avoid_repeats(profile: ColumnProfile) -> bool:
    """Whether far fewer rows share a number than would if they were drawn at random, however evenly."""
    (least, most), rows = profile.bounds, profile.known_numbers
    pairs_by_chance = rows * (rows - 1) / 2 / (most - least + 1)
    repeats = rows - profile.distinct
    return least >= 0 and pairs_by_chance >= _TELLING_PAIRS * (1 + repeats)


def _spread_evenly(profile: ColumnProfile) -> bool:
    """Measurements crowd somewhere, and a sample of row numbers does not. A few rows cannot show the difference."""
    assert profile.histogram
    counts, rows = np.array(profile.histogram.counts), profile.known_numbers
    departure = np.abs(np.cumsum(counts / rows - 1 / len(counts))).max()
    return rows >= 3 * _TELLING_PAIRS and profile.bounds[0] >= 0 and bool(departure * np.sqrt(rows) < _UNEVEN)
