"""Finding the pairs of terms whose joint effect the curves leave unexplained."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.smoothing.cells import Grid, Placed
from ml.models.additive.smoothing.effect import Effect
from ml.models.additive.smoothing.knots import coarse_axis
from ml.models.additive.smoothing.posterior import Posterior
from ml.models.additive.smoothing.priors import pair_prior, ways_in_pairs

Pair = tuple[int, int]

# The first look at all pairs sees so many of each term's ways to vary, and takes about so many multiplications.
_WAYS_OF_A_NUMBER, _WAYS_OF_A_CATEGORY, _WORK = 5, 10, 4e9
_FEWEST_ROWS, _MOST_LINES = 2000, 8
# As multiples of the least variance that could show.
_SIZES = np.array([4.0, 20.0, 100.0, 1000.0], np.float32)
# For each pair that may be taken, so many get a closer look.
_SHORTLIST = 3
_SHARES_OF_TRAITS = np.array([0.7, 0.3])


@dataclass(frozen=True)
class Side:
    """A term as it is in any pair."""

    placed: Placed
    mass: Floats
    ways: Floats

    @classmethod
    def of(cls, fine: Grid, values: Floats, weights: Floats) -> "Side":
        placed = Placed.of(coarse_axis(fine.axes[0], fine.sums(weights)), values)
        mass = Grid(placed).sums(weights)
        return cls(placed, mass, ways_in_pairs(placed.axis, mass))

    @property
    def main_ways(self) -> Floats:
        return self.ways[:, : _WAYS_OF_A_CATEGORY if self.placed.axis.kind == "groups" else _WAYS_OF_A_NUMBER]


def tried_pair(first: Side, second: Side, pulls: Floats, bends: Floats) -> tuple[float, Effect]:
    """With the logarithm of its Bayes factor."""
    prior = pair_prior(first.ways, second.ways, first.mass, second.mass)
    effect = Effect(Grid(first.placed, second.placed), prior, _SHARES_OF_TRAITS)
    return effect.try_out(pulls, bends), effect


class PairSearch:
    """There must be two sides at least."""

    def __init__(self, sides: Mapping[int, Side], posterior: Posterior, seed: int) -> None:
        self._sides, self._terms, self._posterior = sides, list(sides), posterior
        widths, rows = [side.main_ways.shape[1] for side in sides.values()], len(posterior.target)
        self._starts = np.cumsum(widths) - widths
        wanted = max(int(_WORK / (sum(widths) ** 2 * min(posterior.lines, _MOST_LINES))), _FEWEST_ROWS)
        self._rows = np.sort(np.random.default_rng(seed).choice(rows, min(wanted, rows), replace=False))
        by_side = [side.placed.at_rows(side.main_ways, self._rows) for side in sides.values()]
        self._ways = np.concatenate(by_side, axis=1, dtype=np.float32)
        # The best of many pairs is good by luck.
        self._least_evidence = max(0.5 * math.log(math.comb(len(sides), 2)) - 1.0, 0.0)

    def best(self, most: int) -> list[Effect]:
        """Of the pairs that are not yet in the model."""
        pulls, bends = self._posterior.pulls_and_bends()
        taken = {effect.terms for effect in self._posterior.effects}
        shortlist = [pair for pair in self._ranked(pulls, bends.mean) if pair not in taken][: _SHORTLIST * most]
        tried = [tried_pair(self._sides[first], self._sides[second], pulls, bends.mean) for first, second in shortlist]
        tried.sort(key=lambda found: -found[0])
        return [effect for evidence, effect in tried[:most] if evidence > self._least_evidence]

    def _ranked(self, pulls: Floats, bends: Floats) -> list[Pair]:
        """By a rough look at all at once, with each product of two ways taken as independent of the others."""
        ways, squares, bends = self._ways, self._ways**2, bends[self._rows].astype(np.float32)
        seen = squares.T @ (bends[:, None] * squares)
        variances = (_SIZES / bends.sum())[:, None, None]
        shrinking, cost = variances / (1 + variances * seen), np.log1p(variances * seen)
        evidence = np.zeros((len(self._terms), len(self._terms)))
        for line in pulls[self._rows, :_MOST_LINES].T.astype(np.float32):
            by_product = (ways.T @ (line[:, None] * ways)) ** 2 * shrinking - cost
            by_pair = np.add.reduceat(np.add.reduceat(by_product, self._starts, axis=1), self._starts, axis=2)
            evidence += np.logaddexp(0.0, by_pair.max(axis=0) / 2)
        firsts, seconds = np.triu_indices(len(self._terms), 1)
        order = np.argsort(-evidence[firsts, seconds], kind="stable").tolist()
        return [(self._terms[firsts[place]], self._terms[seconds[place]]) for place in order]
