"""How much of each trait the tables have, by marginal likelihood.

The solver fits the real target, and also a few that were drawn from the model itself. A trait that comes out larger on
the real one than on those has too small a variance. That is MacKay's rule, with the degrees of freedom found by trial.
"""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.smoothing.effect import Effect

# How much one trait's variance differs between tables, as the spread of its logarithm.
_DISAGREEMENT = 1.5
_LEAST, _GREATEST = 1e-14, 1e3
_TINY = 1e-9


def learn_variances(effects: Sequence[Effect], lines: int) -> None:
    if not effects:
        return
    sizes, freedoms = zip(*(_size_and_freedom(effect, lines) for effect in effects), strict=True)
    for effect, freedom in zip(effects, freedoms, strict=True):
        effect.freedom = float(freedom.sum())
    size, freedom = np.concatenate(sizes) + _TINY, np.concatenate(freedoms) + _TINY
    wished = np.log(np.concatenate([effect.variances for effect in effects]) * size / freedom)

    # Where the rows say little of a trait in one table, it follows the same trait in the others.
    certainty = (size + freedom) / 4
    say = certainty / (certainty + _DISAGREEMENT**-2)
    _, trait_of = np.unique([trait for effect in effects for trait in effect.prior.traits], return_inverse=True)
    usual = (np.bincount(trait_of, say * wished) / np.bincount(trait_of, say))[trait_of]
    variances = np.clip(np.exp(say * wished + (1 - say) * usual), _LEAST, _GREATEST)
    cuts = np.cumsum([len(effect.variances) for effect in effects])[:-1]
    for effect, own in zip(effects, np.split(variances, cuts), strict=True):
        effect.variances = own


def _size_and_freedom(effect: Effect, lines: int) -> tuple[Floats, Floats]:
    """For each trait, its part of the amounts' squares in prior variances: on the real target, and on a drawn one."""
    spreads = effect.spreads
    shares, squares = effect.variances[:, None] * effect.prior.spectra / spreads.T, effect.amounts**2 / spreads
    return shares @ squares[:, :lines].sum(axis=1), lines * shares @ squares[:, lines:].mean(axis=1)
