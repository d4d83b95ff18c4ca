"""The second step of training: which rows belong together, and which are held out to judge the recipes on."""

from dataclasses import dataclass

from ml.base.arrays import Ints
from ml.base.messages import Notice
from ml.training.evaluation_plan import DEFAULT_FOLDS, plan_evaluation
from ml.training.examples import Examples
from ml.training.folds import make_folds
from ml.training.options import Evaluation, TrainingOptions
from ml.training.prepare import Prepared
from ml.training.twins import mark_copies


@dataclass(frozen=True)
class Split:
    """`examples` carry what every later division of them must respect. With nothing to judge, there are no `folds`."""

    examples: Examples
    evaluation: Evaluation
    folds: list[Ints]


def split(prepared: Prepared, request: TrainingOptions, notices: list[Notice]) -> Split:
    is_judged = request.evaluation.method != "none" or len(prepared.recipes) > 1
    holds_rows_out = is_judged or request.calibration or request.threshold
    examples = prepared.examples
    # The pieces of a counted row are copies that are meant to be parted.
    if holds_rows_out and not prepared.is_unfolded:
        examples = mark_copies(examples, notices)
    evaluation = _evaluation_for(prepared, request.evaluation)
    return Split(examples, evaluation, make_folds(evaluation, examples, request.seed) if is_judged else [])


def _evaluation_for(prepared: Prepared, asked: Evaluation) -> Evaluation:
    # Choosing among recipes takes held-out rows even if no score is wanted.
    evaluation = plan_evaluation(Evaluation(), prepared.rows) if asked.method == "none" else asked
    if prepared.is_unfolded and evaluation.method == "loo":
        return Evaluation(method="kfold", folds=DEFAULT_FOLDS)
    return evaluation
