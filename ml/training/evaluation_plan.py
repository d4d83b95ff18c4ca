"""Checking how a request asks to be evaluated, and filling in its defaults."""

from collections.abc import Mapping
from typing import Literal

from ml.base.messages import Advice, InputError, advise, quote, unknown_column
from ml.table.cells.columns import LEVELLED
from ml.table.cells.levels import tidy
from ml.table.inference.profile import ColumnProfile
from ml.training.options import Evaluation

DEFAULT_FOLDS, DEFAULT_PERIODS, DEFAULT_SHARE = 5, 3, 0.2
SHUFFLING = ("loo", "kfold")
_LEAVE_ONE_OUT_ROWS, _FOLD_ROWS, _MOST_LEAVE_ONE_OUT_ROWS = 50, 20_000, 2000
_MOST_GAPS_IN_ORDER = 0.1


def plan_evaluation(asked: Evaluation, profiles: Mapping[str, ColumnProfile], target: str, rows: int) -> Evaluation:
    """Checked, with its columns named as the table names them. The method waits for what the rows will show."""
    _check_method(asked, rows)
    named = {"group_by": asked.group_by, "order_by": asked.order_by}
    columns = {
        option: _tying_column(profiles, name, option, target) for option, name in named.items() if isinstance(name, str)
    }
    if "order_by" in columns and columns["order_by"].type in LEVELLED:
        raise invalid_order(f"{quote(columns['order_by'].name)} holds text.", "Order by a column of times or numbers.")
    if asked.method == "forward" and "order_by" not in columns:
        dates = [column.name for column in profiles.values() if column.type == "datetime"]
        advice = advise("Name a column of times or numbers in order_by.", **{"evaluation.order_by": dates or None})
        raise InputError("invalid_evaluation", "The method forward needs an order.", advice=advice)
    return asked.model_copy(update={option: column.name for option, column in columns.items()})


def named_column(profiles: Mapping[str, ColumnProfile], name: str, option: str) -> ColumnProfile:
    """The column that this option of a request names."""
    if tidy(name) not in profiles:
        raise unknown_column(name, option, list(profiles))
    return profiles[tidy(name)]


def _tying_column(profiles: Mapping[str, ColumnProfile], name: str, option: str, target: str) -> ColumnProfile:
    column = named_column(profiles, name, option)
    if column.name == target:
        advice = advise("Name another column.", **{f"evaluation.{option}": None})
        raise InputError("invalid_evaluation", f"{option} cannot be the target.", advice=advice)
    return column


def _check_method(asked: Evaluation, rows: int) -> None:
    method = "holdout" if asked.method == "auto" and asked.share else asked.method
    if asked.share and method != "holdout":
        advice = with_method("Choose that one.", "holdout")
        raise InputError("invalid_evaluation", "share applies only to the method holdout.", advice=advice)
    if asked.order_by and method in SHUFFLING:
        advice = with_method("Use forward or holdout.", ["forward", "holdout"])
        raise InputError("invalid_evaluation", f"The method {method} shuffles, so it takes no order_by.", advice=advice)
    if method in ("loo", "holdout") and asked.folds not in (None, DEFAULT_FOLDS):
        advice = with_method("Choose one of those.", "forward" if asked.order_by else "kfold")
        raise InputError("invalid_evaluation", "folds applies only to the methods kfold and forward.", advice=advice)
    if method == "loo" and rows > _MOST_LEAVE_ONE_OUT_ROWS:
        cause = f"Leave-one-out takes at most {_MOST_LEAVE_ONE_OUT_ROWS:,} rows, as it fits a model for each."
        raise InputError("invalid_evaluation", cause, advice=with_method("Use kfold.", "kfold"))


def settle_evaluation(
    asked: Evaluation, rows: int, group_by: str | None = None, order_by: str | None = None
) -> Evaluation:
    """With its method and that method's defaults, given the columns that tie the rows."""
    method = _method_for(asked, rows, order_by) if asked.method == "auto" else asked.method
    usual_folds = {"kfold": DEFAULT_FOLDS, "forward": DEFAULT_PERIODS}
    return Evaluation(
        method=method,
        folds=(asked.folds or usual_folds[method]) if method in usual_folds else None,
        share=(asked.share or DEFAULT_SHARE) if method == "holdout" else None,
        group_by=group_by or asked.group_by,
        order_by=order_by or asked.order_by,
    )


def _method_for(asked: Evaluation, rows: int, order_by: str | None) -> Literal["loo", "kfold", "holdout", "forward"]:
    if _asks_for_holdout(asked):
        return "holdout"
    if order_by:
        return "forward"
    if asked.folds:
        return "kfold"
    if rows <= _LEAVE_ONE_OUT_ROWS:
        return "loo"
    return "kfold" if rows <= _FOLD_ROWS else "holdout"


def _asks_for_holdout(asked: Evaluation) -> bool:
    is_implied = asked.share is not None or bool(asked.order_by and not asked.folds)
    return asked.method == "holdout" or (asked.method == "auto" and is_implied)


def most_gaps_in_order(asked: Evaluation) -> float:
    """The share of rows that may lack a time. With any gap, nobody could say which rows are the latest."""
    return 0.0 if _asks_for_holdout(asked) else _MOST_GAPS_IN_ORDER


def with_method(words: str, method: str | list[str]) -> Advice:
    return advise(words, **{"evaluation.method": method})


def invalid_order(cause: str, words: str) -> InputError:
    return InputError("invalid_evaluation", cause, advice=advise(words, **{"evaluation.order_by": None}))
