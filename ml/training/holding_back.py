"""Which of a fresh table's rows to keep from a new model, so that it can be compared with an older one."""

import math

import numpy as np

from ml.base.arrays import Flags, Floats

_SHARE_OF_ALL = 0.2
# The new model must have some rows to learn from that the old one had not.
_SHARE_OF_UNSEEN = 0.5
_FEWEST_ENTITIES = 4


def latest_unseen(unseen: Flags, times: Floats, entities: Floats | None) -> Flags:
    """Whole entities where enough of them are new, so that neither model knows those that it is tested on."""
    wanted = math.ceil(min(_SHARE_OF_ALL * len(unseen), _SHARE_OF_UNSEEN * unseen.sum()))
    times = np.nan_to_num(times, nan=-np.inf)
    if entities is not None:
        _, entity_of = np.unique(entities, return_inverse=True, equal_nan=False)
        is_new = np.bincount(entity_of, ~unseen) == 0
        if is_new.sum() >= _FEWEST_ENTITIES:
            last_times = np.full(len(is_new), -np.inf)
            np.maximum.at(last_times, entity_of, times)
            ranks = np.argsort(np.argsort(last_times, kind="stable"))[entity_of]
            unseen = is_new[entity_of]
            return _latest(unseen, ranks.astype(np.float64), min(wanted, math.ceil(_SHARE_OF_UNSEEN * unseen.sum())))
    return _latest(unseen, times, wanted)


def _latest(eligible: Flags, times: Floats, wanted: int) -> Flags:
    """Rows of one moment stay together, unless that would take all."""
    rows = np.flatnonzero(eligible)
    in_order = rows[np.argsort(times[rows], kind="stable")]
    held = np.zeros(len(eligible), bool)
    if wanted:
        start = times[in_order[-wanted]]
        later = in_order[times[in_order] > start]
        if start > times[in_order[0]]:
            held[in_order[times[in_order] >= start]] = True
        else:
            held[later if len(later) > 1 else in_order[-wanted:]] = True
    return held
