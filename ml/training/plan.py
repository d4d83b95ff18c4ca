"""Checking a request against the profiles of a table, and filling in its defaults, before any row is read."""

from collections import Counter
from collections.abc import Sequence

from ml.base.messages import InputError, Notice, advise, notice, quote
from ml.models.params import Shape
from ml.table.inference.profile import ColumnProfile
from ml.training.candidates import candidates
from ml.training.evaluation_plan import named_column, plan_evaluation
from ml.training.options import Request, TrainingOptions
from ml.training.target import check_target
from ml.training.task import choose_task

LARGEST_WEIGHT = 1e15


def plan(request: Request, columns: Sequence[ColumnProfile], rows: int) -> tuple[Request, list[Notice]]:
    """The request with its task and features made explicit."""
    profiles = {column.name: column for column in columns}
    notices: list[Notice] = []
    target = named_column(profiles, request.target, "target")
    weight = named_column(profiles, request.weight, "weight") if request.weight is not None else None
    if weight:
        _check_weight(weight, target)
    task = choose_task(request, target, rows, notices)
    check_target(request, target, task)
    if request.calibration == "binning" and request.ordered_features:
        cause = "Calibration by binning may fall where the score rises, which monotone forbids."
        raise InputError("invalid_params", cause, advice=advise("Use isotonic.", calibration="isotonic"))
    evaluation = plan_evaluation(request.evaluation, profiles, target.name, rows - target.missing)
    taken = [target, weight] if weight else [target]
    if evaluation.group_by and request.features is None:
        taken.append(profiles[evaluation.group_by])
    features = _choose_features(request, profiles, taken, notices)
    classes = target.distinct if task == "classification" else 0
    # Only for its refusal of params that no algorithm takes.
    candidates(request, Shape(task, rows, features, classes=classes), narrow=False)
    settled = {
        "target": target.name,
        "weight": weight and weight.name,
        "task": task,
        "features": features,
        "ignore": [] if request.features is None else None,
        "evaluation": evaluation,
    }
    return request.model_copy(update=settled), notices


def _check_weight(weight: ColumnProfile, target: ColumnProfile) -> None:
    if weight is target:
        advice = advise("Name another column.", weight=None)
        raise InputError("invalid_weight", "The target cannot also be the weight.", advice=advice)
    if weight.type != "numeric" or weight.bounds[0] < 0 or not 1 / LARGEST_WEIGHT <= weight.bounds[1] <= LARGEST_WEIGHT:
        cause = (
            f"Weights must be numbers from 0 to {LARGEST_WEIGHT:g} and not all 0, which {quote(weight.name)} is not."
        )
        raise InputError("invalid_weight", cause, advice=advise("Mend the column or name another.", weight=None))


def no_usable_feature() -> InputError:
    detail = "No column is left to learn from: the others are ignored, empty or constant. Add one that varies."
    return InputError("no_features", detail)


def _choose_features(
    request: TrainingOptions, profiles: dict[str, ColumnProfile], taken: list[ColumnProfile], notices: list[Notice]
) -> list[str]:
    """`taken` are the columns that have another role."""
    if request.features is not None and request.ignore:
        advice = advise("Keep one.", features=None, ignore=None)
        raise InputError("invalid_features", "features and ignore cannot be used together.", advice=advice)
    excluded = {column.name for column in taken}
    if request.features is None:
        excluded |= {named_column(profiles, name, "ignore").name for name in request.ignore or ()}
        chosen = [profile for name, profile in profiles.items() if name not in excluded]
    else:
        chosen = [named_column(profiles, name, "features") for name in request.features]
        _check_named_features(chosen, excluded)
    varied = [column for column in chosen if _varies(column)]
    if not varied:
        raise no_usable_feature()
    if request.features is None and not all(column.identifier for column in varied):
        notices += [_id_left_out(column.name) for column in chosen if column.identifier]
        chosen = [column for column in chosen if not column.identifier]
    return [column.name for column in chosen]


def _check_named_features(named: list[ColumnProfile], taken: set[str]) -> None:
    for name, count in Counter(column.name for column in named).items():
        if count > 1 or name in taken:
            fault = "twice" if count > 1 else "although it is the target or the weight"
            advice = advise("Take it out.", features=None)
            raise InputError("invalid_features", f"features names {quote(name)} {fault}.", advice=advice)


def _varies(column: ColumnProfile) -> bool:
    """A gap counts as a value."""
    return column.distinct + (column.missing > 0) > 1


def _id_left_out(name: str) -> Notice:
    advice = advise("To use it, name it in features.", features=None)
    return notice("id_column", f"Left out {quote(name)}, which looks like an id.", name, advice=advice)
