"""Splits of a categorical feature: a branch for each level, or the best two sets of levels."""

from ml.base.arrays import Floats, Ints
from ml.base.kernels import routine
from ml.models.trees.exact.criteria import SQUARED_ERROR, add, clear, copy, mass_after_split, mass_of, weight_of
from ml.models.trees.layout import BASE, BEST_LEFT, LEFT, MANY_LEVELS, Rules, Search, add_row
from ml.models.trees.words import RANK_SHIFT

# The rows of `Search.levels`.
CODE, BRANCH, ORDER = range(3)
# With many levels and more than two classes, levels are ordered by the share of each of this many classes.
_ORDERING_CLASSES = 32


@routine
def tally_levels(words: Ints, search: Search, rules: Rules) -> int:
    """Fill the table with a tally for each level in the list, each on a branch of its own."""
    count, code = 0, -1
    tally = search.table[0]
    for word in words:
        if word >> RANK_SHIFT != code:
            code = word >> RANK_SHIFT
            tally = search.table[count]
            clear(tally)
            search.levels[CODE, count] = code
            search.levels[BRANCH, count] = count
            count += 1
        add_row(word, search.moments, rules, rules.criterion == SQUARED_ERROR, tally)
    return count


@routine
def multiway_gain(table: Floats, base: Floats, criterion: int, lightest: float) -> float:
    """Negative unless, as in C4.5, at least two branches have the least leaf weight."""
    gain, heavy = mass_of(base, criterion), 0
    for level in range(len(table)):
        gain -= mass_of(table[level], criterion)
        heavy += weight_of(table[level], criterion) >= lightest
    return max(gain, 0.0) if heavy >= 2 else -1.0


@routine
def best_subset(count: int, search: Search, rules: Rules, lightest: float, tolerance: float) -> float:
    """Put each level on branch 0 or 1 and fill BEST_LEFT. The gain is negative if no split is allowed."""
    base, order, branches = search.tallies[BASE], search.levels[ORDER, :count], search.levels[BRANCH, :count]
    weight, base_mass = weight_of(base, rules.criterion), mass_of(base, rules.criterion)
    left = search.tallies[LEFT]
    # For two classes and for regression the best subset is a prefix of the levels ordered by their mean, unless the
    # least leaf weight rules it out.
    gain, constrained = -1.0, False
    one_order = len(base) == 2
    if one_order or count > MANY_LEVELS:
        for label in range(1 if one_order else 0, len(base)):
            if not one_order and not _among_commonest(base, label):
                continue
            for level in range(count):
                order[level] = level
                search.keys[level] = search.table[level, label] / weight_of(search.table[level], rules.criterion)
            _sort_by_key(order, search.keys)
            clear(left)
            left_weight, prefix = 0.0, 0
            for place in range(count - 1):
                add(search.table[order[place]], 1.0, left)
                left_weight += weight_of(search.table[order[place]], rules.criterion)
                found = max(base_mass - mass_after_split(left, base, left_weight, weight, rules.criterion), 0.0)
                if gain < 0.0 or found > gain + tolerance:
                    if min(left_weight, weight - left_weight) >= lightest:
                        gain, prefix = found, place + 1
                    else:
                        constrained = True
            for place in range(count if prefix else 0):
                branches[order[place]] = place >= prefix
    if count <= MANY_LEVELS and (constrained or not one_order):
        gain = _try_every_subset(count, search, rules, lightest, tolerance)
    clear(search.tallies[BEST_LEFT])
    first = branches[0]
    for level in range(count):
        branches[level] = branches[level] != first
        if branches[level] == 0:
            add(search.table[level], 1.0, search.tallies[BEST_LEFT])
    return gain


@routine
def _try_every_subset(count: int, search: Search, rules: Rules, lightest: float, tolerance: float) -> float:
    base, left = search.tallies[BASE], search.tallies[LEFT]
    weight, base_mass = weight_of(base, rules.criterion), mass_of(base, rules.criterion)
    copy(base, left)
    gain, best, subset = -1.0, 0, 0
    # A Gray code moves one level at each step.
    for step in range(1, 1 << (count - 1)):
        level = 1
        while not (step >> (level - 1)) & 1:
            level += 1
        subset ^= 1 << level
        add(search.table[level], -1.0 if (subset >> level) & 1 else 1.0, left)
        left_weight = weight_of(left, rules.criterion)
        if min(left_weight, weight - left_weight) >= lightest:
            found = max(base_mass - mass_after_split(left, base, left_weight, weight, rules.criterion), 0.0)
            if gain < 0.0 or found > gain + tolerance:
                gain, best = found, subset
    for level in range(count):
        search.levels[BRANCH, level] = (best >> level) & 1
    return gain


@routine
def _among_commonest(tally: Floats, label: int) -> bool:
    ahead = 0
    for other in range(len(tally)):
        ahead += tally[other] > tally[label] or (tally[other] == tally[label] and other < label)
    return bool(tally[label] > 0.0 and ahead < _ORDERING_CLASSES)


@routine
def _sort_by_key(order: Ints, keys: Floats) -> None:
    """Shell sort, because numba's own sorts allocate."""
    gap = 1
    while gap * 3 < len(order):
        gap = gap * 3 + 1
    while gap > 0:
        for start in range(gap, len(order)):
            moved, place = order[start], start
            while place >= gap and keys[order[place - gap]] > keys[moved]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
        gap //= 3
