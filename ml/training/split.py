"""The second step of training: which rows are held out to judge the recipes on."""

from dataclasses import dataclass

from ml.base.arrays import Ints
from ml.base.messages import InputError
from ml.training.evaluation_plan import DEFAULT_FOLDS, settle_evaluation, with_method
from ml.training.examples import Examples
from ml.training.options import Evaluation
from ml.training.prepare import Prepared


@dataclass(frozen=True)
class Split:
    """With nothing to judge, there are no `folds`."""

    examples: Examples
    evaluation: Evaluation
    folds: list[Ints]


def split(prepared: Prepared, seed: int) -> Split:
    examples, evaluation = prepared.tied.examples, prepared.tied.evaluation
    if evaluation.method == "none":
        if len(prepared.recipes) == 1:
            return Split(examples, evaluation, [])
        # Choosing among recipes takes held-out rows even if no score is wanted.
        evaluation = settle_evaluation(Evaluation(), prepared.rows, order_by=evaluation.order_by or None)
    if prepared.is_unfolded and evaluation.method == "loo":
        evaluation = Evaluation(method="kfold", folds=DEFAULT_FOLDS)
    return Split(examples, evaluation, make_folds(evaluation, examples, seed))


def make_folds(evaluation: Evaluation, examples: Examples, seed: int) -> list[Ints]:
    """The rows that each fold is tested on."""
    ties, target = examples.ties, examples.target
    if evaluation.share is None:
        return ties.folds(target, evaluation.folds or len(target), seed)
    held = ties.hold_out(target, evaluation.share, seed, bool(examples.classes))
    if not len(held):
        advice = with_method("Use the method none.", "none")
        raise InputError("too_few_rows", "Every class has one row, so none can be held out.", advice=advice)
    return [held]
