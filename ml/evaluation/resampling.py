"""Dividing rows into folds."""

import numpy as np

from ml.base.arrays import Flags, Floats, Ints


def deal(target: Floats, folds: int, seed: int) -> Ints:
    """A fold for each row. Rows are dealt out in order of the target, so each fold gets its share of every class."""
    order = _shuffled_by_target(target, seed)
    assigned = np.empty(len(target), np.int64)
    assigned[order] = np.arange(len(target)) % folds
    return assigned


def hold_out(target: Floats, share: float, seed: int, classification: bool) -> Flags:
    """About this share of the rows, stratified: at least one row, but never the only one of its class."""
    order = _shuffled_by_target(target, seed)
    if classification:
        follows_own_class = target[order][1:] == target[order][:-1]
        order = order[1:][follows_own_class]
    most = len(order) if classification else len(order) - 1
    count = min(max(round(share * len(target)), 1), most)
    evenly_spaced = (np.arange(count) + 0.5) * len(order) / max(count, 1)
    held = np.zeros(len(target), bool)
    held[order[evenly_spaced.astype(np.int64)]] = True
    return held


def _shuffled_by_target(target: Floats, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(target))
    return order[np.argsort(target[order], kind="stable")]
