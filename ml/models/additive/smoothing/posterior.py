"""The state of an additive fit: its tables, the rows' scores, and for a number its noise."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Floats, Records
from ml.models.additive.smoothing import cells
from ml.models.additive.smoothing.cells import Grid
from ml.models.additive.smoothing.effect import Effect
from ml.models.additive.smoothing.newton import Bends, Step
from ml.models.additive.smoothing.priors import levels_prior
from ml.models.additive.smoothing.variances import learn_variances
from ml.models.linear.losses import Loss

_DRAWN_LINES = 3
_HALVINGS = 8
_FIRST_NOISE, _LEAST_NOISE = 0.3, 1e-10
# The base's prior variance, which leaves it free.
_FREE = 1e3
# In standard deviations of the residuals. Nearer rows are never outliers.
_NEAREST_OUTLIER = 3.0


class Posterior:
    """The `weights` count independent rows, and a number as the target is standardised.

    A row's score is its `offsets`, plus a base, plus its value in each of the `effects`.
    """

    def __init__(self, loss: Loss, target: Records, weights: Floats, seed: int, learns: bool = True) -> None:
        self.loss, self.target, self.weights, self.lines = loss, target, weights, loss.lines
        self.noise = 1.0 if loss.can_separate else _FIRST_NOISE
        self.effects: list[Effect] = []
        self._random, self._trust = np.random.default_rng(seed), np.ones(len(target))
        self._drawn = max(_DRAWN_LINES // self.lines, 1) if learns else 0
        self._errors = self._random.standard_normal((len(target), self._drawn, self.lines))
        self._first_base = loss.best_intercepts(target, weights)
        self.scores = np.tile(self._first_base, (len(target), 1))
        self._base = Effect(Grid.of_codes(np.zeros(len(target), np.int64)), levels_prior(2, "base"), np.array([_FREE]))
        self._base.amounts, self._base.draws = self._zeros(self._base), self._zeros(self._base)[:, self.lines :]

    @property
    def base(self) -> Floats:
        return np.asarray(self._first_base + self.table_of(self._base)[0])

    def add(self, effect: Effect) -> None:
        effect.amounts = self._zeros(effect)
        effect.draws = self._random.choice([-1.0, 1.0], effect.amounts[:, self.lines :].shape)
        self.effects.append(effect)

    def take_over(self, effects: Sequence[Effect], noise: float) -> None:
        """Effects that were fitted to a sample, and now have grids of these rows."""
        self.effects, self.noise = list(effects), noise
        self.scores += self.scores_of(effects)

    def remove(self, effects: Sequence[Effect]) -> None:
        self.scores -= self.scores_of(effects)
        self.effects = [effect for effect in self.effects if effect not in effects]

    def freeze(self, effect: Effect, table: Floats) -> None:
        """From now on its part of the scores is this table's."""
        self.remove([effect])
        self.scores += cells.totals([effect.grid], [table])

    def table_of(self, effect: Effect) -> Floats:
        return effect.prior.table(np.ascontiguousarray(effect.amounts[:, : self.lines]))

    def scores_of(self, effects: Sequence[Effect]) -> Floats:
        if not effects:
            return np.zeros_like(self.scores)
        return cells.totals([effect.grid for effect in effects], list(map(self.table_of, effects)))

    def loss_at(self, scores: Floats) -> float:
        """As a negative log-likelihood."""
        return float(self.loss.losses_and_slopes(scores.T.copy(), self.target)[0] @ self._precisions)

    def pulls_and_bends(self) -> tuple[Floats, Bends]:
        """The loss's downward slope by each row's scores, and its curvature."""
        scores = self.scores.T.copy()
        bends = Bends(self.loss.curvature(scores), self._precisions)
        return -(self.loss.losses_and_slopes(scores, self.target)[1] * self._precisions).T, bends

    def improve(self, most_passes: int, with_draws: bool = True) -> float:
        """Take one of Newton's steps. Gives what it gained."""
        pulls, bends = self.pulls_and_bends()
        step = Step([self._base, *self.effects], bends, 1 + self._drawn * with_draws, self.lines)
        change = step.change(pulls, self._errors, most_passes)
        moves, before = step.scores_of(change), self.loss_at(self.scores) + step.penalty(step.amounts)
        for _ in range(_HALVINGS):
            gain = before - self.loss_at(self.scores + moves) - step.penalty(step.amounts + change)
            if gain >= 0:
                break
            moves /= 2
            change[:, : self.lines] /= 2
        self.scores += moves
        step.settle_on(step.amounts + change)
        return gain

    def learn(self, doubting_outliers: bool = True) -> None:
        """Renew the priors' variances and the noise, from the last step."""
        learn_variances(self.effects, self.lines)
        if not self.loss.can_separate:
            self._weigh_residuals(doubting_outliers)

    def trust_all_rows(self) -> None:
        self._trust = np.ones(len(self.target))

    def _weigh_residuals(self, doubting_outliers: bool) -> None:
        """A few rows far off the fit would have whole tables made for them, so they count for less in that choice.

        As in adaptive Huber regression, "far" grows with the rows for each degree of freedom.
        """
        squares, rows = (self.target - self.scores[:, 0]) ** 2, self.weights.sum()
        freedom = 1 + sum(effect.freedom for effect in self.effects)
        left = max(rows - freedom, rows / 5)
        self.noise = max(float(self.weights * self._trust @ squares) / left, _LEAST_NOISE)
        if doubting_outliers:
            far = max(_NEAREST_OUTLIER**2, rows / freedom) * max(self.weights @ squares / left, _LEAST_NOISE)
            self._trust = far / np.maximum(squares, far)

    @property
    def _precisions(self) -> Floats:
        return self.weights * self._trust / self.noise

    def _zeros(self, effect: Effect) -> Floats:
        return np.zeros((effect.prior.spectra.shape[1], (1 + self._drawn) * self.lines))
