"""The best threshold in a sorted list. Both scans divide and take logarithms only where a cut might be the best."""

import math

from ml.base.arrays import Floats, Ints
from ml.base.kernels import routine
from ml.models.trees.exact.criteria import (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    clear,
    copy,
    mass_after_split,
    mass_of,
    weight_of,
)
from ml.models.trees.layout import BASE, BEST_LEFT, LEFT, MISSING, SCALE, Rules
from ml.models.trees.words import LABEL_MASK, RANK_SHIFT, ROW_BITS, ROW_MASK


@routine
def best_cut(
    words: Ints, known: int, moments: Floats, tallies: Floats, rules: Rules, lightest: float, tolerance: float
) -> tuple[float, int, int]:
    """The gain, the last position on the left, and the branch of missing values. Leaves BEST_LEFT filled."""
    learns_side = known < len(words) and not rules.fractional
    gain, position, missing_branch = -1.0, -1, 1
    for side in range(1, -1 if learns_side else 0, -1):
        if side == 0:
            copy(tallies[MISSING], tallies[LEFT])
        else:
            clear(tallies[LEFT])
        # With missing values on the right, the last cut parts them from all the rest.
        scanned = words[: known + 1 if learns_side and side == 1 else known]
        bar = gain + tolerance if position >= 0 else -1.0
        if rules.criterion == SQUARED_ERROR or (rules.criterion == GINI and tallies.shape[1] == 2):
            found, cut = _scan_moments(scanned, moments, tallies, rules, lightest, bar, tolerance)
        else:
            found, cut = _scan_classes(scanned, moments, tallies, rules, lightest, bar, tolerance)
        if cut >= 0:
            gain, position, missing_branch = found, cut, side
    return gain, position, missing_branch


@routine
def _scan_moments(
    words: Ints, moments: Floats, tallies: Floats, rules: Rules, lightest: float, bar: float, tolerance: float
) -> tuple[float, int]:
    """For squared error, and for the Gini index of two classes, which is twice the variance of their labels."""
    binary = rules.criterion == GINI
    from_words = binary and rules.unit_weights
    weight = weight_of(tallies[BASE], rules.criterion)
    mean = tallies[BASE, 1] / weight
    scale = 2.0 * weight if binary else weight
    left_weight, left_sum = weight_of(tallies[LEFT], rules.criterion), tallies[LEFT, 1]
    gain, cut, best_weight, best_sum = -1.0, -1, 0.0, 0.0
    bar /= scale
    tolerance /= scale
    for position in range(len(words) - 1):
        word = words[position]
        if from_words:
            left_weight += 1.0
            left_sum += (word >> ROW_BITS) & 1
        else:
            left_weight += moments[word & ROW_MASK, 0]
            left_sum += moments[word & ROW_MASK, 1]
        excess = left_sum - mean * left_weight
        balance = left_weight * (weight - left_weight)
        if (excess * excess > bar * balance) & ((word ^ words[position + 1]) >> RANK_SHIFT != 0):  # noqa: SIM102
            if left_weight >= lightest and weight - left_weight >= lightest:
                gain, cut, best_weight, best_sum = excess * excess / balance, position, left_weight, left_sum
                bar = gain + tolerance
    if cut >= 0:
        tallies[BEST_LEFT, 0] = best_weight - best_sum if binary else best_weight
        tallies[BEST_LEFT, 1] = best_sum
    return gain * scale, cut


@routine
def _scan_classes(
    words: Ints, moments: Floats, tallies: Floats, rules: Rules, lightest: float, bar: float, tolerance: float
) -> tuple[float, int]:
    """Keeps the scaled sum of each class's squared excess on the left, in constant time a row.

    Unscaled, that gives the Gini gain. Scaled by the class shares it gives chi-squared, which bounds information gain.
    """
    base, left, scale = tallies[BASE], tallies[LEFT], tallies[SCALE]
    weight, left_weight = weight_of(base, rules.criterion), weight_of(left, rules.criterion)
    base_mass = mass_of(base, rules.criterion)
    squares = cross = constant = 0.0
    for label in range(len(base)):
        share = base[label] / weight
        scale[label] = weight if rules.criterion != ENTROPY else weight / (math.log(2.0) * max(share, 1e-300))
        if share > 0.0:
            squares += scale[label] * left[label] * left[label]
            cross += scale[label] * left[label] * share
            constant += scale[label] * share * share
    # Rounding in the running sums must never hide a better cut.
    slack = 1e-12 * constant * weight * weight
    gain, cut, per_weight = -1.0, -1, 1.0 / weight
    for position in range(len(words) - 1):
        word = words[position]
        label = (word >> ROW_BITS) & LABEL_MASK
        step = 1.0 if rules.unit_weights else moments[word & ROW_MASK, 0]
        scaled = scale[label] * step
        squares += scaled * (2.0 * left[label] + step)
        cross += scaled * base[label] * per_weight
        left[label] += step
        left_weight += step
        bound = squares + slack + left_weight * (constant * left_weight - 2.0 * cross)
        hopeful = bound > bar * left_weight * (weight - left_weight)
        if not (hopeful & ((word ^ words[position + 1]) >> RANK_SHIFT != 0)):
            continue
        if left_weight < lightest or weight - left_weight < lightest:
            continue
        if _inside_a_run(words, position) and left_weight - step >= lightest:
            next_step = 1.0 if rules.unit_weights else moments[words[position + 1] & ROW_MASK, 0]
            if weight - left_weight - next_step >= lightest:
                continue
        found = base_mass - mass_after_split(left, base, left_weight, weight, rules.criterion)
        if found > bar:
            gain, cut, bar = found, position, found + tolerance
            copy(left, tallies[BEST_LEFT])
    return gain, cut


@routine
def _inside_a_run(words: Ints, position: int) -> bool:
    """Gain is convex along rows of one class, so a cut between two of them is no better than one of its neighbours."""
    if position == 0 or position + 2 >= len(words):
        return False
    same_class = ((words[position] ^ words[position + 1]) >> ROW_BITS) & LABEL_MASK == 0
    cut_before = (words[position - 1] ^ words[position]) >> RANK_SHIFT != 0
    cut_after = (words[position + 1] ^ words[position + 2]) >> RANK_SHIFT != 0
    return bool(same_class & cut_before & cut_after)
