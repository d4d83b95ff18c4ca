"""The kernel that grows a subtree, depth first, for every kind of tree."""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import inlined, kernel, routine
from ml.models.trees.exact.candidates import rank_candidates, score_feature
from ml.models.trees.exact.category_splits import BRANCH, CODE
from ml.models.trees.exact.criteria import SQUARED_ERROR, TOLERANCE, clear, copy, mass_of, weight_of
from ml.models.trees.exact.partition import measure_branches, partition
from ml.models.trees.layout import LEAF, SPREAD, WHOLE, Arena, Output, Routing, Rules, Search
from ml.models.trees.words import LABEL_MASK, MISSING_RANK, RANK_SHIFT, ROW_BITS, ROW_MASK

# How many candidates, the winner included, a node keeps for readers.
CANDIDATES_NEAR_ROOT, CANDIDATES_BELOW, NEAR_ROOT = 10, 4, 3


class Rows(NamedTuple):
    """The training rows. `level_counts` is 0 for a numeric feature."""

    target: Floats
    weights: Floats
    level_counts: Ints


class Choice(NamedTuple):
    """Scratch space for one node's candidates, and the sorted projections that its first node may split on."""

    candidates: Records
    cuts: Records
    order: Ints
    shuffled: Ints
    projections: Ints
    projection_bits: Floats


@kernel
def grow_subtree(
    rows: Rows,
    rules: Rules,
    arena: Arena,
    limit: int,
    one_split: bool,
    search: Search,
    choice: Choice,
    routing: Routing,
    output: Output,
) -> tuple[int, int, int, int, int]:
    """Grow from `output.frames[0]`, using the arena up to `limit`.

    Returns the counts of nodes, entries, candidates and ungrown frames, and how far the arena must reach if it was too
    short. The kernel sees only ranks, so it leaves each threshold as the two rows that it lies between.
    """
    features = len(rows.level_counts)
    nodes, entries, kept, pending = 1, 0, 0, 1
    _start_leaf(output, 0)
    while pending:
        frame = output.frames[pending - 1]
        index, start, end, depth, seed = frame["node"], frame["start"], frame["end"], frame["depth"], frame["seed"]
        node = output.nodes[index]
        impurity = _tally_node(rows, rules, arena, start, end, search, output.totals[index])
        node["weight"] = weight_of(search.tallies[WHOLE], rules.criterion)
        heavy_enough = node["weight"] >= 2 * rules.min_leaf_weight * (1 - 1e-9)
        found = 0
        if impurity > 0.0 and depth < rules.max_depth and heavy_enough:
            found = _score_features(rows, rules, arena, start, end, seed, impurity, search, choice)
        most_places = CANDIDATES_NEAR_ROOT if depth < NEAR_ROOT else CANDIDATES_BELOW
        places = min(found, most_places) if rules.explain else 1
        tolerance = TOLERANCE * (impurity if rules.criterion == SQUARED_ERROR else 1.0)
        rank_candidates(choice.candidates, choice.order[:found], places, tolerance, rules)
        feature = choice.order[0]
        if not found or (rules.cost_stops and choice.candidates[feature]["score"] < -tolerance):
            pending -= 1
            continue

        words = arena.lists[feature, start:end] if feature < features else choice.projections[feature - features]
        cut, branches = choice.cuts[feature], routing.branches[: choice.candidates[feature]["branches"]]
        level_count = rows.level_counts[feature] if feature < features else 0
        levels = cut["position"] if level_count else 0
        if (
            nodes + len(branches) + 1 > len(output.nodes)
            or entries + levels > len(output.entries)
            or kept + places > len(output.candidates)
        ):
            break
        if level_count:
            # The scratch space has since been used for other features.
            score_feature(words, level_count, 0.0, impurity, search, rules, choice.candidates[feature], cut)
        _assign_branches(words, levels, cut, search, routing, rules.fractional)
        measure_branches(arena, start, end, search.moments, routing, branches)
        last = branches[len(branches) - 1]
        reach = last["start"] + last["size"]
        if reach > limit:
            return nodes, entries, kept, pending, reach

        node["feature"], node["first_child"], node["children"] = feature, nodes, len(branches)
        _route_the_unseen(node, cut, routing.receivers[0], rules.fractional)
        node["first_entry"], node["entries"] = entries, _list_levels(search.levels, levels, output.entries[entries:])
        entries += node["entries"]
        node["first_candidate"], node["candidates"] = kept, places
        for place in range(places):
            output.candidates[kept] = choice.candidates[choice.order[place]]
            kept += 1

        # Children at the greatest depth are only tallied, which needs no sorted list.
        sorted_lists = features if depth + 1 < rules.max_depth else 0
        partition(arena, start, end, routing, branches, sorted_lists, rules.fractional)
        pending -= 1
        for branch in range(len(branches)):
            _fill_frame(output.frames[pending], nodes, branches[branch], depth + 1, _mix(seed + branch + 1))
            _start_leaf(output, nodes)
            nodes += 1
            pending += 1
        if rules.multiway and node["entries"] < level_count:
            # The levels that no row brought here share one empty branch.
            node["other_branch"] = len(branches)
            node["children"] += 1
            _start_leaf(output, nodes)
            nodes += 1
        if one_split:
            break
    return nodes, entries, kept, pending, 0


@inlined
def _route_the_unseen(node: np.void, cut: np.void, heaviest: int, fractional: bool) -> None:
    """Where a level goes that no row had here, and a missing value."""
    node["other_branch"] = heaviest
    saw_no_gap = cut["missing_branch"] == SPREAD and not fractional
    node["missing_branch"] = heaviest if saw_no_gap else cut["missing_branch"]


