"""The rows that an evaluation holds out."""

import numpy as np

from ml.arrays import Ints
from ml.evaluation.resampling import deal, hold_out
from ml.messages import InputError, quote
from ml.training.examples import Examples
from ml.training.options import Evaluation


def make_folds(evaluation: Evaluation, examples: Examples, seed: int) -> list[Ints]:
    rows = len(examples.target)
    if evaluation.method == "loo":
        return list(np.arange(rows)[:, None])
    if evaluation.method == "kfold":
        count = min(evaluation.folds or 5, rows)
        fold_of = deal(examples.target, count, seed)
        return [np.flatnonzero(fold_of == fold) for fold in range(count)]
    share = evaluation.share or 0.2
    if examples.times is None:
        held = hold_out(examples.target, share, seed, bool(examples.classes))
        if not held.any():
            raise InputError("too_few_rows", "Every class has one row, so none can be held out. Use the method none.")
        return [np.flatnonzero(held)]
    times, name = examples.times, quote(evaluation.order_by)
    if len(gaps := np.flatnonzero(np.isnan(times))):
        raise InputError(
            "invalid_evaluation", f"{name} is missing in {len(gaps):,} rows. Fill it in, or order by another."
        )
    # Rows of one moment stay together.
    start = np.sort(times)[rows - max(round(share * rows), 1)]
    held = times >= start if start > times.min() else times > start
    if not held.any():
        raise InputError("invalid_evaluation", f"{name} is the same in every row. Order by another column.")
    return [np.flatnonzero(held)]
