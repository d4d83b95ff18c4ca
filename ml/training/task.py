"""Whether a target is classified or regressed."""

from ml.base.messages import InputError, Notice, advise, notice, quote, quote_some
from ml.models.kinds import algorithms
from ml.models.problem import MAX_CLASSES, Task
from ml.table.cells.columns import LEVELLED
from ml.table.inference.identifiers import is_surely_id
from ml.table.inference.profile import ColumnProfile
from ml.training.options import AUTO, TrainingOptions

_MOST_WHOLE_NUMBER_CLASSES = 10
# Up to so many values may be classes however few their rows, and up to the second if they are numbered in a run.
_FEW_CLASSES, _MOST_NUMBERED_CLASSES = 20, 100


def choose_task(request: TrainingOptions, target: ColumnProfile, rows: int, notices: list[Notice]) -> Task:
    can_regress = request.algorithm in (AUTO, *regressors())
    if request.task == "regression" and not can_regress:
        advice = advise(f"For regression use {quote_some(regressors())}.", algorithm=regressors())
        raise InputError("invalid_task", f"{request.algorithm!r} only classifies.", advice=advice)
    if request.algorithm != AUTO and "classification" not in algorithms()[request.algorithm].tasks:
        return _only_regression(request, target)
    if request.task:
        return request.task
    _refuse_id(target, can_regress)
    if target.type != "numeric" or target.distinct <= 2:
        if target.type in LEVELLED and target.distinct > max(_FEW_CLASSES, (rows - target.missing) / 2):
            raise _hardly_classes(target)
        return "classification"
    if not can_regress and not _may_be_classes(target):
        raise _quantity_as_classes(request, target)
    looks_like_codes = target.whole_numbers and target.distinct <= _MOST_WHOLE_NUMBER_CLASSES
    task: Task = "regression" if can_regress and not looks_like_codes else "classification"
    if target.whole_numbers or not can_regress:
        notices.append(_task_chosen(target, task, can_regress))
    return task


def _only_regression(request: TrainingOptions, target: ColumnProfile) -> Task:
    if request.task == "classification" or target.type in LEVELLED:
        advice = advise("For classes use 'logistic'.", algorithm="logistic")
        raise InputError("invalid_task", f"{request.algorithm!r} only predicts numbers.", advice=advice)
    if request.task is None:
        _refuse_id(target, can_regress=True)
    return "regression"


def _refuse_id(target: ColumnProfile, can_regress: bool) -> None:
    if is_surely_id(target):
        task = "regression" if target.type == "numeric" and can_regress else "classification"
        advice = advise(f"Name another target, or set task to {task} if this one is meant.", target=None, task=task)
        cause = f"The target {quote(target.name)} looks like an id: it has {target.distinct:,} values, about one a row."
        raise InputError("target_is_id", cause, advice=advice)


def _may_be_classes(target: ColumnProfile) -> bool:
    if not target.whole_numbers:
        return target.distinct <= _MOST_WHOLE_NUMBER_CLASSES
    least, most = target.bounds
    is_a_run = most - least < 2 * target.distinct and target.distinct <= target.known_numbers / 2
    return target.distinct <= (_MOST_NUMBERED_CLASSES if is_a_run else _FEW_CLASSES)


def _quantity_as_classes(request: TrainingOptions, target: ColumnProfile) -> InputError:
    cause = (
        f"The target {quote(target.name)} has {target.distinct:,} different numbers, and {request.algorithm!r} only "
        "classifies, so each would be a class."
    )
    words = f"To predict the number, use {quote_some(regressors())}."
    if target.distinct > MAX_CLASSES:
        return InputError("too_many_classes", cause, advice=advise(words, algorithm=regressors()))
    words += " If they are classes, set task to classification."
    return InputError("too_many_classes", cause, advice=advise(words, algorithm=regressors(), task="classification"))


def _hardly_classes(target: ColumnProfile) -> InputError:
    cause = f"The target {quote(target.name)} has {target.distinct:,} different texts, with under two rows for each."
    words = "Group them, name another target, or set task to classification if they are classes."
    return InputError("too_many_classes", cause, advice=advise(words, target=None, task="classification"))


def regressors() -> list[str]:
    return [name for name, algorithm in algorithms().items() if "regression" in algorithm.tasks]


def _task_chosen(target: ColumnProfile, task: Task, can_regress: bool) -> Notice:
    other = "classification" if task == "regression" else "regression"
    if can_regress:
        advice = advise(f"For {other}, set task.", task=other)
    else:
        words = f"For {other}, set task and choose an algorithm that regresses, such as {regressors()[0]}."
        advice = advise(words, task=other, algorithm=None)
    cause = f"The target {quote(target.name)} has {target.distinct:,} different numbers, and was taken as {task}."
    return notice("task_chosen", cause, target.name, advice=advice)
