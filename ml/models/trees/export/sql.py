"""Exact trees in SQL. A CASE takes a row to its leaf's finished answer; a row that is spread gets a sum over leaves."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise
from ml.base.threads import spans
from ml.export.limits import too_large, within
from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain, listed
from ml.export.sql.query import SqlOptions, to_sql
from ml.export.sql.steps import Steps
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.branching import spreads
from ml.models.trees.export.sql_cases import MOST_VALUES, Cases, cases_of, require_few_values, sums_of_trees
from ml.models.trees.facts import is_one_tree
from ml.models.trees.model import TreeModel

MOST_LEAVES = 10_000
# SQLite takes 500 parts in a UNION.
_LEAVES_IN_GROUP, _PARTS_IN_UNION = 32, 400


def fits(outline: Outline) -> bool:
    leaves = outline.facts.size["leaves"]
    return bool(leaves <= MOST_LEAVES and (is_one_tree(outline) or leaves * outline.classes <= MOST_VALUES))


def write(model: Model, options: SqlOptions) -> str:
    fitted: TreeModel = model.predictor
    if (leaves := sum(tree.leaf_count for tree in fitted.trees)) > MOST_LEAVES:
        raise too_large(f"it has {leaves:,} leaves, and SQL takes {MOST_LEAVES:,}")
    if len(fitted.trees) > 1:
        require_few_values(leaves * len(model.classes))
    features = np.concatenate([fitted.nodes["feature"], *(tree.combined_features for tree in fitted.trees)])
    return to_sql(model, options, np.unique(features[features >= 0]).tolist(), _query)


def _query(steps: Steps, model: Model) -> str:
    fitted: TreeModel = model.predictor
    dialect, trees = steps.dialect, cases_of(steps.dialect, fitted)
    answer = _of_one_tree(dialect, model, trees[0]) if len(trees) == 1 else _of_forest(dialect, model, trees)
    if spreads(fitted.nodes).any():
        answer = f"coalesce({answer}, {_of_spread_row(dialect, model, trees)})"
    return steps.select(answer)


def _of_one_tree(dialect: Dialect, model: Model, tree: Cases) -> str:
    answers = _finished_answers(model, tree.values)
    return tree.to_leaves(lambda node: dialect.packed_constants(answers[node]))


def _of_forest(dialect: Dialect, model: Model, trees: list[Cases]) -> str:
    """NULL if any tree spreads the row."""
    sums = ",\n".join(f"{total} AS s{place}" for place, total in enumerate(sums_of_trees(trees)))
    whole = Steps(dialect, f"(SELECT {sums} {dialect.fence}) AS sums WHERE s0 IS NOT NULL")
    return _answer_from_sums(whole, model, (f"s{place}" for place in range(trees[0].values.shape[1])))


def _of_spread_row(dialect: Dialect, model: Model, trees: list[Cases]) -> str:
    # In a forest, the trees that do not spread the row count too.
    groups = (group for tree in trees for group in _leaf_groups(dialect, tree, every_leaf=len(trees) > 1))
    leaves = _union(list(within(MOST_CHARACTERS, groups)))
    sums = (f"sum(column1 * column{2 + place})" for place in range(trees[0].values.shape[1]))
    return _answer_from_sums(Steps(dialect, f"({leaves}) AS leaves"), model, sums)


def _union(parts: list[str]) -> str:
    if len(parts) > _PARTS_IN_UNION:
        parts = [f"SELECT * FROM ({_union(parts[some])}) AS parts" for some in spans(len(parts), _PARTS_IN_UNION)]
    return "\n  UNION ALL ".join(parts)


def _answer_from_sums(steps: Steps, model: Model, sums: Iterable[str]) -> str:
    if (trees := model.predictor.divisor) > 1:
        sums = [f"{total} / {steps.dialect.number(float(trees))}" for total in sums]
    return f"(\n{select_answer(steps, model, steps.add_numbered('outputs', 'p', sums))}\n)"


class _SharedLeaf(NamedTuple):
    path: list[int]
    # An expression.
    share: str
    outputs: Floats


def _leaf_groups(dialect: Dialect, tree: Cases, every_leaf: bool) -> Iterator[str]:
    """Each leaf's share of the row and its outputs. A row skips a group whose common tests it fails."""

    def passes(path: list[int]) -> str:
        return chain(" AND ", [tree.tests[node] for node in path] or ["1 = 1"])

    leaves = _shared_leaves(dialect, tree, every_leaf)
    while group := list(islice(leaves, _LEAVES_IN_GROUP)):
        first = group[0].path
        shared = _first_difference(first, group[-1].path)
        rows = (
            listed([case([(passes(path[shared:]), share)]), *map(dialect.number, outputs)])
            for path, share, outputs in group
        )
        values = ",\n    ".join(within(MOST_CHARACTERS, rows))
        where = f" WHERE {passes(first[:shared])}" if shared else ""
        yield f"SELECT * FROM (VALUES\n    {values}\n  ) AS part{where}"


def _shared_leaves(dialect: Dialect, tree: Cases, every_leaf: bool) -> Iterator[_SharedLeaf]:
    """The leaves that a spread row can reach, or all, in the service's order of adding."""
    number = dialect.number
    waiting: list[tuple[int, list[int], list[str], float]] = [(0, [], [], 1.0)]
    while waiting:
        node, path, shares, least = waiting.pop()
        for child, condition in tree.branches[node].items():
            share, part = [], 1.0
            if tree.spreads[node]:
                part = condition.missing or 1.0
                share = [case([(f"{tree.subject(condition.subject)} IS NULL", number(part))], number(1))]
            waiting.append((child, [*path, child], shares + share, least * part))
        if (shares or every_leaf) and not tree.branches[node]:
            outputs = tree.values[node]
            least_output = abs(outputs[outputs != 0]).min(initial=1.0)
            if least * least_output < dialect.least_product:
                cause = f"The tree has numbers so small that {dialect.title} would fail."
                raise InputError("not_exportable", cause, advice=advise("Use onnx.", format="onnx"))
            yield _SharedLeaf(path, chain(" * ", shares or [number(1)]), outputs)


def _finished_answers(model: Model, outputs: Floats) -> list[list[Any]]:
    """For each node: its value, or its class's position and the calibrated probabilities."""
    final = model.calibrated(outputs)
    answers: list[list[Any]] = final.tolist()
    if not model.classes:
        return answers
    return [[decision, *chances] for decision, chances in zip(model.decide(final).tolist(), answers, strict=True)]


def _first_difference(path: list[int], other: list[int]) -> int:
    """0 if there is none."""
    steps = enumerate(zip(path, other, strict=False))
    return next((place for place, (one, another) in steps if one != another), 0)
