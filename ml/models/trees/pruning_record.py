"""What a version keeps of its pruning."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

MOST_DECISIONS = 200

PruningMetric = Literal["accuracy", "log_loss", "rmse"]
MeasuredOn = Literal["validation", "held_out", "estimate", "cross_validation"]


class Decision(TypedDict):
    """`before` and `after` are the whole tree's metric without and with the change that was weighed."""

    node: int | None
    depth: int
    feature: str
    decision: Literal["split", "stop", "prune", "keep"]
    before: float
    after: float


class Complexity(TypedDict):
    """One penalty for each leaf that was tried, the size of the tree that it gives, and its cross-validated metric."""

    alpha: float
    leaves: int
    score: float


class PruningRecord(TypedDict):
    """`decisions` are the 200 nearest the root, in the order made; a `node` is null if it was later pruned away."""

    method: str
    metric: PruningMetric
    measured_on: MeasuredOn
    before: float
    after: float
    nodes_before: int
    nodes_after: int
    decisions: list[Decision]
    alpha: NotRequired[float]
    path: NotRequired[list[Complexity]]
