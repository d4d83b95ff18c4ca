"""Cutting a whole tree back, by what each node would lose as a leaf."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.problem import Problem
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.pruning_record import MOST_DECISIONS, Decision
from ml.models.trees.readable import LINEAR_COMBINATION
from ml.models.trees.tree import Tree

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Pruner:
    """`losses` are by node, on rows whose total weight is `weight`."""

    tree: Tree
    problem: Problem
    losses: Floats
    weight: float

    def metric(self, loss: float) -> float:
        share = max(float(loss), 0.0) / self.weight
        return 1.0 - share if self.problem.classes else math.sqrt(share)

    def top_down(self) -> tuple[Tree, dict[str, Any]]:
        """Pre-pruning. Growing all and then stopping at the same nodes gives the same tree as stopping at once."""
        tree = self.tree
        savings = self.losses - np.bincount(tree.parents[1:], self.losses[1:], len(self.losses))
        splits = tree.inner & (savings > _ROUNDING * self.losses[0])
        pruned, kept = tree.cut_at(~splits)
        return pruned, self._record(kept, kept[tree.inner[kept]], self.losses[0], -savings, splits, ("stop", "split"))

    def bottom_up(self, costs: Floats, margin: float = 0.0) -> tuple[Tree, dict[str, Any]]:
        """Make a leaf of each node that costs less that way than its pruned subtree does, plus the margin."""
        tree = self.tree
        leaves, below = collapse(tree, costs, self.losses, margin)
        pruned, kept = tree.cut_at(leaves)
        inner = np.flatnonzero(tree.inner)
        deepest_first = inner[np.argsort(-tree.depths[inner], kind="stable")]
        whole = self.losses[~tree.inner].sum()
        return pruned, self._record(kept, deepest_first, whole, self.losses - below, leaves, ("keep", "prune"))

    def _record(
        self,
        kept: Ints,
        visits: Ints,
        start: float,
        changes: Floats,
        made: Flags,
        words: tuple[Literal["stop", "keep"], Literal["split", "prune"]],
    ) -> dict[str, Any]:
        tree, depths = self.tree, self.tree.depths
        totals = start + np.cumsum(np.append(0.0, (changes * made)[visits]))
        numbers = np.full(len(tree.nodes), -1)
        numbers[kept] = np.arange(len(kept))
        decisions = []
        for place in np.sort(np.argsort(visits, kind="stable")[:MOST_DECISIONS]):
            node = visits[place]
            feature = tree.nodes["feature"][node]
            decisions.append(
                Decision(
                    node=int(numbers[node]) if numbers[node] >= 0 else None,
                    depth=int(depths[node]),
                    feature=LINEAR_COMBINATION if feature == OBLIQUE else self.problem.schema.names[feature],
                    decision=words[1] if made[node] else words[0],
                    before=self.metric(totals[place]),
                    after=self.metric(totals[place] + changes[node]),
                )
            )
        return {
            "metric": "accuracy" if self.problem.classes else "rmse",
            "before": self.metric(self.losses[~tree.inner].sum()),
            "after": self.metric(totals[-1]),
            "nodes_before": len(tree.nodes),
            "nodes_after": len(kept),
            "decisions": decisions,
        }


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
