"""One of Newton's steps for all the tables at once, by conjugate gradients. No matrix of all of them is ever made."""

from collections.abc import Callable, Sequence

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.smoothing import cells
from ml.models.additive.smoothing.effect import Effect
from ml.models.linear.losses import Curvature

_LEAST_CURVATURE = 1e-6
# In the units of a log-likelihood: in all, or for each row where that is more.
_NEGLIGIBLE_GAIN, _NEGLIGIBLE_BY_ROW = 0.05, 1e-5
_TINY = 1e-300


class Bends:
    """The loss's curvature in each row. Arrays of scores here are by row, target and line."""

    def __init__(self, curvature: Curvature, weights: Floats) -> None:
        self.mean: Floats = np.maximum(curvature.own.mean(axis=0), _LEAST_CURVATURE) * weights
        self._chances = None if curvature.coupling is None else np.ascontiguousarray(curvature.coupling.T)[:, None]
        self._own = self.mean[:, None, None] if self._chances is None else self._chances * weights[:, None, None]

    def times(self, scores: Floats, rows: slice) -> Floats:
        if self._chances is not None:
            scores = scores - np.einsum("rtl,rul->rt", scores, self._chances[rows])[..., None]
        return scores * self._own[rows]

    def as_pulls(self, errors: Floats) -> Floats:
        """From standard normal errors, pulls that vary as those of real rows would."""
        pulls = errors * np.sqrt(self._own)
        return pulls if self._chances is None else pulls - self._chances * pulls.sum(axis=2, keepdims=True)


class Step:
    """Here the amounts of all the effects are one array. It has the columns of the first so many `targets`."""

    def __init__(self, effects: Sequence[Effect], bends: Bends, targets: int, lines: int) -> None:
        self._effects, self._bends, self._targets, self._lines = effects, bends, targets, lines
        self._grids = [effect.grid for effect in effects]
        self._cuts = np.cumsum([len(effect.amounts) for effect in effects])[:-1]
        self.amounts = np.concatenate([effect.amounts[:, : targets * lines] for effect in effects])
        self.spreads = np.concatenate([effect.spreads for effect in effects])
        for effect in effects:
            effect.bend(bends.mean)

    def change(self, pulls: Floats, errors: Floats, most_passes: int) -> Floats:
        """Towards the optimum. `pulls` are the rows' on the real target, and `errors` those of the drawn ones."""
        lines = self._lines
        # On a drawn target, a row pulls by its error and by what the amounts still miss of the true ones.
        missed = np.zeros_like(self.amounts)
        if self._targets > 1:
            drawn = np.concatenate([effect.draws for effect in self._effects]) * np.sqrt(self.spreads)
            missed[:, lines:] = drawn - self.amounts[:, lines:]
        own_pulls = np.concatenate([pulls[:, None], self._bends.as_pulls(errors[:, : self._targets - 1])], axis=1)
        left = self._through_rows(missed, own_pulls) - self.amounts / self.spreads

        change, direction = np.zeros_like(left), self._by_effect(Effect.answer_to, left)
        size, negligible = self._dot(left, direction), max(_NEGLIGIBLE_GAIN, _NEGLIGIBLE_BY_ROW * len(pulls))
        for _ in range(most_passes):
            curved = self._through_rows(direction) + direction / self.spreads
            length = size / (self._dot(direction, curved) + _TINY)
            change += length * direction
            if np.mean(length * size) < negligible:
                break
            left -= length * curved
            answer = self._by_effect(Effect.answer_to, left)
            size_before, size = size, self._dot(left, answer)
            direction = answer + size / (size_before + _TINY) * direction
        return change

    def scores_of(self, amounts: Floats) -> Floats:
        """On the real target."""
        return cells.totals(self._grids, self._tables(np.ascontiguousarray(amounts[:, : self._lines])))

    def penalty(self, amounts: Floats) -> float:
        return 0.5 * float((amounts[:, : self._lines] ** 2 / self.spreads).sum())

    def settle_on(self, amounts: Floats) -> None:
        for effect, own in zip(self._effects, np.split(amounts, self._cuts), strict=True):
            effect.amounts[:, : own.shape[1]] = own

    def _through_rows(self, amounts: Floats, further_pulls: Floats | None = None) -> Floats:
        """The loss's curvature times these amounts."""
        tables, columns = self._tables(amounts), amounts.shape[1]

        def pulls_of(rows: slice) -> Floats:
            scores = np.zeros((rows.stop - rows.start, columns))
            for grid, table in zip(self._grids, tables, strict=True):
                grid.gather(table, rows, scores)
            pulls = self._bends.times(scores.reshape(-1, self._targets, self._lines), rows)
            if further_pulls is not None:
                pulls += further_pulls[rows]
            return pulls.reshape(-1, columns)

        sums = cells.sums(self._grids, pulls_of, columns)
        return np.concatenate([effect.prior.along(own) for effect, own in zip(self._effects, sums, strict=True)])

    def _tables(self, amounts: Floats) -> list[Floats]:
        parts = np.split(amounts, self._cuts)
        return [effect.prior.table(own) for effect, own in zip(self._effects, parts, strict=True)]

    def _by_effect(self, function: Callable[[Effect, Floats], Floats], columns: Floats) -> Floats:
        return np.concatenate(list(map(function, self._effects, np.split(columns, self._cuts))))

    def _dot(self, first: Floats, second: Floats) -> Floats:
        """Each target is a problem of its own. Its lines are one, so they share its product."""
        by_target = np.einsum("ij,ij->j", first, second).reshape(self._targets, self._lines).sum(axis=1)
        return np.repeat(by_target, self._lines)
