"""The algorithms that a request is tried with. For `auto` they follow from the table's size, never from the clock."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from ml.base.messages import InputError, advise, quote_some
from ml.models.kind import Algorithm
from ml.models.kinds import algorithms
from ml.models.merging import own_part
from ml.models.params import Params, Shape
from ml.training.options import AUTO, TrainingOptions


class Entrant(TypedDict):
    """One line of a leaderboard. The winner's metrics are flattered by winning; `metrics.evaluation` is not.

    One that was `dropped` was far behind on a part of the rows, and has only its metrics there.
    """

    algorithm: str
    params: dict[str, Any]
    chosen: bool
    dropped: NotRequired[bool]
    metrics: dict[str, float | None]


class TradeOff(TypedDict):
    """The best `readable` algorithm beside the best `black_box`, on the same held-out rows.

    `gain` is the share of the readable one's `metric` that the black box saves. Below 0, the readable one is better.
    """

    readable: str
    black_box: str
    metric: str
    gain: float
    standard_error: float
    text: str


class Candidate(NamedTuple):
    name: str
    algorithm: Algorithm
    params: Params


def candidates(request: TrainingOptions, shape: Shape, narrow: bool = True) -> list[Candidate]:
    """Each algorithm with its settings filled in. Giving `auto` some params leaves the algorithms that accept them."""
    given = request.params.model_dump(exclude_none=True)
    if request.algorithm != AUTO:
        if request.readable and not algorithms()[request.algorithm].readable:
            advice = advise("Use auto, or leave readable out.", algorithm=AUTO, readable=False)
            raise InputError(
                "not_readable", f"{request.algorithm!r} gives no model that people can read.", advice=advice
            )
        return _accepting({request.algorithm: algorithms()[request.algorithm]}, given, shape, narrow)
    able = {
        name: algorithm
        for name, algorithm in algorithms().items()
        if shape.task in algorithm.tasks
        and given.keys() <= algorithm.params.model_fields.keys()
        and (algorithm.readable or not request.readable)
    }
    if not able:
        sort = "readable algorithm" if request.readable else "algorithm"
        cause = f"No {sort} for {shape.task} takes all of {quote_some(list(given))}."
        raise InputError("invalid_params", cause, advice=advise("Name one in algorithm.", algorithm=None))
    if entering := {name: algorithm for name, algorithm in able.items() if algorithm.enters(shape)}:
        return _accepting(entering, given, shape, narrow)
    # The params ask for an algorithm that this table would not have been tried with.
    return _accepting(able, given, shape, narrow)[:1]


def _accepting(table: dict[str, Algorithm], given: dict[str, Any], shape: Shape, narrow: bool) -> list[Candidate]:
    """Those whose own bounds allow the given params. If none's do, the first refusal is raised."""
    accepted, refusals = [], []
    for name, algorithm in table.items():
        try:
            _check_classes(name, algorithm, shape)
            params = _own_params(name, algorithm.params, given)
            narrowed = params.narrowed(shape.features) if narrow else params
            accepted.append(Candidate(name, algorithm, narrowed.filled(shape)))
        except InputError as refusal:
            refusals.append(refusal)
    if not accepted:
        raise refusals[0]
    return accepted


def _check_classes(name: str, algorithm: Algorithm, shape: Shape) -> None:
    if shape.classes > algorithm.most_classes:
        cause = f"{name!r} takes {algorithm.most_classes:,} classes, and the target has {shape.classes:,}."
        raise InputError("too_many_classes", cause, advice=advise("Use another algorithm.", algorithm=AUTO))


def _own_params(name: str, own: type[Params], given: dict[str, Any]) -> Params:
    if foreign := [setting for setting in given if setting not in own.model_fields]:
        cause = f"The algorithm {name!r} does not take {quote_some(foreign)}."
        advice = advise(f"It takes {', '.join(own.model_fields)}.", params=None)
        raise InputError("invalid_params", cause, advice=advice)
    return own_part(own, given, "invalid_params", name)


def probe(shape: Shape) -> Candidate:
    """A quick and flexible learner, for finding out what the rows can tell."""
    return _first_with(lambda algorithm: algorithm.probe, shape)


def featureless(shape: Shape) -> Candidate:
    """A learner that gives every row the same answer."""
    return _first_with(lambda algorithm: algorithm.featureless, shape)


def _first_with(settings_of: Callable[[Algorithm], Mapping[str, object] | None], shape: Shape) -> Candidate:
    return next(
        Candidate(name, algorithm, algorithm.params.model_validate(settings_of(algorithm)).filled(shape))
        for name, algorithm in algorithms().items()
        if settings_of(algorithm) is not None and shape.task in algorithm.tasks
    )
