"""What a kind of model provides. Its own package fills this in, and `ml.models.kinds` lists it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from ml.base.arrays import Floats, Ints
from ml.features.schema import Schema
from ml.models.model import Model
from ml.models.params import Params, QueryOptions, Shape
from ml.models.problem import MAX_CLASSES, Explainer, Facts, Fit, Predictor, Problem, Task

Stretch = tuple[float, float]
# From a row of terms, one of them and a class: the range in which the term's value has the effect that it has there.
Stretches = Callable[[Floats, int, int], Stretch | None]


def lazily(name: str) -> Callable[..., Any]:
    """The function `module:name`, imported when it is first called. A web worker then never loads a learner."""
    return lambda *arguments: resolve_name(name)(*arguments)


def _always(_: object) -> bool:
    return True


@dataclass(frozen=True)
class Algorithm:
    """One way to fit a kind. `enters` says for which tables `auto` tries it.

    `warm_up` holds settings under which a small fit runs its kernels, if no other algorithm's does.
    `warms_late` says that those take so long to compile that other jobs should not wait for them.
    `fits_lines` says that a number has the same effect at any size, and that no term changes another's effect.
    `probe` holds settings under which it is quick and flexible, for finding out what the rows can tell.
    `featureless` holds settings under which it learns a constant, which `auto` serves if every model is worse.
    `mean_of` names the algorithms whose scores it averages, so that `auto` can judge it by their predictions.
    """

    description: str
    params: type[Params]
    fit: Callable[[Problem, Any], Fit]
    facts: type[Facts] = Facts
    update: Callable[[Any, Problem, Any], Fit] | None = None
    tasks: tuple[Task, ...] = ("classification", "regression")
    most_classes: int = MAX_CLASSES
    readable: bool = True
    fits_lines: bool = False
    gives_points: bool = False
    # What messages call it, if not by its name.
    title: str | None = None
    enters: Callable[[Shape], bool] = _always
    against_overfitting: str | None = None
    warm_up: Mapping[str, object] | None = None
    warms_late: bool = False
    probe: Mapping[str, object] | None = None
    featureless: Mapping[str, object] | None = None
    mean_of: tuple[str, ...] = ()


class Outline(NamedTuple):
    """What is known of a version without loading its model. An imported one lacks most facts."""

    title: str
    params: Any
    facts: Any
    inputs: int
    classes: int
    # Whether rows or classes had weights, so that a sum of weights is no count of rows.
    is_weighted: bool = False


@dataclass(frozen=True)
class Offer:
    """A document, a plot or a file that is made from a version.

    `applies` says whether that works with no option given. `make` must refuse by itself where it does not.
    `if_absent` is what to say when it is asked of another kind.
    """

    make: Callable[[Model, Outline, Any], Any]
    options: type[QueryOptions] = QueryOptions
    applies: Callable[[Outline], bool] = _always
    if_absent: str = "This kind of model has none."


@dataclass(frozen=True, kw_only=True)
class View(Offer):
    """A JSON document of this `shape`. A version of a kind without it gets the error code `code_if_absent`."""

    description: str
    shape: type
    code_if_absent: str = "view_not_applicable"


@dataclass(frozen=True, kw_only=True)
class Export(Offer):
    """`computes` says that the file gives answers by itself, so it must carry every term."""

    extension: str
    media_type: str
    computes: bool = True


class Terrain(NamedTuple):
    """What a predictor knows of its terms, to draw its boundary when the training rows are not at hand."""

    # Roughly, for one prediction.
    nanoseconds: float
    means: Floats
    influence: Floats
    scales: Floats | None = None
    # The values of a term at which the answer may jump.
    cuts: Callable[[int], Floats] | None = None
    has_upright_regions: bool = False


class Guess(NamedTuple):
    """How a model seems to have been trained, and what follows from that for its user."""

    algorithm: str
    params: dict[str, Any]
    consequence: str = ""


@dataclass(frozen=True)
class Kind:
    """`load` and `check` take the stored JSON, the schema of the terms and the number of classes.

    Kernels check no bounds, so `check` must refuse any file that would lead one astray.
    """

    algorithms: Mapping[str, Algorithm]
    load: Callable[[dict[str, Any], Schema, int], Predictor]
    check: Callable[[dict[str, Any], Schema, int], None]
    explainer: Callable[[Model], Explainer]
    # Importances are shares of this.
    importance_of: str
    # What contributions add up to: a score that a link turns into the answer, or the probability or value itself.
    explains: Literal["score", "output"] = "output"
    # For wording reasons: a number's stretches, or failing those the means that its contributions are counted from.
    stretches: Callable[[Any], Stretches | None] | None = None
    means: Callable[[Any], Floats] | None = None
    # If the predictor gives whole points: the function from a matrix of terms to them.
    points: Callable[[Any], Callable[[Floats], Ints] | None] = lambda predictor: None
    views: Mapping[str, View] = field(default_factory=dict)
    plots: Mapping[str, Offer] = field(default_factory=dict)
    exports: Mapping[str, Export] = field(default_factory=dict)
    terrain: Callable[[Any], Terrain] | None = None
    # Any predictor of two classes for this schema. Running it compiles the kernels.
    specimen: Callable[[Schema], Predictor] | None = None
    # For an imported model: the facts that it shows by itself, and its settings where the file has none or wrong ones.
    facts_of: Callable[[Any], Facts] = lambda predictor: Facts()
    guess_origin: Callable[[Any], Guess] | None = None
    check_params: Callable[[Model, Any], None] = lambda model, params: None
