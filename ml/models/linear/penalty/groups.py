"""The groups of terms that share a ridge penalty when `l2` is `auto`."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.models.linear.basis import GAP, NUMBER, Basis
from ml.models.linear.report import ChosenPenalties


@dataclass(frozen=True)
class Groups:
    """`dense` has the terms of the numbers, the gaps and the products. Each block of levels is then a group of its own.

    Every model has those three, even if empty, since an update can bring the first gap.
    """

    basis: Basis
    dense: list[Ints]
    # Where each block of levels starts, and where the last one ends.
    edges: Ints

    @classmethod
    def of(cls, basis: Basis) -> "Groups":
        blocks = basis.blocks[: basis.dense_count]
        kinds, is_product = basis.factors["kind"][blocks["first"]], blocks["second"] > 0
        dense = [np.flatnonzero(flags) for flags in ((kinds == NUMBER) & ~is_product, kinds == GAP, is_product)]
        return cls(basis, dense, np.append(basis.blocks["offset"][basis.dense_count :], basis.count))

    @property
    def count(self) -> int:
        return len(self.dense) + len(self.edges) - 1

    def by_term(self, penalties: Floats) -> Floats:
        """From a penalty for each group. The intercept gets none."""
        by_term = np.zeros(self.basis.count)
        for terms, penalty in zip(self.dense, penalties, strict=False):
            by_term[terms] = penalty
        by_term[self.edges[0] :] = np.repeat(penalties[len(self.dense) :], np.diff(self.edges))
        return by_term

    def shown(self, penalties: Floats) -> ChosenPenalties:
        values = penalties.tolist()
        numbers, gaps, products = (
            value if len(terms) else None for terms, value in zip(self.dense, values, strict=False)
        )
        names = [":".join(self.basis.names_of([start])) for start in self.edges[:-1].tolist()]
        categories = dict(zip(names, values[len(self.dense) :], strict=True))
        return ChosenPenalties(numbers=numbers, gaps=gaps, products=products, categories=categories)
