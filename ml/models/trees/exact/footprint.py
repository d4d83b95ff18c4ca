"""The memory that trees take. How many nodes a tree gets is known only as it grows, so it is checked as it does."""

from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.base.threads import thread_count
from ml.models.problem import Problem
from ml.models.trees.tree import Tree

SMALLER_TREE = "Set max_depth or min_leaf_weight, or use fewer rows or classes"

# Numbers for each row: to sort one feature, to grow a tree, and in the workspace of each thread that helps.
_SORTING, _GROWING, _WORKSPACE = 3, 4, 3
# The copies of a whole tree that joining its parts, pruning it and summarising it hold beside it.
_TREE_COPIES = 3
# Of JSON, with the comma: a number at its longest, a small count, and a node's other fields.
_FRACTION_CHARACTERS, _ZERO_CHARACTERS, _NODE_CHARACTERS = 20, 2, 25


def require_room_to_sort(problem: Problem) -> None:
    features = len(problem.columns)
    numbers = features + 2 + _SORTING * min(thread_count(), features)
    require_memory(problem.rows * numbers * NUMBER, "Sorting the table for a tree", FEWER_CELLS)


def require_room_to_grow(problem: Problem, rows: int, copies: int, threads: int) -> None:
    """For a tree on so many of the rows, which needs so many copies of them."""
    levels = max(len(feature.levels) for feature in problem.schema.features)
    # A thread tallies the classes of the levels that its own rows have.
    tallies = min(threads * levels, levels + rows) * problem.classes
    workspaces = (_GROWING + threads * _WORKSPACE) * problem.rows
    numbers = copies * rows * (len(problem.columns) + 2) + workspaces + tallies
    require_memory(numbers * NUMBER, "Growing a tree", FEWER_CELLS)


def require_room_to_finish(grown_bytes: int) -> None:
    require_memory(_TREE_COPIES * grown_bytes, "The tree, as far as it has grown,", SMALLER_TREE)


def held_bytes(tree: Tree) -> int:
    return tree.nodes.nbytes + tree.totals.nbytes + tree.entries.nbytes + tree.candidates.nbytes


def model_bytes(tree: Tree) -> int:
    """What making a model takes beside a tree: each node's values, and its place among the joined nodes."""
    return tree.totals.size * NUMBER + tree.nodes.nbytes + tree.entries.nbytes


def stored_characters(tree: Tree) -> int:
    filled = tree.totals[tree.totals != 0]
    fractions = int((filled % 1 != 0).sum()) + len(tree.entries) + 4 * len(tree.candidates)
    return _NODE_CHARACTERS * len(tree.nodes) + _ZERO_CHARACTERS * tree.totals.size + _FRACTION_CHARACTERS * fractions
