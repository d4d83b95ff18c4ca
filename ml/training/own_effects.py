"""Whether a number's values each have an effect of their own, with no regard to their order."""

import numpy as np

from ml.base.arrays import Floats, Ints

# With fewer values, a smooth curve is as jagged as chance is.
_FEWEST_VALUES = 8
_MOST_CLASSES = 5
# In standard errors. The chance that noise passes it is a few in a million.
_SIGNIFICANT = 4.5
# No pair of neighbours counts for more than three standard errors, so that a step or a spike is not enough.
_MOST_OF_A_PAIR = 9.0
# Of the variance between all values, neighbours must show this share. Codes show about 1, and a curve about 0.
_LIKE_DISTANT_VALUES = 0.6
# In standard errors. Codes show such a trend in one table of a thousand.
_TREND = 3.3


def outcomes_of(target: Floats, is_regression: bool) -> Floats:
    """For each row its rank, which no wild target sways, or a flag for each of the commonest classes."""
    _, places, counts = np.unique(target, return_inverse=True, return_counts=True)
    if is_regression:
        return np.asarray((np.cumsum(counts) - counts / 2)[places, None] / len(target))
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CLASSES, len(counts) - 1)]
    return np.asarray(places[:, None] == commonest, np.float64)


def has_own_effects(values: Floats, outcomes: Floats) -> bool:
    _, value_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A number that is mostly one value is an amount that is mostly 0.
    if not _FEWEST_VALUES <= len(counts) <= len(values) / 2 or counts.max() > len(values) / 2:
        return False
    pair_weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    is_jagged, near, distant = False, 0.0, 0.0
    for outcome in outcomes.T:
        means = np.bincount(value_of, outcome) / counts
        noise = np.sum((outcome - means[value_of]) ** 2) / (len(values) - len(counts))
        # Without any effect, each of these has the noise as its mean.
        steps = pair_weights * np.diff(means) ** 2
        is_jagged |= _exceed_noise(steps, noise)
        near += np.sum(steps - noise) / (2 * pair_weights.sum())
        between = _variance_between(means, counts, noise)
        distant += between
        if _has_trend(means, max(between, 0.0) + noise / counts):
            return False
    return is_jagged and bool(near >= _LIKE_DISTANT_VALUES * distant)


def _exceed_noise(steps: Floats, noise: float) -> bool:
    """Each ratio is chi-squared, with a variance of 2, and shares a value with each neighbour, which adds 1."""
    ratios = np.minimum(steps / max(noise, 1e-12), _MOST_OF_A_PAIR)
    return bool(ratios.sum() - len(steps) > _SIGNIFICANT * np.sqrt(3 * len(steps)))


def _variance_between(means: Floats, counts: Ints, noise: float) -> float:
    """That of the values' true means, as a one-way analysis of variance estimates it."""
    rows = counts.sum()
    squares = counts @ (means - counts @ means / rows) ** 2
    return float((squares - (len(counts) - 1) * noise) / (rows - counts @ counts / rows))


def _has_trend(means: Floats, variances: Floats) -> bool:
    """Whether the means rise or fall with the values' order, by more than their scatter explains."""
    weights, places = 1 / np.maximum(variances, 1e-12), np.arange(len(means), dtype=np.float64)
    places -= np.average(places, weights=weights)
    return bool(abs(weights @ (places * means)) > _TREND * np.sqrt(weights @ places**2))
