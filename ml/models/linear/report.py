"""What a version shows of a logistic fit."""

from typing import Literal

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
    """`withheld` gives the reasons why standard errors are missing, with the column where there is one."""

    log_likelihood: float | None
    null_log_likelihood: float | None
    aic: float | None
    withheld: list[Notice]


class LogisticFacts(Facts):
    convergence: Convergence | None = None
    inference: Inference | None = None
    coefficient_count: int | None = None
    """Null for a version from before this was kept."""
