"""Standard errors for rows that belong to entities, which may err alike."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.messages import Notice, advise, counted, notice, quote, quote_some
from ml.base.threads import spans
from ml.models.linear.basis import Basis
from ml.models.linear.references import by_factor
from ml.models.linear.solvers.solving import Solved
from ml.models.problem import Problem

# With fewer clusters than these, the errors are a little too small, and then of no use.
_ENOUGH, _FEWEST = 30, 10
_ROWS_AT_ONCE = 1000


class Clusters:
    def __init__(self, problem: Problem, entities: Ints) -> None:
        self._problem = problem
        distinct, self._cluster_of = np.unique(entities, return_inverse=True)
        self.count = len(distinct)

    @property
    def are_too_few(self) -> bool:
        return self.count < _FEWEST

    def doubts(self) -> list[Notice]:
        if self.count >= _ENOUGH:
            return []
        outcome = "give no sound standard errors" if self.are_too_few else "make the standard errors somewhat too small"
        cause = f"The rows are of only {counted(self.count, 'group')}, which {outcome}."
        advice = advise(
            "Add more groups, or set group_by to false if the rows are independent.", **{"evaluation.group_by": False}
        )
        return [notice("few_clusters", cause, count=self.count, advice=advice)]

    def covariance(self, fit: Solved, inverse_hessian: Floats) -> Floats:
        """The sandwich of Liang and Zeger, with the usual correction for the counts of clusters and rows."""
        rows, size = float(self._problem.weights.sum()), len(inverse_hessian)
        correction = self.count / (self.count - 1) * (rows - 1) / max(rows - size, 1.0)
        return np.asarray(correction * inverse_hessian @ self._gradient_products(fit) @ inverse_hessian)

    def _gradient_products(self, fit: Solved) -> Floats:
        """The sum of each cluster's gradient times itself."""
        coefficients, free = fit.coefficients, fit.objective.free.ravel()
        order = np.argsort(self._cluster_of, kind="stable")
        products, unfinished = np.zeros((free.sum(), free.sum())), np.zeros(free.sum())
        # Whether a row is the last of its cluster.
        is_last = np.diff(self._cluster_of[order], append=-1) != 0
        for piece in spans(len(order), _ROWS_AT_ONCE):
            rows = fit.objective.likelihood.take(order[piece])
            running = unfinished[:, None] + np.cumsum(rows.gradients_by_row(coefficients)[free], axis=1)
            at_ends = np.column_stack([np.zeros(len(running)), running[:, is_last[piece]]])
            gradients, unfinished = np.diff(at_ends, axis=1), running[:, -1] - at_ends[:, -1]
            products += gradients @ gradients.T
        return products

    def lone_levels(self, basis: Basis, references: dict[str, int]) -> tuple[list[int], list[Notice]]:
        """The terms that rest on a level of one cluster alone. Nothing shows how far those could be off."""
        terms: list[int] = []
        reasons, numbers, blocks = [], np.arange(basis.count), basis.blocks[["first", "second"]].tolist()
        for factor, reference in by_factor(basis, references).items():
            feature = basis.schema.features[factor - 1]
            slots = np.nan_to_num(self._problem.columns[factor - 1], nan=len(feature.levels)).astype(np.int64)
            clusters_of_slot = np.bincount(np.unique(slots * self.count + self._cluster_of) // self.count)
            if not (lone := np.flatnonzero(clusters_of_slot == 1).tolist()):
                continue
            affected = slice(None) if reference in lone else lone
            terms += [0] if reference in lone else []
            for first, second in (pair for pair in blocks if factor in pair):
                grid = basis.grid(numbers, first, second)
                terms += (grid[affected] if factor == first else grid[:, affected]).ravel().tolist()
            levels = quote_some([feature.levels[slot] if slot < len(feature.levels) else "" for slot in lone])
            message = f"In {quote(feature.name)}, only one group has each of {levels}. Merge such levels with others."
            reasons.append(notice("lone_levels", message, feature.name, count=len(lone)))
        return terms, reasons
