"""Sending a node's rows to its branches, so that each list stays sorted within each child's span."""

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import routine
from ml.models.trees.layout import LIGHTEST_FRAGMENT, SPREAD, Arena, Routing
from ml.models.trees.words import RANK_SHIFT, ROW_MASK


@routine
def measure_branches(arena: Arena, start: int, end: int, moments: Floats, routing: Routing, branches: Records) -> None:
    """Give each branch its share of the known weight and its span, which may reach past `end`.

    The receivers are the branches that a piece of a row can go down, heaviest first. A row to be spread has its
    branch replaced by minus the number of them that it reaches.
    """
    for index in range(len(branches)):
        branches[index]["weight"], branches[index]["size"] = 0.0, 0
    known_weight, spread_rows = 0.0, 0
    for tag in arena.tags[start:end]:
        row = tag & ROW_MASK
        if routing.branch_of[row] == SPREAD:
            spread_rows += 1
        else:
            branch = branches[routing.branch_of[row]]
            branch["weight"] += moments[row, 0]
            branch["size"] += 1
            known_weight += moments[row, 0]
            routing.sides[row] = 1 + (routing.branch_of[row] & 1)
    receivers = _order_receivers(branches, known_weight, routing.receivers)
    for position in range(start, end if spread_rows else start):
        row = arena.tags[position] & ROW_MASK
        if routing.branch_of[row] == SPREAD:
            reach = 1
            while reach < receivers and _is_fragment(arena.shares[position], branches[routing.receivers[reach]]):
                reach += 1
            routing.branch_of[row] = -reach
            routing.sides[row] = 3 if reach > 1 else 1 + (routing.receivers[0] & 1)
            for place in range(reach):
                branches[routing.receivers[place]]["size"] += 1
    for index in range(len(branches)):
        branches[index]["start"] = start
        start += branches[index]["size"]


@routine
def _is_fragment(share: float, branch: np.void) -> bool:
    return bool(share * branch["weight"] >= LIGHTEST_FRAGMENT - 1e-9)


@routine
def _order_receivers(branches: Records, known_weight: float, receivers: Ints) -> int:
    """Also turns the branches' weights into shares. The first of equally heavy branches counts as the heavier."""
    count = heaviest = 0
    for index in range(len(branches)):
        branches[index]["weight"] /= known_weight
        share = branches[index]["weight"]
        if share > branches[heaviest]["weight"] + 1e-12:
            heaviest = index
        if _is_fragment(1.0, branches[index]):
            place = count
            while place > 0 and branches[receivers[place - 1]]["weight"] + 1e-12 < share:
                receivers[place] = receivers[place - 1]
                place -= 1
            receivers[place] = index
            count += 1
    if count == 0:
        receivers[0] = heaviest
    return max(count, 1)


@routine
def partition(
    arena: Arena, start: int, end: int, routing: Routing, branches: Records, lists: int, shared: bool
) -> None:
    """Rearrange the first `lists` feature lists, the tags and, if rows can be `shared`, their shares."""
    new_end = branches[len(branches) - 1]["start"] + branches[len(branches) - 1]["size"]
    if shared:
        _divide_shares(arena, start, end, routing, branches)
    for index in range(-1, lists):
        words = arena.tags if index < 0 else arena.lists[index]
        if index >= 0 and (words[start] ^ words[end - 1]) >> RANK_SHIFT == 0:
            # A constant feature stays constant, and nothing reads its rows again.
            for position in range(end, new_end):
                words[position] = words[start]
        elif len(branches) == 2:
            _part_in_two(words[start:new_end], end - start, routing)
        else:
            _part_in_many(words, start, end, routing, branches)


@routine
def _part_in_two(words: Ints, size: int, routing: Routing) -> None:
    """Writes every word to both sides and advances only where it belongs, so there is no jump to mispredict."""
    sides, spare = routing.sides, routing.spare
    left = right = np.uint64(0)
    for position in range(size):
        word = words[position]
        side = np.uint64(sides[word & ROW_MASK])
        words[left] = word
        spare[right] = word
        left += side & np.uint64(1)
        right += side >> np.uint64(1)
    tail = words[left:]
    for position in range(len(tail)):
        tail[position] = spare[position]


@routine
def _part_in_many(words: Ints, start: int, end: int, routing: Routing, branches: Records) -> None:
    source, spare = words[start:end], routing.spare
    for position in range(len(source)):
        spare[position] = source[position]
    for index in range(len(branches)):
        branches[index]["cursor"] = branches[index]["start"]
    for word in spare[: end - start]:
        index = routing.branch_of[word & ROW_MASK]
        for place in range(max(-index, 1)):
            branch = branches[index if index >= 0 else routing.receivers[place]]
            words[branch["cursor"]] = word
            branch["cursor"] += 1


@routine
def _divide_shares(arena: Arena, start: int, end: int, routing: Routing, branches: Records) -> None:
    for position in range(end - start):
        routing.spare_shares[position] = arena.shares[start + position]
    for index in range(len(branches)):
        branches[index]["cursor"] = branches[index]["start"]
    for position in range(end - start):
        index = routing.branch_of[arena.tags[start + position] & ROW_MASK]
        share = rest = routing.spare_shares[position]
        # The heaviest receiver comes last, and takes what the others leave.
        for place in range(max(-index, 1) - 1, -1, -1):
            branch = branches[index if index >= 0 else routing.receivers[place]]
            piece = share * branch["weight"] if place else rest
            arena.shares[branch["cursor"]] = piece
            branch["cursor"] += 1
            rest -= piece
