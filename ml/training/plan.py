"""Checking a request against the profiles of a table, and filling in its defaults, before any row is read."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from ml.base.messages import Advice, InputError, Notice, advise, notice, quote, quote_some, unknown_column
from ml.features.labels import Label, find_label, labels_of
from ml.models.kinds import algorithms
from ml.models.params import Shape
from ml.models.problem import MAX_CLASSES, Task
from ml.table.cells.levels import tidy
from ml.table.inference.profile import ColumnProfile
from ml.training.candidates import candidates
from ml.training.options import AUTO, Evaluation, TrainingOptions

Request = TypeVar("Request", bound=TrainingOptions)

_MOST_WHOLE_NUMBER_CLASSES = 10
_LEAVE_ONE_OUT_ROWS, _FOLD_ROWS, _MOST_LEAVE_ONE_OUT_ROWS = 50, 20_000, 2000
LARGEST_WEIGHT = 1e15
_LARGEST_TARGET = 1e100


def plan(request: Request, columns: Sequence[ColumnProfile], rows: int) -> tuple[Request, list[Notice]]:
    """The request with its task, features and evaluation made explicit."""
    profiles = {column.name: column for column in columns}
    notices: list[Notice] = []
    target = _column(profiles, request.target, "target")
    weight = _column(profiles, request.weight, "weight") if request.weight is not None else None
    if weight:
        _check_weight(weight, target)
    task = _choose_task(request, target, notices)
    _check_target(request, target, task)
    features = _choose_features(request, profiles, [target, weight] if weight else [target], notices)
    if request.evaluation.order_by is not None and tidy(request.evaluation.order_by) == target.name:
        raise invalid_order("order_by cannot be the target.", "Order by a column of times or numbers.")
    candidates(request, Shape(task, rows, features), narrow=False)
    settled = {
        "target": target.name,
        "weight": weight and weight.name,
        "task": task,
        "features": features,
        "ignore": None,
        "evaluation": plan_evaluation(request.evaluation, rows - target.missing, profiles),
    }
    return request.model_copy(update=settled), notices


def plan_evaluation(evaluation: Evaluation, rows: int, profiles: dict[str, ColumnProfile]) -> Evaluation:
    method, given = evaluation.method, evaluation.model_dump(exclude={"method"}, exclude_none=True)
    if method == "auto":
        if evaluation.order_by is not None or evaluation.share or (rows > _FOLD_ROWS and not evaluation.folds):
            method = "holdout"
        else:
            method = "kfold" if rows > _LEAVE_ONE_OUT_ROWS or evaluation.folds else "loo"
    if method != "holdout" and given.keys() & {"order_by", "share"}:
        advice = with_method("Choose that one.", "holdout")
        raise InputError("invalid_evaluation", "order_by and share apply only to the method holdout.", advice=advice)
    if method in ("loo", "holdout") and evaluation.folds not in (None, 5):
        advice = with_method("Choose that one.", "kfold")
        raise InputError("invalid_evaluation", "folds applies only to the method kfold.", advice=advice)
    if method == "loo" and rows > _MOST_LEAVE_ONE_OUT_ROWS:
        cause = f"Leave-one-out takes at most {_MOST_LEAVE_ONE_OUT_ROWS:,} rows, as it fits a model for each."
        raise InputError("invalid_evaluation", cause, advice=with_method("Use kfold.", "kfold"))
    order = _column(profiles, evaluation.order_by, "order_by") if evaluation.order_by is not None else None
    if order and order.type == "categorical":
        raise invalid_order(f"{quote(order.name)} holds text.", "Order by a column of times or numbers.")
    return Evaluation(
        method=method,
        folds=(evaluation.folds or 5) if method == "kfold" else None,
        share=(evaluation.share or 0.2) if method == "holdout" else None,
        order_by=order.name if order else None,
    )


def with_method(words: str, method: str) -> Advice:
    return advise(words, **{"evaluation.method": method})


def invalid_order(cause: str, words: str) -> InputError:
    return InputError("invalid_evaluation", cause, advice=advise(words, **{"evaluation.order_by": None}))


def check_classes(request: TrainingOptions, classes: Sequence[Label]) -> None:
    """Refuse the options that do not fit these classes, of which regression has none."""
    for name in ("positive_class", "threshold", "class_weight", "calibration", "oversample"):
        binary = name in ("positive_class", "threshold")
        given = request.oversample if name == "oversample" else getattr(request, name) is not None
        if given and (not classes or (binary and len(classes) != 2)):
            has = f"the target has {len(classes)}" if classes else "regression has none"
            cause = f"{name} needs {'two ' * binary}classes, and {has}."
            raise InputError(f"invalid_{name}", cause, advice=advise("Leave it out.", **{name: None}))
    if request.positive_class is not None:
        find_label(request.positive_class, classes, "positive_class")
    for label in request.class_weight if isinstance(request.class_weight, dict) else ():
        find_label(label, classes, "class_weight")


def _column(profiles: dict[str, ColumnProfile], name: str, role: str) -> ColumnProfile:
    if tidy(name) not in profiles:
        raise unknown_column(name, role, list(profiles))
    return profiles[tidy(name)]


def _check_weight(weight: ColumnProfile, target: ColumnProfile) -> None:
    if weight is target:
        advice = advise("Name another column.", weight=None)
        raise InputError("invalid_weight", "The target cannot also be the weight.", advice=advice)
    if weight.type != "numeric" or weight.bounds[0] < 0 or not 1 / LARGEST_WEIGHT <= weight.bounds[1] <= LARGEST_WEIGHT:
        cause = (
            f"Weights must be numbers from 0 to {LARGEST_WEIGHT:g} and not all 0, which {quote(weight.name)} is not."
        )
        raise InputError("invalid_weight", cause, advice=advise("Mend the column or name another.", weight=None))


def _regressors() -> list[str]:
    return [name for name, algorithm in algorithms().items() if "regression" in algorithm.tasks]


def _choose_task(request: TrainingOptions, target: ColumnProfile, notices: list[Notice]) -> Task:
    regresses = request.algorithm == AUTO or request.algorithm in _regressors()
    if request.task == "regression" and not regresses:
        advice = advise(f"For regression use {quote_some(_regressors())}.", algorithm=_regressors())
        raise InputError("invalid_task", f"{request.algorithm!r} only classifies.", advice=advice)
    if request.task or target.type != "numeric" or target.distinct <= 2:
        return request.task or "classification"
    few = bool(target.whole_numbers) and target.distinct <= _MOST_WHOLE_NUMBER_CLASSES
    task: Task = "classification" if few or not regresses else "regression"
    if target.whole_numbers or not regresses:
        other = "classification" if task == "regression" else "regression"
        if regresses:
            advice = advise(f"For {other}, set task.", task=other)
        else:
            words = f"For {other}, set task and choose an algorithm that regresses, such as {_regressors()[0]}."
            advice = advise(words, task=other, algorithm=None)
        cause = f"The target {quote(target.name)} has {target.distinct:,} different numbers, and was taken as {task}."
        notices.append(notice("task_chosen", cause, target.name, advice=advice))
    return task


def _check_target(request: TrainingOptions, target: ColumnProfile, task: Task) -> None:
    name = quote(target.name)
    if target.type == "datetime":
        advice = advise(f"Predict a number of days, or upload with categorical={target.name}.", categorical=target.name)
        raise InputError("invalid_target", f"The target {name} holds dates.", advice=advice)
    if target.distinct < 2:
        raise single_valued_target(target.name)
    if task == "classification" and target.distinct > MAX_CLASSES:
        if target.type == "numeric":
            advice = advise(f"Use regression, with {_regressors()[0]}.", task="regression", algorithm=None)
        else:
            advice = advise("Group them, or name another target.", target=None)
        cause = f"The target {name} has {target.distinct:,} classes, and the most is {MAX_CLASSES:,}."
        raise InputError("too_many_classes", cause, advice=advice)
    if task == "regression" and target.type != "numeric":
        advice = advise("Leave task out, to classify it.", task="classification")
        raise InputError("invalid_task", f"The target {name} is not numeric.", advice=advice)
    if task == "regression" and not 1 / _LARGEST_TARGET < target.bounds[1] - target.bounds[0] < _LARGEST_TARGET:
        raise InputError("invalid_target", f"The range of {name} is too extreme to square. Rescale the column.")
    if task == "regression":
        check_classes(request, [])
    elif target.distinct == len(target.commonest or (0, 1)):
        values = [level.level for level in target.commonest] if target.commonest else [target.min, target.max]
        # Rows without weight could still take a class away, so the job checks again.
        if len(values) == 2 or request.weight is None:
            check_classes(request, labels_of(values))


def single_valued_target(name: str) -> InputError:
    advice = advise("Add rows of another, or change the target.", target=None)
    return InputError("single_class", f"The target {quote(name)} has fewer than two different values.", advice=advice)


def no_usable_feature() -> InputError:
    detail = "No column is left to learn from: the others are ignored, empty or constant. Add one that varies."
    return InputError("no_features", detail)


def _choose_features(
    request: TrainingOptions, profiles: dict[str, ColumnProfile], taken: list[ColumnProfile], notices: list[Notice]
) -> list[str]:
    if request.features is not None and request.ignore:
        advice = advise("Keep one.", features=None, ignore=None)
        raise InputError("invalid_features", "features and ignore cannot be used together.", advice=advice)
    excluded = {column.name for column in taken}
    if request.features is None:
        excluded |= {_column(profiles, name, "ignore").name for name in request.ignore or ()}
        chosen = [profile for name, profile in profiles.items() if name not in excluded]
    else:
        chosen = [_column(profiles, name, "features") for name in request.features]
        for name, count in Counter(column.name for column in chosen).items():
            if count > 1 or name in excluded:
                fault = "twice" if count > 1 else "although it is the target or the weight"
                advice = advise("Take it out.", features=None)
                raise InputError("invalid_features", f"features names {quote(name)} {fault}.", advice=advice)
    varied = [column for column in chosen if column.distinct + (column.missing > 0) > 1]
    if not varied:
        raise no_usable_feature()
    if request.features is not None or all(column.identifier for column in varied):
        return [column.name for column in chosen]
    for column in chosen:
        if column.identifier:
            cause = f"Left out {quote(column.name)}, which looks like an id."
            advice = advise("To use it, name it in features.", features=None)
            notices.append(notice("id_column", cause, column.name, advice=advice))
    return [column.name for column in chosen if not column.identifier]
