"""Growing one tree: splitting the work into tasks for the kernel, and joining their results."""

import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.threads import pool, thread_count
from ml.models.problem import Progress, no_progress
from ml.models.trees.branching import joined
from ml.models.trees.exact.footprint import held_bytes, require_room_to_finish, require_room_to_grow
from ml.models.trees.exact.growth import Rows, grow_subtree
from ml.models.trees.exact.oblique import NO_PROJECTIONS, Projections, Projector
from ml.models.trees.exact.presort import PARALLEL_CELLS, Presorted
from ml.models.trees.exact.workspace import Workspace, move_to_own_arena
from ml.models.trees.layout import ANY_VALUE, OBLIQUE, SPREAD, Arena, Rules
from ml.models.trees.tree import Tree, weights_of

# A node with more than this share of the rows is split alone, so that its children can go to different threads.
_LARGE_NODE = 1 / 16
# Where rows go down several branches, a subtree's arena is this many times as long as its rows.
_ROOM_FOR_PIECES = 4


@dataclass(frozen=True)
class _Task:
    """A node to grow, and the finished part and the leaf in it that the result replaces."""

    arena: Arena
    start: int
    end: int
    depth: int
    seed: int
    part: int = -1
    leaf: int = 0


@dataclass(frozen=True)
class _Part:
    task: _Task
    tree: Tree
    ungrown: list[_Task]


def grow(
    data: Presorted,
    rules: Rules,
    weights: Floats,
    *,
    oblique: bool = False,
    seed: int = 0,
    last_use: bool = False,
    progress: Progress = no_progress,
) -> Tree:
    """The whole tree for the rows that have weight. On its `last_use` the presorted data is not copied first."""
    size = int(np.count_nonzero(weights))
    in_place = last_use and size == len(weights)
    builder = _Builder(data, rules, weights, size, oblique)
    copies = builder.copies_of_rows + (0 if in_place else 1)
    require_room_to_grow(data.problem, size, copies, builder.threads)
    parts: list[Tree] = []
    links: list[tuple[int, int]] = []
    finished, total, grown_bytes = 0.0, weights.sum(), 0
    tasks = [_Task(data.whole_arena() if in_place else data.arena(weights), 0, size, 0, seed)]
    for part in builder.run(tasks):
        while part.ungrown:
            tasks.append(replace(part.ungrown.pop(), part=len(parts)))
        parts.append(part.tree)
        links.append((part.task.part, part.task.leaf))
        finished += part.tree.nodes["weight"][~part.tree.inner].sum()
        progress(finished / total)
        grown_bytes += held_bytes(part.tree)
        require_room_to_finish(grown_bytes)

    tree = _grafted(parts, links)
    tree.nodes["weight"] = weights_of(tree.totals, not data.problem.classes)
    _place_thresholds(tree, data)
    if not rules.fractional:
        _route_unexpected_gaps(tree, data)
    return tree


def _grafted(parts: list[Tree], links: list[tuple[int, int]]) -> Tree:
    """One tree, with each later part in the place of the leaf that its link names. This empties `parts`."""
    nodes, roots = joined([part.nodes for part in parts])
    entries, first_entries = joined([part.entries for part in parts])
    candidates, first_candidates = joined([part.candidates for part in parts])
    totals = np.concatenate([part.totals for part in parts])
    sizes = [len(part.nodes) for part in parts]
    parts.clear()
    nodes["first_child"] += np.repeat(roots, sizes)
    nodes["first_entry"] += np.repeat(first_entries, sizes)
    nodes["first_candidate"] += np.repeat(first_candidates, sizes)

    owners, leaves = np.array(links[1:], np.int64).reshape(-1, 2).T
    replaced = roots[owners] + leaves
    nodes[replaced], totals[replaced] = nodes[roots[1:]], totals[roots[1:]]
    # Cutting at the leaves cuts nothing. It numbers the nodes by level, and drops the roots that were copied.
    whole = Tree(nodes, entries, totals, candidates)
    return whole.cut_at(~whole.inner)[0]


