"""What training and updating give."""

from dataclasses import dataclass
from typing import Generic, TypedDict

from ml.base.messages import Notice
from ml.evaluation.metrics import Metrics
from ml.models.model import Model
from ml.models.params import Params
from ml.models.problem import Facts
from ml.training.candidates import Entrant, TradeOff
from ml.training.options import Request


class Scores(TypedDict):
    training: Metrics
    evaluation: Metrics | None
    validation: Metrics | None
    out_of_bag: Metrics | None
    shuffled: Metrics | None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    model: Model
    metrics: Scores
    # Each input's share, largest first.
    importances: dict[str, float] | None
    # The learner's own.
    facts: Facts
    fit_seconds: float
    notices: list[Notice]


@dataclass(frozen=True, kw_only=True)
class Trained(Outcome, Generic[Request]):
    """`request` has every default filled in, so that it gives the same model again."""

    request: Request
    algorithm: str
    params: Params
    leaderboard: list[Entrant] | None
    trade_off: TradeOff | None
    class_weights: list[float] | None
    # The columns that were asked for, but were empty or constant.
    left_out: list[str]
    learned_from_validation: bool
