"""The rows that an evaluation holds out."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.messages import InputError, quote
from ml.training.evaluation_plan import DEFAULT_SHARE, invalid_order, with_method
from ml.training.examples import Examples
from ml.training.options import Evaluation


def make_folds(evaluation: Evaluation, examples: Examples, seed: int) -> list[Ints]:
    ties, target = examples.ties, examples.target
    if ties.times is not None:
        _check_order(ties.times, quote(evaluation.order_by))
    if evaluation.method != "holdout":
        return ties.folds(target, evaluation.folds or len(target), seed)
    held = ties.hold_out(target, evaluation.share or DEFAULT_SHARE, seed, bool(examples.classes))
    if not len(held):
        advice = with_method("Use the method none.", "none")
        raise InputError("too_few_rows", "Every class has one row, so none can be held out.", advice=advice)
    return [held]


def _check_order(times: Floats, name: str) -> None:
    if gaps := np.count_nonzero(np.isnan(times)):
        raise invalid_order(f"{name} is missing in {gaps:,} rows.", "Fill it in, or order by another.")
    if times.min() == times.max():
        raise invalid_order(f"{name} is the same in every row.", "Order by another column.")
