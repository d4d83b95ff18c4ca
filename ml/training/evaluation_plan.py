"""Checking how a request asks to be evaluated, and filling in its defaults."""

from typing import Literal

from ml.base.messages import Advice, InputError, advise
from ml.training.options import Evaluation

DEFAULT_FOLDS, DEFAULT_SHARE = 5, 0.2
_LEAVE_ONE_OUT_ROWS, _FOLD_ROWS, _MOST_LEAVE_ONE_OUT_ROWS = 50, 20_000, 2000


def plan_evaluation(asked: Evaluation, rows: int) -> Evaluation:
    method = _method_for(asked, rows) if asked.method == "auto" else asked.method
    if method != "holdout" and _asks_for_holdout(asked):
        advice = with_method("Choose that one.", "holdout")
        raise InputError("invalid_evaluation", "order_by and share apply only to the method holdout.", advice=advice)
    if method in ("loo", "holdout") and asked.folds not in (None, DEFAULT_FOLDS):
        advice = with_method("Choose that one.", "kfold")
        raise InputError("invalid_evaluation", "folds applies only to the method kfold.", advice=advice)
    if method == "loo" and rows > _MOST_LEAVE_ONE_OUT_ROWS:
        cause = f"Leave-one-out takes at most {_MOST_LEAVE_ONE_OUT_ROWS:,} rows, as it fits a model for each."
        raise InputError("invalid_evaluation", cause, advice=with_method("Use kfold.", "kfold"))
    return Evaluation(
        method=method,
        folds=(asked.folds or DEFAULT_FOLDS) if method == "kfold" else None,
        share=(asked.share or DEFAULT_SHARE) if method == "holdout" else None,
        order_by=asked.order_by,
    )


def _asks_for_holdout(asked: Evaluation) -> bool:
    return asked.order_by is not None or asked.share is not None


def _method_for(asked: Evaluation, rows: int) -> Literal["loo", "kfold", "holdout"]:
    if _asks_for_holdout(asked):
        return "holdout"
    if asked.folds:
        return "kfold"
    if rows <= _LEAVE_ONE_OUT_ROWS:
        return "loo"
    return "kfold" if rows <= _FOLD_ROWS else "holdout"


def with_method(words: str, method: str) -> Advice:
    return advise(words, **{"evaluation.method": method})


def invalid_order(cause: str, words: str) -> InputError:
    return InputError("invalid_evaluation", cause, advice=advise(words, **{"evaluation.order_by": None}))
