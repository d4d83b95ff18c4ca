"""The settings of linear models."""

from itertools import combinations, islice
from typing import Annotated, Literal, Self

from pydantic import Field

from ml.base.messages import InputError, advise, quote, quote_some, unknown_column
from ml.models.params import Params, Shape, check_pairs

_MOST_PAIRS = 5000
_USUAL_ITERATIONS = {"auto": 2000, "newton": 200, "lbfgs": 2000, "gradient": 1000, "sgd": 200}
_SOLVERS_OF = {
    "learning_rate": ("gradient", "sgd"),
    "decay": ("gradient", "sgd"),
    "batch_size": ("sgd",),
    "patience": ("sgd",),
}


class LinearParams(Params):
    """The settings that do not depend on the loss."""

    l2: Annotated[float, Field(ge=0, le=1e15)] | Literal["auto"] = "auto"
    """The ridge penalty on standardised coefficients. `auto` chooses one from the data for the numbers, and one for
    each category. With `l1` 0 too, 0 is plain maximum likelihood, or least squares."""
    l1: float = Field(0.0, ge=0, le=1e15)
    """The lasso penalty, which makes coefficients exactly 0."""
    solver: Literal["auto", "newton", "lbfgs", "gradient", "sgd"] = "auto"
    """`auto` takes Newton's method, or L-BFGS for many coefficients."""
    learning_rate: float | None = Field(None, gt=0, le=1e9)
    """The step on the summed gradient (`gradient`) or on a batch's mean one (`sgd`). Safe by default."""
    decay: float | None = Field(None, ge=0, le=1e9)
    """After t iterations the rate is learning_rate / (1 + decay · t)."""
    batch_size: int | None = Field(None, ge=1, le=1_000_000_000)
    """The rows in a step of `sgd`."""
    patience: int | None = Field(None, ge=1, le=100_000)
    """`sgd` stops after this many passes without improvement."""
    max_iterations: int | None = Field(None, ge=1, le=100_000)
    """The most iterations; for `sgd`, passes over the rows."""
    interactions: Literal["all"] | list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field([])
    """Pairs of features whose products the model computes and uses."""
    reference: dict[str, str | int | float | bool] | None = None
    """The level that a category's others are measured against, as `{"plan": "basic"}`. By default, the commonest."""

    @property
    def is_penalised(self) -> bool:
        return self.l2 != 0 or self.l1 > 0

    @property
    def is_one_vs_rest(self) -> bool:
        return False

    def filled(self, shape: Shape) -> Self:
        self._check_solver_settings()
        self._check_interactions(shape)
        self._check_reference(shape)
        defaults: dict[str, float] = {"max_iterations": _USUAL_ITERATIONS[self.solver]}
        if self.solver == "gradient":
            defaults["decay"] = 0.0
        if self.solver == "sgd":
            defaults |= {"decay": 0.1, "batch_size": max(32, shape.rows // 500), "patience": 5}
        return self.model_copy(update=defaults | self.model_dump(exclude_none=True))

    def _check_solver_settings(self) -> None:
        for name, solvers in _SOLVERS_OF.items():
            if getattr(self, name) is not None and self.solver not in solvers:
                cause = f"{name} applies only to the solver {' or '.join(solvers)}."
                advice = advise("Set solver.", **{"params.solver": list(solvers)})
                raise InputError("invalid_params", cause, advice=advice)

    def _check_interactions(self, shape: Shape) -> None:
        if len(self.pairs(shape.features)) > _MOST_PAIRS:
            advice = advise("Name the pairs that matter.", **{"params.interactions": None})
            raise InputError("invalid_params", f"There are over {_MOST_PAIRS:,} interactions.", advice=advice)
        check_pairs([] if self.interactions == "all" else self.interactions, shape)

    def _check_reference(self, shape: Shape) -> None:
        levels = self.reference or {}
        if unknown := levels.keys() - set(shape.features):
            raise unknown_column(min(unknown), "reference", shape.features, "feature")
        for feature in (feature for feature in shape.inputs if feature.name in levels):
            name, level = quote(feature.name), levels[feature.name]
            if feature.type != "categorical":
                words = "Take it out, or upload the table again with this column as categorical."
                advice = advise(words, **{"params.reference": None})
                raise InputError("invalid_params", f"reference names {name}, which has no levels.", advice=advice)
            if not feature.code(level) >= 0:
                advice = advise(f"Use one of {quote_some(feature.levels)}.", **{"params.reference": None})
                raise InputError(
                    "unknown_level", f"reference names {quote(level)}, which is no level of {name}.", advice=advice
                )

    def narrowed(self, features: list[str]) -> Self:
        left = set(features)
        reference = {name: level for name, level in (self.reference or {}).items() if name in left}
        pairs = "all" if self.interactions == "all" else [pair for pair in self.interactions if left.issuperset(pair)]
        return self.model_copy(update={"interactions": pairs, "reference": reference or None})

    def depends_on(self, feature: str) -> bool:
        return self.interactions == "all" or any(feature in pair for pair in self.interactions)

    def pairs(self, features: list[str]) -> list[tuple[int, int]]:
        """The interactions among these features by position, each once, and one more than the most at most."""
        if self.interactions == "all":
            return list(islice(combinations(range(len(features)), 2), _MOST_PAIRS + 1))
        place = {name: index for index, name in enumerate(features)}
        found = {frozenset((a, b)): (place[a], place[b]) for a, b in self.interactions if a in place and b in place}
        return list(found.values())


class LogisticParams(LinearParams):
    multiclass: Literal["softmax", "ovr"] = "softmax"
    """One model of all the classes, or one of each against the rest."""

    @property
    def is_one_vs_rest(self) -> bool:
        return self.multiclass == "ovr"
