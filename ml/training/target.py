"""Refusing a target that cannot be learned, and the options that do not suit it."""

from collections.abc import Sequence

from ml.base.messages import InputError, advise, quote
from ml.features.labels import Label, find_label, labels_of
from ml.models.problem import MAX_CLASSES, Task
from ml.table.inference.profile import ColumnProfile
from ml.training.options import TrainingOptions
from ml.training.task import regressors

_LARGEST_RANGE = 1e100


def check_target(request: TrainingOptions, target: ColumnProfile, task: Task) -> None:
    if target.type == "datetime":
        advice = advise(f"Predict a number of days, or upload with categorical={target.name}.", categorical=target.name)
        raise InputError("invalid_target", f"The target {quote(target.name)} holds dates.", advice=advice)
    if target.distinct < 2:
        raise single_valued_target(target.name)
    if task == "regression":
        _check_quantity(target)
        check_classes(request, [])
        return
    _check_class_count(target)
    classes = _listed_classes(target)
    # Rows without weight could still take a class away, so the job checks again.
    if classes and (len(classes) == 2 or request.weight is None):
        check_classes(request, classes)


def _check_quantity(target: ColumnProfile) -> None:
    name = quote(target.name)
    if target.type != "numeric":
        advice = advise("Leave task out, to classify it.", task="classification")
        raise InputError("invalid_task", f"The target {name} is not numeric.", advice=advice)
    least, most = target.bounds
    if not 1 / _LARGEST_RANGE < most - least < _LARGEST_RANGE:
        raise InputError("invalid_target", f"The range of {name} is too extreme to square. Rescale the column.")


def _check_class_count(target: ColumnProfile) -> None:
    if target.distinct <= MAX_CLASSES:
        return
    if target.type == "numeric":
        advice = advise(f"Use regression, with {regressors()[0]}.", task="regression", algorithm=None)
    else:
        advice = advise("Group them, or name another target.", target=None)
    cause = f"The target {quote(target.name)} has {target.distinct:,} classes, and the most is {MAX_CLASSES:,}."
    raise InputError("too_many_classes", cause, advice=advice)


def _listed_classes(target: ColumnProfile) -> list[Label] | None:
    """The classes, if the profile shows them all."""
    shown = [level.level for level in target.commonest] if target.commonest else [target.min, target.max]
    return labels_of(shown) if len(shown) == target.distinct else None


def check_classes(request: TrainingOptions, classes: Sequence[Label]) -> None:
    """Refuse the options that do not fit these classes, of which regression has none."""
    for option in ("positive_class", "threshold", "class_weight", "calibration", "oversample"):
        is_given = request.oversample if option == "oversample" else getattr(request, option) is not None
        needs_two = option in ("positive_class", "threshold")
        fits = len(classes) == 2 if needs_two else bool(classes)
        if is_given and not fits:
            needed = "two classes" if needs_two else "classes"
            found = f"the target has {len(classes)}" if classes else "regression has none"
            advice = advise("Leave it out.", **{option: None})
            raise InputError(f"invalid_{option}", f"{option} needs {needed}, and {found}.", advice=advice)
    if request.positive_class is not None:
        find_label(request.positive_class, classes, "positive_class")
    if isinstance(request.class_weight, dict):
        for label in request.class_weight:
            find_label(label, classes, "class_weight")


def single_valued_target(name: str) -> InputError:
    advice = advise("Add rows of another, or change the target.", target=None)
    return InputError("single_class", f"The target {quote(name)} has fewer than two different values.", advice=advice)