class _Builder:
    def __init__(self, data: Presorted, rules: Rules, weights: Floats, size: int, oblique: bool) -> None:
        self._data = data
        self._shares_rows = rules.fractional and bool(data.problem.schema.had_missing.any())
        unit_weights = not self._shares_rows and bool(np.all((weights == 1.0) | (weights == 0.0)))
        self._rules = rules._replace(unit_weights=unit_weights)
        self._rows = Rows(data.problem.target, weights, data.level_counts)
        self._projector = Projector(data, weights) if oblique else None
        cells = size * len(data.lists)
        self.threads = thread_count() if cells >= PARALLEL_CELLS else 1
        has_tasks = self.threads > 1 or self._shares_rows
        worth_a_task = PARALLEL_CELLS / 4 / len(data.lists)
        self._large = max(size * _LARGE_NODE, worth_a_task) if has_tasks else np.inf
        self._local = threading.local()
        # Rows that go down several branches get new arenas, and projections are made from a matrix.
        self.copies_of_rows = 2 * self._shares_rows + 2 * oblique

    def run(self, tasks: list[_Task]) -> Iterator[_Part]:
        """Work off the tasks, to which the caller adds. Taking the newest first keeps few arenas alive."""
        running: set[Future[_Part]] = set()
        while tasks or running:
            if self.threads == 1:
                yield self._grow(tasks.pop())
                continue
            while tasks and len(running) < self.threads:
                running.add(pool().submit(self._grow, tasks.pop()))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            while done:
                yield done.pop().result()

    def _grow(self, task: _Task) -> _Part:
        space = self._workspace()
        arena, start, end = task.arena, task.start, task.end
        # The part remembers its task, which must not keep the arena alive.
        task = replace(task, arena=_NO_ARENA)
        projections = NO_PROJECTIONS
        if self._projector and task.depth < self._rules.max_depth:
            projections = self._projector.project(arena.tags[start:end], arena.shares[start:end])
        one_split = end - start > self._large or projections is not NO_PROJECTIONS
        choice = space.choice(projections.lists, projections.bits)
        room = _ROOM_FOR_PIECES * (end - start) if self._shares_rows and not one_split else 0
        while True:
            if room:
                arena, start, end = move_to_own_arena(arena, start, end, room), 0, end - start
            limit = room or end
            space.output.frames[0] = (0, start, end, task.depth, task.seed)
            nodes, entries, candidates, pending, reach = grow_subtree(
                self._rows, self._rules, arena, limit, one_split, space.search, choice, space.routing, space.output
            )
            first_split_did_not_fit = nodes == 1 and reach > 0
            if not first_split_did_not_fit:
                break
            room = reach - start

        tree, frames = space.grown_tree(nodes, entries, candidates), space.output.frames[:pending]
        # Progress counts the weight of finished leaves, which these are not.
        tree.nodes["weight"][frames["node"]] = 0.0
        if projections is not NO_PROJECTIONS:
            tree = self._adopt_projection(tree, projections)
        ungrown = [self._waiting_task(arena, *frame) for frame in frames.tolist()]
        largest_first = sorted(ungrown, key=lambda child: child.end - child.start, reverse=True)
        return _Part(task, tree, largest_first)

    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "space"):
            self._local.space = Workspace(len(self._data.tags), self._data.problem.classes, self._data.level_counts)
        space: Workspace = self._local.space
        return space

    def _waiting_task(self, arena: Arena, leaf: int, start: int, end: int, depth: int, seed: int) -> _Task:
        if self._shares_rows:
            # A node that waits must not keep its parent's whole arena alive.
            arena, start, end = move_to_own_arena(arena, start, end, end - start), 0, end - start
        return _Task(arena, start, end, depth, seed, leaf=leaf)

    def _adopt_projection(self, tree: Tree, projections: Projections) -> Tree:
        """Turn the one node's candidates that stand for projections into oblique ones."""
        features = len(self._data.lists)
        for candidate in tree.candidates:
            if candidate["feature"] >= features:
                rows = np.array([candidate["row_below"], candidate["row_above"]])
                values = projections.values[candidate["feature"] - features, np.searchsorted(projections.rows, rows)]
                candidate["feature"], candidate["threshold"] = OBLIQUE, _midpoints(values[:1], values[1:])[0]
        root = tree.nodes[0]
        if root["feature"] < features:
            return tree
        entries = projections.entries[root["feature"] - features]
        root["feature"], root["first_entry"], root["entries"] = OBLIQUE, 0, len(entries)
        return replace(tree, entries=entries)


_NO_ARENA = Arena(np.empty((0, 0), np.int64), np.empty(0, np.int64), np.empty(0))


def _midpoints(low: Floats, high: Floats) -> Floats:
    """Thresholds that keep `low` left and `high` right, even when they are huge or neighbouring doubles."""
    middle = low / 2 + high / 2
    separates = (low <= middle) & (middle < high)
    return np.where(np.isnan(high), ANY_VALUE, np.where(separates, middle, low))


def _place_thresholds(tree: Tree, data: Presorted) -> None:
    """Turn the two rows that each numeric candidate lies between into a threshold. A node takes its winner's."""
    candidates: Records = tree.candidates
    features = candidates["feature"]
    order = np.argsort(features, kind="stable")
    bounds = np.searchsorted(features[order], np.arange(len(data.lists) + 1))
    low, high = np.zeros((2, len(candidates)))
    has_candidates, is_numeric = np.diff(bounds) > 0, data.level_counts == 0
    for index in np.flatnonzero(has_candidates & is_numeric):
        places = order[bounds[index] : bounds[index + 1]]
        column = data.problem.columns[index]
        low[places], high[places] = column[candidates["row_below"][places]], column[candidates["row_above"][places]]
    candidates["threshold"] = np.where(features == OBLIQUE, candidates["threshold"], _midpoints(low, high))
    winners = tree.nodes["first_candidate"][tree.inner]
    tree.nodes["threshold"][tree.inner] = candidates["threshold"][winners]


def _route_unexpected_gaps(tree: Tree, data: Presorted) -> None:
    """A feature that had no gaps treats one as the average: its mean, or a blend of all the branches."""
    schema, nodes = data.problem.schema, tree.nodes
    feature = np.maximum(nodes["feature"], 0)
    average = np.where(schema.categorical[feature], SPREAD, data.means[feature] > nodes["threshold"])
    had_no_gaps = (nodes["feature"] >= 0) & ~schema.had_missing[feature]
    nodes["missing_branch"] = np.where(had_no_gaps, average, nodes["missing_branch"])
