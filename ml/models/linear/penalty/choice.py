"""Choosing each group's ridge penalty: a few rough fits, each under the penalties that the last one suggests."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.threads import spans
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.penalty import evidence
from ml.models.linear.penalty.evidence import CANDIDATES
from ml.models.linear.penalty.groups import Groups
from ml.models.problem import Problem
from ml.models.worth import design_effect, weight_of_one_row

_ROUNDS = 4
_FOLDS = 3
_LEAST_NOISE = 1e-12
_NEARLY_ALL = 0.95
_CELLS_AT_ONCE = 400_000
# The curvature among numbers is judged from a sample, of about so many rows, columns and classes.
_SAMPLED_ROWS, _SAMPLED_COLUMNS, _SAMPLED_LINES = 2000, 128, 6
_PROBED_COLUMNS = 8

# Given a penalty for each term, it takes some steps from where it last stopped. It gives the coefficients of each fit.
Advance = Callable[[Floats], list[Floats]]


def choose_penalties(
    problem: Problem, groups: Groups, likelihoods: list[Likelihood], advance: Advance, sparse: bool
) -> Floats:
    """A penalty for each group. Fits of each class against the rest share them."""
    judge = _Judge(problem, groups, likelihoods, sparse)
    usual = np.ones(groups.count)
    # So that many numbers together move a score about as far as a few.
    usual[: len(groups.dense)] = [max(len(terms) / 4, 1.0) for terms in groups.dense]
    # An exponential prior on the coefficients' spread, which finds it quite likely that a group does nothing.
    spreads = np.sqrt(usual[:, None] / CANDIDATES)
    belief = np.log(spreads) - spreads
    places, every_group = belief.argmax(axis=1), np.arange(groups.count)
    for _ in range(_ROUNDS):
        penalties, unit = CANDIDATES[places] * judge.unit, judge.unit
        fits = advance(groups.by_term(penalties))
        judge.measure_noise(fits, groups.by_term(penalties))
        merits = judge.merits(fits, penalties / judge.unit, belief)
        earlier, places = places, merits.argmax(axis=1)
        gain = (merits[every_group, places] - merits[every_group, earlier]).sum()
        if gain < max(1.0, 1e-4 * problem.rows) and judge.unit > unit / 2:
            break
    return np.asarray(CANDIDATES[places] * judge.unit)


class _Judge:
    """Penalties here are for rows that weigh one `unit`. If `sparse`, terms that the lasso holds at 0 have no say."""

    def __init__(self, problem: Problem, groups: Groups, likelihoods: list[Likelihood], sparse: bool) -> None:
        self.unit = self._weight_of_one_row = weight_of_one_row(problem)
        self._problem, self._groups, self._likelihoods, self._sparse = problem, groups, likelihoods, sparse
        self._design = likelihoods[0].design
        # A few copies among the rows are not worth the noise of holding rows out.
        self._clusterings = [one for one in problem.ties.clusterings() if one.max() < _NEARLY_ALL * problem.rows]
        self._last_slopes: Floats | None = None

    def measure_noise(self, fits: list[Floats], penalties: Floats) -> None:
        """A row of a number tells more, the less noise there is. Its likeliest variance counts the penalty too."""
        if not self._problem.classes:
            [likelihood], [fit] = self._likelihoods, fits
            squares = 2.0 * likelihood.loss_and_gradient(fit)[0] + float(penalties @ fit[0] ** 2)
            self.unit = self._weight_of_one_row * max(squares / likelihood.weights.sum(), _LEAST_NOISE)

    def merits(self, fits: list[Floats], penalties: Floats, belief: Floats) -> Floats:
        """For each group, the logarithm of how likely each candidate is."""
        merits, dense = belief.copy(), self._groups.dense
        for group, terms in enumerate(dense):
            if len(terms):
                merits[group] += self._evidence_of_numbers(fits, terms, penalties[group])
        if len(self._groups.edges) > 1:
            merits[len(dense) :] = self._merits_of_levels(fits, belief[len(dense) :])
        return merits

    def _evidence_of_numbers(self, fits: list[Floats], terms: Ints, penalty: float) -> Floats:
        own = np.concatenate(fits)[:, terms]
        if self._sparse:
            in_use = own.any(axis=0)
            terms, own = terms[in_use], own[:, in_use]
        if not (size := float((own * own).sum())):
            return np.zeros(len(CANDIDATES))
        # Rows and columns are thinned alike, which keeps the shape of the spectrum.
        share = min(_SAMPLED_COLUMNS / min(len(terms), self._problem.rows), 1.0)
        rows = self._shuffled_rows[: round(share * self._problem.rows)]
        sample = [likelihood.take(rows, self._problem.rows / len(rows)) for likelihood in self._likelihoods]
        amounts, bends = sample[0].design.dense[terms], self._slopes_and_bends(sample, fits, slice(0, len(rows)))[1]

        scores = own @ amounts
        bend = float((bends * _centred(scores, bends) ** 2).sum()) / size
        columns, lines = _evenly(amounts, round(share * len(terms))), _evenly(bends, _SAMPLED_LINES)
        spectrum = np.concatenate([_spectrum(columns, line) for line in lines])
        repeats = len(terms) / len(columns) * len(bends) / len(lines) * self._free_share
        # Squares are exactly quadratic, so they need no allowance for a curvature that changes.
        whole_bend = float(bends.sum()) if self._problem.classes else np.inf
        numbers = evidence.Numbers(penalty, spectrum, repeats, size, bend, whole_bend)
        return evidence.of_numbers(numbers, self._worth_of_a_row(fits, terms))

    def _worth_of_a_row(self, fits: list[Floats], terms: Ints) -> float:
        """As a share of an independent one's, for learning these terms. It is judged once, under the first fit."""
        if not self._clusterings:
            return 1.0
        if self._last_slopes is None:
            if self._problem.ties.times is None:
                # Enough numbers can tell entities apart, and would hide how alike each one's rows are.
                fits = [np.where(np.isin(np.arange(fit.shape[1]), terms), 0.0, fit) for fit in fits]
            slopes = np.concatenate(
                [self._slopes_and_bends(self._likelihoods, fits, rows)[0][-1] for rows in self._pieces()]
            )
            self._last_slopes = slopes - slopes.mean()
        probes = self._design.dense[_evenly(terms, _PROBED_COLUMNS)]
        return 1.0 / design_effect(probes * self._last_slopes, self._clusterings)

    def _merits_of_levels(self, fits: list[Floats], belief: Floats) -> Floats:
        """Where rows are tied, the evidence only sets the least penalty, and held-out rows choose from there up."""
        edges = self._groups.edges
        whole, *parts = self._sums_by_part(fits)
        pulls, bends = whole
        merits = belief + self._free_share * evidence.of_levels(pulls / np.sqrt(self._free_share), bends, edges)
        if not parts:
            return merits
        gains = sum(evidence.held_out_gains(*sides, edges) for sides in zip(parts[::2], parts[1::2], strict=True))
        too_weak = np.arange(len(CANDIDATES)) < merits.argmax(axis=1)[:, None]
        return np.where(too_weak, -np.inf, belief + gains)

    def _sums_by_part(self, fits: list[Floats]) -> list[tuple[Floats, Floats]]:
        """Each term's pull and bend: in all the rows, and then on each side of each fold."""
        coefficients, parts = np.concatenate(fits), self._parts
        slope_sums, bend_sums = np.zeros((2, len(parts), *coefficients.shape))
        for rows in self._pieces():
            slopes, bends = self._slopes_and_bends(self._likelihoods, fits, rows)
            for part, flags in enumerate(parts):
                self._design.add_level_sums(slopes * flags[rows], rows, slope_sums[part])
                self._design.add_level_sums(bends * flags[rows], rows, bend_sums[part], power=2)
        if self._sparse:
            slope_sums *= coefficients != 0
            bend_sums *= coefficients != 0
        return list(zip(bend_sums * coefficients - slope_sums, bend_sums, strict=True))

    def _slopes_and_bends(
        self, likelihoods: list[Likelihood], fits: list[Floats], rows: slice
    ) -> tuple[Floats, Floats]:
        slopes, bends = [], []
        for likelihood, coefficients in zip(likelihoods, fits, strict=True):
            scores = likelihood.design.scores(coefficients, rows)
            bends.append(likelihood.loss.curvature(scores).own)
            slopes.append(likelihood.loss.losses_and_slopes(scores, likelihood.target[rows])[1])
        weights = likelihoods[0].weights[rows] / self.unit
        return np.concatenate(slopes) * weights, np.concatenate(bends) * (weights / self._free_share)

    def _pieces(self) -> list[slice]:
        lines = len(self._likelihoods) * self._likelihoods[0].loss.lines
        return spans(self._problem.rows, max(_CELLS_AT_ONCE // (8 * lines + len(self._design.dense)), 256))

    @cached_property
    def _free_share(self) -> float:
        """Of several lines only the differences matter, so their curvature lies in one direction fewer."""
        lines = self._likelihoods[0].loss.lines
        return max(lines - 1, 1) / lines

    @cached_property
    def _shuffled_rows(self) -> Ints:
        rows = self._problem.rows
        return np.random.default_rng(0).choice(rows, min(rows, _SAMPLED_ROWS), replace=False)

    @cached_property
    def _parts(self) -> list[Flags]:
        problem, parts = self._problem, [np.ones(self._problem.rows, bool)]
        for tested in problem.ties.folds(problem.target, _FOLDS, problem.seed) if self._clusterings else ():
            is_tested = np.zeros(problem.rows, bool)
            is_tested[tested] = True
            parts += [problem.ties.learnable(tested, problem.rows), is_tested]
        return parts


def _evenly(items: Records, count: int) -> Records:
    """At most so many, from the first to the last."""
    return items.take(np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(np.int64), axis=0)


def _centred(lines: Floats, bends: Floats) -> Floats:
    """Less what the intercept would take."""
    return np.asarray(
        lines - (lines * bends).sum(axis=-1, keepdims=True) / (bends.sum(axis=-1, keepdims=True) + 1e-300)
    )


def _spectrum(columns: Floats, bends: Floats) -> Floats:
    """The eigenvalues of the curvature among these columns, by the smaller of the two matrices that have them."""
    scaled = _centred(columns, bends) * np.sqrt(bends)
    products = scaled @ scaled.T if len(scaled) <= len(bends) else scaled.T @ scaled
    return np.asarray(np.maximum(np.linalg.eigvalsh(products), 0.0))
