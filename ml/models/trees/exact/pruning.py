"""Cutting a whole tree back, by what each node would lose as a leaf."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.trees.conditions import feature_name
from ml.models.trees.exact.grower import Grower
from ml.models.trees.pruning_record import MOST_DECISIONS, Decision, MeasuredOn, PruningMetric, PruningRecord
from ml.models.trees.tree import Tree

_ROUNDING = 1e-12


class _Review(NamedTuple):
    """A change that was weighed at each of the nodes `visited`, in that order. The other arrays are by node."""

    visited: Ints
    loss_at_start: float
    loss_changes: Floats
    made: Flags
    if_made: Literal["split", "prune"]
    if_not: Literal["stop", "keep"]


@dataclass(frozen=True)
class Pruner:
    """`losses` are by node, on rows whose total weight is `weight`."""

    tree: Tree
    grower: Grower
    losses: Floats
    weight: float
    measured_on: MeasuredOn
    measure: PruningMetric

    def metric(self, loss: float) -> float:
        return metric_of(self.measure, loss / self.weight)

    def top_down(self) -> tuple[Tree, PruningRecord]:
        """Pre-pruning. Growing all and then stopping at the same nodes gives the same tree as stopping at once."""
        tree = self.tree
        savings = self.losses - tree.sums_of_children(self.losses)
        splits = tree.inner & (savings > _ROUNDING * self.losses[0])
        pruned, kept = tree.cut_at(~splits)
        reached = kept[tree.inner[kept]]
        return pruned, self._record(kept, _Review(reached, self.losses[0], -savings, splits, "split", "stop"))

    def bottom_up(self, costs: Floats, margin: float = 0.0) -> tuple[Tree, PruningRecord]:
        """Make a leaf of each node that costs less that way than its pruned subtree does, plus the margin."""
        tree = self.tree
        leaves, below = collapse(tree, costs, self.losses, margin)
        pruned, kept = tree.cut_at(leaves)
        inner = np.flatnonzero(tree.inner)
        deepest_first = inner[np.argsort(-tree.depths[inner], kind="stable")]
        review = _Review(deepest_first, self._unpruned_loss(), self.losses - below, leaves, "prune", "keep")
        return pruned, self._record(kept, review)

    def _unpruned_loss(self) -> float:
        return float(self.losses[~self.tree.inner].sum())

    def _record(self, kept: Ints, review: _Review) -> PruningRecord:
        changes_made = (review.loss_changes * review.made)[review.visited]
        running_losses = review.loss_at_start + np.cumsum(np.append(0.0, changes_made))
        return PruningRecord(
            method=str(self.grower.params.pruning),
            metric=self.measure,
            measured_on=self.measured_on,
            before=self.metric(self._unpruned_loss()),
            after=self.metric(running_losses[-1]),
            nodes_before=len(self.tree.nodes),
            nodes_after=len(kept),
            decisions=self._decisions(kept, review, running_losses),
        )

    def _decisions(self, kept: Ints, review: _Review, running_losses: Floats) -> list[Decision]:
        tree, depths = self.tree, self.tree.depths
        new_numbers = np.full(len(tree.nodes), -1)
        new_numbers[kept] = np.arange(len(kept))
        nearest_the_root = np.argsort(review.visited, kind="stable")[:MOST_DECISIONS]
        decisions = []
        for visit in np.sort(nearest_the_root):
            node = review.visited[visit]
            decisions.append(
                Decision(
                    node=int(new_numbers[node]) if new_numbers[node] >= 0 else None,
                    depth=int(depths[node]),
                    feature=feature_name(tree.nodes["feature"][node], self.grower.problem.schema),
                    decision=review.if_made if review.made[node] else review.if_not,
                    before=self.metric(running_losses[visit]),
                    after=self.metric(running_losses[visit] + review.loss_changes[node]),
                )
            )
        return decisions


def metric_of(measure: PruningMetric, mean_loss: float) -> float:
    mean_loss = max(float(mean_loss), 0.0)
    match measure:
        case "accuracy":
            return 1.0 - mean_loss
        case "rmse":
            return math.sqrt(mean_loss)
        case "log_loss":
            return mean_loss


def collapse(tree: Tree, costs: Floats, losses: Floats, margin: float = 0.0) -> tuple[Flags, Floats]:
    """The nodes to make leaves of, and the loss of each node's subtree once all below it is decided."""
    leaves, below = np.zeros(len(costs), np.bool_), np.zeros(len(costs))
    _collapse(tree.nodes, costs.copy(), losses.copy(), margin - _ROUNDING * costs[0], leaves, below)
    return leaves, below


@kernel
def _collapse(nodes: Records, costs: Floats, losses: Floats, margin: float, leaves: Flags, below: Floats) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        first, cost, loss = nodes[index]["first_child"], 0.0, 0.0
        for child in range(first, first + nodes[index]["children"]):
            cost += costs[child]
            loss += losses[child]
        below[index] = loss
        leaves[index] = nodes[index]["children"] == 0 or costs[index] < cost + margin
        if not leaves[index]:
            costs[index], losses[index] = cost, loss
