"""The algorithms that a request is tried with. For `auto` they follow from the table's size, never from the clock."""

from typing import Any

from typing_extensions import TypedDict

from ml.base.messages import InputError, advise, quote_some
from ml.models.kinds import algorithms
from ml.models.merging import own_part
from ml.models.params import Params, Shape
from ml.training.options import AUTO, TrainingOptions


class Entrant(TypedDict):
    """One line of a leaderboard. The winner's metrics are flattered by winning; `metrics.evaluation` is not."""

    algorithm: str
    params: dict[str, Any]
    chosen: bool
    metrics: dict[str, float | None]


def candidates(request: TrainingOptions, shape: Shape, narrow: bool = True) -> list[tuple[str, Params]]:
    """Each algorithm with its settings filled in. Giving `auto` some params leaves the algorithms that take them."""
    given = request.params.model_dump(exclude_none=True)
    names = [request.algorithm]
    if request.algorithm == AUTO:
        able = [name for name, entry in algorithms().items() if shape.task in entry.tasks]
        names = [name for name in able if given.keys() <= algorithms()[name].params.model_fields.keys()]
        names = [name for name in names if algorithms()[name].enters(shape)] or names[:1]
        if not names:
            cause = f"No algorithm for {shape.task} takes all of {quote_some(list(given))}."
            raise InputError("invalid_params", cause, advice=advise("Name one in algorithm.", algorithm=None))
    found, refusals = [], []
    for name in names:
        kind = algorithms()[name].params
        if foreign := [setting for setting in given if setting not in kind.model_fields]:
            detail = (
                f"The algorithm {name!r} does not take {quote_some(foreign)}. It takes {', '.join(kind.model_fields)}."
            )
            raise InputError("invalid_params", detail)
        try:
            params = own_part(kind, given, "invalid_params", name)
            found.append((name, (params.narrowed(shape.features) if narrow else params).filled(shape)))
        except InputError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return found


def probe(shape: Shape) -> tuple[str, Params]:
    """A quick and flexible learner with its settings, for finding out what the rows can tell."""
    name, entry = next(
        (name, entry) for name, entry in algorithms().items() if entry.probe is not None and shape.task in entry.tasks
    )
    return name, entry.params.model_validate(entry.probe).filled(shape)