@inlined
def _list_levels(levels: Ints, count: int, entries: Records) -> int:
    """Write an entry for each known level among the first `count`, and return their number."""
    listed = 0
    for level in range(count):
        if levels[CODE, level] != MISSING_RANK:
            entries[listed]["key"], entries[listed]["value"] = levels[CODE, level], levels[BRANCH, level]
            listed += 1
    return listed


@inlined
def _fill_frame(frame: np.void, node: int, branch: np.void, depth: int, seed: int) -> None:
    frame["node"], frame["depth"], frame["seed"] = node, depth, seed
    frame["start"], frame["end"] = branch["start"], branch["start"] + branch["size"]


@routine
def _start_leaf(output: Output, index: int) -> None:
    node = output.nodes[index]
    node["feature"], node["threshold"], node["weight"] = LEAF, 0.0, 0.0
    node["first_child"] = node["children"] = node["missing_branch"] = node["other_branch"] = 0
    node["first_entry"] = node["entries"] = node["first_candidate"] = node["candidates"] = 0
    clear(output.totals[index])


@routine
def _mix(seed: int) -> int:
    """SplitMix64. A node's seed follows from its path, so the tree does not depend on the order of the work."""
    bits = np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(2)))


@routine
def _tally_node(rows: Rows, rules: Rules, arena: Arena, start: int, end: int, search: Search, totals: Floats) -> float:
    """Fill the rows' moments, the WHOLE tally and the node's totals. Returns its impurity, which is 0 if it is pure."""
    whole, moments, tags = search.tallies[WHOLE], search.moments, arena.tags[start:end]
    regression = rules.criterion == SQUARED_ERROR
    first = rows.target[tags[0] & ROW_MASK]
    clear(whole)
    for position in range(len(tags)):
        row = tags[position] & ROW_MASK
        weight = 1.0 if rules.unit_weights else rows.weights[row]
        if rules.fractional:
            weight *= arena.shares[start + position]
        moments[row, 0] = weight
        if regression:
            whole[0] += weight
            whole[1] += weight * (rows.target[row] - first)
        else:
            label = (tags[position] >> ROW_BITS) & LABEL_MASK
            moments[row, 1] = weight * label
            whole[label] += weight
    if regression:
        return _centre_targets(rows.target, tags, first, moments, whole, totals)
    copy(whole, totals)
    classes_present = 0
    for class_weight in whole:
        classes_present += class_weight > 0.0
    if classes_present < 2:
        return 0.0
    return max(mass_of(whole, rules.criterion) / weight_of(whole, rules.criterion), 1e-300)


@inlined
def _centre_targets(target: Floats, tags: Ints, first: float, moments: Floats, whole: Floats, totals: Floats) -> float:
    """`whole` comes with its targets counted from the `first`. Returns the variance."""
    # Centring on each node's own mean keeps small differences between large targets.
    shift, squares, varied = whole[1] / whole[0], 0.0, False
    whole[1] = 0.0
    for tag in tags:
        row = tag & ROW_MASK
        deviation = target[row] - first - shift
        moments[row, 1] = moments[row, 0] * deviation
        whole[1] += moments[row, 1]
        squares += moments[row, 1] * deviation
        varied |= target[row] != first
    variance = float(squares / whole[0]) if varied else 0.0
    totals[0], totals[1], totals[2] = whole[0], first + shift, variance
    return variance


@routine
def _score_features(
    rows: Rows,
    rules: Rules,
    arena: Arena,
    start: int,
    end: int,
    seed: int,
    impurity: float,
    search: Search,
    choice: Choice,
) -> int:
    """Score features, in a random order if only some are wanted, and list those that can split in `choice.order`."""
    features = len(rows.level_counts)
    offered = features + len(choice.projections)
    for place in range(offered):
        choice.shuffled[place] = place
    found = 0
    for place in range(offered):
        if found == rules.max_features:
            break
        if rules.max_features < features:
            seed = _mix(seed)
            other = place + seed % (features - place)
            choice.shuffled[place], choice.shuffled[other] = choice.shuffled[other], choice.shuffled[place]
        feature = choice.shuffled[place]
        words = arena.lists[feature, start:end] if feature < features else choice.projections[feature - features]
        is_constant = (words[0] ^ words[len(words) - 1]) >> RANK_SHIFT == 0
        if is_constant:
            continue
        level_count = rows.level_counts[feature] if feature < features else 0
        bits = 0.0 if feature < features else choice.projection_bits[feature - features]
        candidate, cut = choice.candidates[feature], choice.cuts[feature]
        if score_feature(words, level_count, bits, impurity, search, rules, candidate, cut):
            candidate["feature"], candidate["threshold"] = feature, 0.0
            if not level_count:
                candidate["row_below"] = words[cut["position"]] & ROW_MASK
                candidate["row_above"] = words[cut["position"] + 1] & ROW_MASK
            choice.order[found] = feature
            found += 1
    return found


@routine
def _assign_branches(
    words: Ints, levels: int, cut: np.void, search: Search, routing: Routing, fractional: bool
) -> None:
    known, branch_of = cut["known"], routing.branch_of
    if levels:
        level = 0
        for word in words[:known]:
            starts_next_level = word >> RANK_SHIFT != search.levels[CODE, level]
            level += starts_next_level
            branch_of[word & ROW_MASK] = search.levels[BRANCH, level]
        if known < len(words) and not fractional:
            cut["missing_branch"] = search.levels[BRANCH, levels - 1]
    else:
        for position in range(known):
            branch_of[words[position] & ROW_MASK] = position > cut["position"]
    for word in words[known:]:
        branch_of[word & ROW_MASK] = cut["missing_branch"]
