"""Fitting a blend."""

import operator
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ml.base.arrays import Floats
from ml.base.memory import each_that_fits
from ml.models.additive.facts import AdditiveFacts
from ml.models.additive.model import AdditiveModel
from ml.models.additive.params import AdditiveParams
from ml.models.additive.smoothing import learner as additive_learner
from ml.models.blend.facts import BlendFacts
from ml.models.blend.model import BlendModel
from ml.models.blend.params import BlendParams
from ml.models.params import Shape
from ml.models.problem import Fit, Problem, no_progress, stage
from ml.models.trees.boosted.growing import learner as boosted_learner
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.boosted.params import BoostedParams

# Up to here, neither learner keeps several threads busy by itself.
_ROWS_SIDE_BY_SIDE = 50_000


def fit(problem: Problem, params: BlendParams) -> Fit:
    shape = Shape("classification" if problem.classes else "regression", problem.rows, list(problem.schema.names))
    side_by_side = problem.rows <= _ROWS_SIDE_BY_SIDE
    first, second = (
        replace(problem, progress=no_progress if side_by_side else stage(problem.progress, start, start + 0.5))
        for start in (0.0, 0.5)
    )
    of_tables = AdditiveParams(monotone=params.monotone)
    of_trees = BoostedParams().filled(shape).model_copy(update=dict(params))
    halves = [partial(additive_learner.fit, first, of_tables), partial(boosted_learner.fit, second, of_trees)]
    smooth, free = each_that_fits(operator.call, halves, side_by_side)
    model = BlendModel(cast(AdditiveModel, smooth.predictor), cast(BoostedModel, free.predictor))
    if smooth.importances is None or free.importances is None:
        return Fit(model)
    return Fit(
        model,
        BlendFacts(**dict(free.facts), extent=cast(AdditiveFacts, smooth.facts).extent),
        # The tables' are spreads, and the trees' are losses, which go with the square of a spread.
        importances=_shares(smooth.importances) + _shares(np.sqrt(free.importances)),
        stored_characters=smooth.stored_characters + free.stored_characters,
    )


def _shares(amounts: Floats) -> Floats:
    return np.asarray(amounts / (amounts.sum() or 1.0))
