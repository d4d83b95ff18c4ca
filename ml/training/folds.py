"""The rows that an evaluation holds out."""

import numpy as np

from ml.base.arrays import Ints
from ml.base.messages import InputError, quote
from ml.evaluation.resampling import hold_out
from ml.training.examples import Examples
from ml.training.options import Evaluation
from ml.training.plan import invalid_order, with_method


def make_folds(evaluation: Evaluation, examples: Examples, seed: int) -> list[Ints]:
    rows = len(examples.target)
    if evaluation.method != "holdout":
        return examples.folds(evaluation.folds or rows, seed)
    share = evaluation.share or 0.2
    if examples.times is None:
        target, unit_of = examples.units()
        held = hold_out(target, share, seed, bool(examples.classes))[unit_of]
        if not held.any():
            advice = with_method("Use the method none.", "none")
            raise InputError("too_few_rows", "Every class has one row, so none can be held out.", advice=advice)
        return [np.flatnonzero(held)]
    times, name = examples.times, quote(evaluation.order_by)
    if len(gaps := np.flatnonzero(np.isnan(times))):
        raise invalid_order(f"{name} is missing in {len(gaps):,} rows.", "Fill it in, or order by another.")
    # Rows of one moment stay together.
    start = np.sort(times)[rows - max(round(share * rows), 1)]
    held = times >= start if start > times.min() else times > start
    if not held.any():
        raise invalid_order(f"{name} is the same in every row.", "Order by another column.")
    return [np.flatnonzero(held)]
