"""A table while it is being fitted."""

from dataclasses import dataclass, field

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.smoothing.cells import Grid
from ml.models.additive.smoothing.priors import Prior

_VARIANCES_TRIED, _GREATEST_TRIED = 24, 100.0


@dataclass(eq=False)
class Effect:
    """`variances` has one for each of the prior's traits.

    `amounts` has a row for each of the prior's ways. Its first columns are the lines of the real target, and the others
    those of targets that were drawn from the model, whose true amounts are `draws` in standard deviations.
    """

    grid: Grid
    prior: Prior
    variances: Floats
    amounts: Floats = field(init=False)
    draws: Floats = field(init=False)
    # The posterior covariance of the amounts if the other tables were known. Without ways, only its diagonal.
    covariance: Floats = field(init=False)
    # The degrees of freedom that it uses.
    freedom: float = 0.0

    @property
    def terms(self) -> tuple[int, ...]:
        return tuple(axis.term for axis in self.grid.axes)

    @property
    def spreads(self) -> Floats:
        """Each amount's prior variance, as a column."""
        return np.asarray(self.variances @ self.prior.spectra)[:, None]

    def bend(self, by_row: Floats) -> None:
        """Take the loss to have these curvatures."""
        by_cell, spreads = self.grid.sums(by_row), self.spreads
        if self.prior.ways is None:
            self.covariance = 1 / (by_cell[:, None] + 1 / spreads)
        else:
            roots = np.sqrt(spreads)
            seen = self._among_ways(by_cell, roots)
            self.covariance = roots * np.linalg.inv(np.eye(len(roots)) + seen) * roots.T

    def answer_to(self, pulls: Floats) -> Floats:
        """How far these pulls would move the amounts, were there no other tables."""
        return self.covariance * pulls if self.prior.ways is None else self.covariance @ pulls

    def errors(self) -> Floats:
        """The standard deviation of each cell."""
        ways = self.prior.ways
        variances = self.covariance[:, 0] if ways is None else (ways @ self.covariance * ways).sum(axis=1)
        return np.sqrt(np.maximum(variances, 0.0))

    def try_out(self, pulls: Floats, bends: Floats) -> float:
        """For a table that is not yet in the model: the logarithm of its Bayes factor on these pulls of the rows.

        Its variances are scaled to those that suit the pulls best.
        """
        roots = np.sqrt(self.spreads)
        seen, turns = np.linalg.eigh(self._among_ways(self.grid.sums(bends), roots))
        along = turns.T @ (roots * self.prior.along(np.column_stack([self.grid.sums(line) for line in pulls.T])))
        factors = np.geomspace(1 / bends.sum(), _GREATEST_TRIED, _VARIANCES_TRIED)[:, None]
        widening = 1 + factors * np.maximum(seen, 0.0)
        evidence = 0.5 * (factors * (along**2).sum(axis=1) / widening - pulls.shape[1] * np.log(widening)).sum(axis=1)
        # Once the other tables give way, it will take more than it can now.
        self.variances = 2 * factors[evidence.argmax()] * self.variances
        return float(np.logaddexp.reduce(evidence) - np.log(len(evidence)))

    def _among_ways(self, by_cell: Floats, roots: Floats) -> Floats:
        assert self.prior.ways is not None
        scaled = self.prior.ways * roots.T
        return scaled.T @ (by_cell[:, None] * scaled)
