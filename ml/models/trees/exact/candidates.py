"""Scoring each feature's best split at a node, and choosing among the features."""

import math

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import routine
from ml.models.trees.exact.category_splits import best_subset, multiway_gain, tally_levels
from ml.models.trees.exact.criteria import (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    TOLERANCE,
    add,
    clear,
    copy,
    mass_of,
    weight_of,
    xlog2x,
)
from ml.models.trees.exact.numeric_splits import best_cut
from ml.models.trees.layout import (
    BASE,
    BEST_LEFT,
    FULL_COST,
    MANY_LEVELS,
    MISSING,
    NO_COST,
    SPREAD,
    WHOLE,
    Rules,
    Search,
    add_row,
)
from ml.models.trees.words import MISSING_RANK, RANK_SHIFT


@routine
def score_feature(
    words: Ints,
    level_count: int,
    extra_bits: float,
    impurity: float,
    search: Search,
    rules: Rules,
    candidate: np.void,
    cut: np.void,
) -> bool:
    """Fill in the best split of one list, if it has any. For a category, `search.levels` then holds the branches."""
    tallies, table, criterion = search.tallies, search.table, rules.criterion
    known = len(words)
    clear(tallies[MISSING])
    while words[known - 1] >> RANK_SHIFT == MISSING_RANK:
        known -= 1
        add_row(words[known], search.moments, rules, criterion == SQUARED_ERROR, tallies[MISSING])
    copy(tallies[WHOLE], tallies[BASE])
    if rules.fractional:
        add(tallies[MISSING], -1.0, tallies[BASE])
    weight = weight_of(tallies[WHOLE], criterion)
    tolerance = TOLERANCE * weight * (impurity if criterion == SQUARED_ERROR else 1.0)
    lightest = max(rules.min_leaf_weight - TOLERANCE * weight, 1e-14 * weight)
    cut["known"], cut["missing_branch"] = known, SPREAD

    branches, bits = 2, 0.0
    if level_count == 0:
        gain, cut["position"], side = best_cut(words, known, search.moments, tallies, rules, lightest, tolerance)
        if cut["position"] < 0:
            return False
        if known < len(words) and not rules.fractional:
            cut["missing_branch"] = side
        if rules.split_cost == FULL_COST:
            bits = extra_bits + math.log2(_count_cuts(words))
    else:
        levels = tally_levels(words[:known] if rules.fractional else words, search, rules)
        cut["position"] = levels
        if levels < 2:
            return False
        if rules.multiway:
            gain, branches = multiway_gain(table[:levels], tallies[BASE], criterion, lightest), levels
        else:
            gain = best_subset(levels, search, rules, lightest, tolerance)
        if gain < 0.0:
            return False
        if rules.split_cost != NO_COST and level_count > MANY_LEVELS:
            # A bit for each level's side, or for each degree of freedom that its own branch adds.
            bits = (levels - 2.0) * (_other_classes(tallies[WHOLE]) if rules.multiway else 1)
        elif rules.split_cost == FULL_COST and not rules.multiway:
            bits = math.log2((1 << (levels - 1)) - 1.0)
    if level_count == 0 or not rules.multiway:
        copy(tallies[BEST_LEFT], table[0])
        copy(tallies[BASE], table[1])
        add(table[0], -1.0, table[1])

    # Dividing by the whole weight scales the gain on the known rows by their share.
    candidate["score"] = (max(gain, 0.0) - bits * _mass_of_a_bit(tallies[WHOLE], impurity, criterion)) / weight
    candidate["branches"] = branches
    if rules.explain or rules.gain_ratio:
        _measure(table[:branches], tallies[BASE], weight, criterion, candidate)
    return True


@routine
def _count_cuts(words: Ints) -> float:
    cuts = 0
    for position in range(len(words) - 1):
        cuts += (words[position] ^ words[position + 1]) >> RANK_SHIFT != 0
    return float(cuts)


@routine
def _mass_of_a_bit(tally: Floats, impurity: float, criterion: int) -> float:
    """The gain that is as much evidence as one bit of information: 2 ln 2 on the chi-squared scale."""
    if criterion == ENTROPY:
        return 1.0
    return 2.0 * math.log(2.0) * impurity / (_other_classes(tally) if criterion == GINI else 1)


@routine
def _other_classes(tally: Floats) -> int:
    present = 0
    for part in tally:
        present += part > 0.0
    return max(present - 1, 1)


@routine
def _measure(table: Floats, base: Floats, weight: float, criterion: int, candidate: np.void) -> None:
    """The textbook's figures for a split. As in C4.5, missing values are one more part of the intrinsic value."""
    gain_criterion = SQUARED_ERROR if criterion == SQUARED_ERROR else ENTROPY
    known_weight = weight_of(base, criterion)
    gain, gini = mass_of(base, gain_criterion), 0.0
    spread = xlog2x(weight) - xlog2x(weight - known_weight)
    for branch in range(len(table)):
        gain -= mass_of(table[branch], gain_criterion)
        gini += mass_of(table[branch], GINI)
        spread -= xlog2x(weight_of(table[branch], criterion))
    candidate["gain"] = max(gain, 0.0) / weight
    candidate["intrinsic_value"] = max(spread / weight, 1e-300)
    candidate["gini_index"] = max(gini, 0.0) / known_weight


@routine
def rank_candidates(candidates: Records, order: Ints, places: int, tolerance: float, rules: Rules) -> None:
    """Move the best `places` of `order` to its front. Among equals, the earlier feature stays ahead."""
    average = 0.0
    for index in order:
        average += max(candidates[index]["score"], 0.0) / len(order)
    for place in range(min(places, len(order))):
        best, best_merit = place, -np.inf
        for position in range(place, len(order)):
            candidate = candidates[order[position]]
            merit = candidate["score"]
            if rules.gain_ratio:
                # C4.5: the highest ratio among those of at least average gain. A ratio is at most 1.
                ratio = merit / candidate["intrinsic_value"]
                merit = ratio if merit >= average - tolerance else max(ratio, -1.0) - 2.0
            if merit > best_merit + tolerance:
                best, best_merit = position, merit
        winner = order[best]
        for position in range(best, place, -1):
            order[position] = order[position - 1]
        order[place] = winner
