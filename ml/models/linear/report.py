"""What a version shows of a logistic or linear fit."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from ml.base.messages import Notice
from ml.models.problem import Facts

Status = Literal["converged", "early_stopped", "max_iterations", "stalled", "diverged", "separation"]


class Convergence(TypedDict):
    """`losses` holds the objective at the start and after each iteration."""

    converged: bool
    status: Status
    solver: str
    iterations: int
    losses: list[float]


class Inference(TypedDict):
    """`withheld` gives the reasons why standard errors are missing, with the column where there is one.

    `clusters` is the number of groups over which the standard errors are clustered, if they are.
    """

    log_likelihood: float | None
    null_log_likelihood: float | None
    aic: float | None
    clusters: NotRequired[int | None]
    # A linear model's: the standard deviation of its errors, and the degrees of freedom of its t-tests.
    residual_error: NotRequired[float]
    degrees_of_freedom: NotRequired[float | None]
    withheld: list[Notice]


class ChosenPenalties(TypedDict):
    """What `l2: "auto"` chose: for the numbers, their `(missing)` terms and their products, where there are any,
    and for each category or interaction with one.
    """

    numbers: float | None
    gaps: float | None
    products: float | None
    categories: dict[str, float]


class LinearFacts(Facts):
    chosen_l2: ChosenPenalties | None = None
    convergence: Convergence | None = None
    inference: Inference | None = None
    coefficient_count: int | None = None
    """Null for a version from before this was kept."""
