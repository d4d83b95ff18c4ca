"""What a version says of the columns that tied its rows: which, why, and what a shuffled split would have scored."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ml.base.messages import Notice, advise, notice, quote
from ml.evaluation.metrics import Metrics
from ml.evaluation.ties import Ties
from ml.models.problem import no_progress
from ml.training.evaluation_plan import DEFAULT_FOLDS, with_method
from ml.training.options import Evaluation
from ml.training.pipeline import Recipe, predict_held_out
from ml.training.tying.tie import Tied

# The shuffled score is only for comparison, so it takes no more folds than give so many rows.
_ROWS_WANTED, _MOST_FOLDS = 500, 3


def shuffled_score(recipe: Recipe, tied: Tied) -> Metrics:
    examples = replace(tied.examples, ties=Ties())
    folds = examples.ties.folds(examples.target, DEFAULT_FOLDS, recipe.request.seed)
    folds = folds[: min(int(np.ceil(_ROWS_WANTED / len(folds[0]))), _MOST_FOLDS)]
    metrics = predict_held_out(recipe, examples, folds, no_progress).measured(examples)
    metrics["method"], metrics["folds"] = "kfold" if len(folds) > 1 else "holdout", len(folds)
    return metrics


def ties_found(asked: Evaluation, tied: Tied, score: Metrics | None, shuffled: Metrics | None) -> Iterator[Notice]:
    """Only of columns that the request did not name."""
    used, beside = tied.evaluation, _beside(score, shuffled) if score and shuffled else ""
    if used.group_by and not asked.group_by:
        unused = "" if used.group_by in tied.examples.features else ", and it is not a feature"
        cause = (
            f"Rows with the same {quote(used.group_by)} are alike, so a shuffled split would reward a model for "
            f"recognising them. They were held out together{unused}.{beside}"
        )
        words = "If new rows will have the same values of it, set evaluation.group_by to false."
        yield notice("grouped_by_entity", cause, used.group_by, advice=advise(words, **{"evaluation.group_by": False}))
    if used.order_by and not asked.order_by:
        cause = f"{_changes_over(used.order_by)} Models were tested on later rows than they learned from.{beside}"
        words = "If new rows will be from the same period, set evaluation.order_by to false."
        yield notice("ordered_by_time", cause, used.order_by, advice=advise(words, **{"evaluation.order_by": False}))
    if date := tied.unheeded_date:
        cause = f"{_changes_over(date)} The method {used.method} shuffles, so later rows will get a worse score."
        yield notice("shuffled_over_time", cause, date, advice=with_method("Use the method auto.", "auto"))


def _changes_over(date: str) -> str:
    return f"The data change over {quote(date)}, so a shuffled split lets a model learn from a row's own future."


def _beside(score: Metrics, shuffled: Metrics) -> str:
    for name, mine, theirs in (
        ("AUC", score.get("auc"), shuffled.get("auc")),
        ("log-loss", score.get("log_loss"), shuffled.get("log_loss")),
        ("RMSE", score.get("rmse"), shuffled.get("rmse")),
    ):
        if mine is not None and theirs is not None:
            return f" This model's {name} is {mine:#.3g}, and with shuffled rows it is {theirs:#.3g}."
    return ""
