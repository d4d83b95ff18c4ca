"""The one rule for holding rows out, whether to evaluate a model or to tune a part of it."""

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.messages import InputError, quote
from ml.evaluation.resampling import deal, hold_out
from ml.training.evaluation_plan import DEFAULT_SHARE, invalid_order, with_method
from ml.training.examples import Examples
from ml.training.options import Evaluation


def make_folds(evaluation: Evaluation, examples: Examples, seed: int) -> list[Ints]:
    """The rows that each fold holds out."""
    if evaluation.method != "holdout":
        return _dealt(examples, evaluation.folds or len(examples.target), seed)
    share = evaluation.share or DEFAULT_SHARE
    if examples.times is None:
        return [np.flatnonzero(_drawn(examples, share, seed))]
    return [np.flatnonzero(_latest(examples.times, share, quote(evaluation.order_by)))]


def _units(examples: Examples) -> tuple[Floats, Ints]:
    """The target of each thing that can be held out, and which of those each row is."""
    if examples.groups is None:
        return examples.target, np.arange(len(examples.target))
    _, firsts, unit_of = np.unique(examples.groups, return_index=True, return_inverse=True)
    return examples.target[firsts], unit_of


def _dealt(examples: Examples, count: int, seed: int) -> list[Ints]:
    target, unit_of = _units(examples)
    fold_of = deal(target, count, seed)[unit_of]
    return [np.flatnonzero(fold_of == fold) for fold in range(min(count, len(target)))]


def _drawn(examples: Examples, share: float, seed: int) -> Flags:
    target, unit_of = _units(examples)
    held = hold_out(target, share, seed, bool(examples.classes))[unit_of]
    if not held.any():
        advice = with_method("Use the method none.", "none")
        raise InputError("too_few_rows", "Every class has one row, so none can be held out.", advice=advice)
    return held


def _latest(times: Floats, share: float, name: str) -> Flags:
    if gaps := np.count_nonzero(np.isnan(times)):
        raise invalid_order(f"{name} is missing in {gaps:,} rows.", "Fill it in, or order by another.")
    wanted = max(round(share * len(times)), 1)
    start = np.sort(times)[len(times) - wanted]
    # Rows of one moment stay together, and the earliest moment is always left to learn from.
    held: Flags = times >= start if start > times.min() else times > start
    if not held.any():
        raise invalid_order(f"{name} is the same in every row.", "Order by another column.")
    return held
