"""Exact trees in SQL. A CASE takes a row to its leaf's finished answer; a row that is spread gets a sum over leaves."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise
from ml.export.limits import too_large, within
from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain, listed
from ml.export.sql.query import SqlOptions, to_sql
from ml.export.sql.steps import Steps
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.branching import spreads
from ml.models.trees.export.sql_cases import MOST_VALUES, Cases, require_few_values, sums_of_trees
from ml.models.trees.facts import is_one_tree
from ml.models.trees.model import TreeModel

MOST_LEAVES = 10_000
# SQLite takes 500 parts in a UNION.
_LEAVES_IN_GROUP = 32


def fits(outline: Outline) -> bool:
    leaves = outline.facts.size["leaves"]
    if is_one_tree(outline):
        return bool(leaves <= MOST_LEAVES)
    return bool(outline.params.missing != "fractional" and leaves * max(outline.classes, 1) <= MOST_VALUES)


def write(model: Model, options: SqlOptions) -> str:
    fitted: TreeModel = model.predictor
    features = np.concatenate([fitted.nodes["feature"], *(tree.combined_features for tree in fitted.trees)])
    used = np.unique(features[features >= 0]).tolist()
    if len(fitted.trees) > 1:
        return to_sql(model, options, used, _forest_query)
    return to_sql(model, options, used, lambda steps, _: _TreeQuery(steps.dialect, model).text(steps))


def _forest_query(steps: Steps, model: Model) -> str:
    fitted: TreeModel = model.predictor
    if spreads(fitted.nodes).any():
        cause = "SQL does not cover a forest that sends a missing value down every branch."
        raise InputError("not_exportable", cause, advice=advise("Export it as onnx.", format="onnx"))
    require_few_values(sum(tree.leaf_count for tree in fitted.trees) * fitted.values.shape[1])
    count = steps.dialect.number(float(fitted.divisor))
    means = (f"{total} / {count}" for total in sums_of_trees(steps.dialect, fitted))
    return select_answer(steps, model, steps.add_numbered("outputs", "p", means))


class _SharedLeaf(NamedTuple):
    path: list[int]
    # An expression.
    share: str
    outputs: Floats


class _TreeQuery:
    def __init__(self, dialect: Dialect, model: Model) -> None:
        fitted: TreeModel = model.predictor
        [tree] = fitted.trees
        if tree.leaf_count > MOST_LEAVES:
            raise too_large(f"it has {tree.leaf_count:,} leaves, and SQL takes {MOST_LEAVES:,}")
        self._dialect, self._model, self._outputs = dialect, model, fitted.values
        self._cases = Cases(dialect, model.terms.schema, fitted.means, tree)

    def text(self, steps: Steps) -> str:
        answers = _finished_answers(self._model, self._outputs)
        answer = self._cases.to_leaves(lambda node: self._dialect.packed_constants(answers[node]))
        if self._cases.spreads.any():
            groups = "\n  UNION ALL ".join(within(MOST_CHARACTERS, self._leaf_groups()))
            blend = Steps(self._dialect, f"({groups}) AS leaves")
            sums = (f"sum(column1 * column{2 + place})" for place in range(self._outputs.shape[1]))
            outputs = blend.add_numbered("outputs", "p", sums)
            answer = f"coalesce({answer}, (\n{select_answer(blend, self._model, outputs)}\n))"
        return steps.select(answer)

    def _leaf_groups(self) -> Iterator[str]:
        """Each leaf's share of the row and its outputs. A row skips a group whose common tests it fails."""
        leaves = self._shared_leaves()
        while group := list(islice(leaves, _LEAVES_IN_GROUP)):
            first = group[0].path
            shared = _first_difference(first, group[-1].path)
            rows = (
                listed([case([(self._all(path[shared:]), share)]), *map(self._dialect.number, outputs)])
                for path, share, outputs in group
            )
            values = ",\n    ".join(within(MOST_CHARACTERS, rows))
            where = f" WHERE {self._all(first[:shared])}" if shared else ""
            yield f"SELECT * FROM (VALUES\n    {values}\n  ) AS part{where}"

    def _shared_leaves(self) -> Iterator[_SharedLeaf]:
        """The leaves that a spread row can reach, in the service's order of adding."""
        number = self._dialect.number
        waiting: list[tuple[int, list[int], list[str], float]] = [(0, [], [], 1.0)]
        while waiting:
            node, path, shares, least = waiting.pop()
            for child, condition in self._cases.branches[node].items():
                share, part = [], 1.0
                if self._cases.spreads[node]:
                    part = condition.missing or 1.0
                    share = [case([(f"{self._cases.subject(condition.subject)} IS NULL", number(part))], number(1))]
                waiting.append((child, [*path, child], shares + share, least * part))
            if shares and not self._cases.branches[node]:
                outputs = self._outputs[node]
                least_output = abs(outputs[outputs != 0]).min(initial=1.0)
                if least * least_output < self._dialect.least_product:
                    cause = f"The tree has numbers so small that {self._dialect.title} would fail."
                    raise InputError("not_exportable", cause, advice=advise("Use onnx.", format="onnx"))
                yield _SharedLeaf(path, chain(" * ", shares), outputs)

    def _all(self, path: list[int]) -> str:
        return chain(" AND ", [self._cases.tests[node] for node in path])


def _finished_answers(model: Model, outputs: Floats) -> list[list[Any]]:
    """For each node: its value, or its class's position and the calibrated probabilities."""
    final = model.calibrator.apply(outputs) if model.calibrator else outputs
    answers: list[list[Any]] = final.tolist()
    if not model.classes:
        return answers
    return [[decision, *chances] for decision, chances in zip(model.decide(final).tolist(), answers, strict=True)]


def _first_difference(path: list[int], other: list[int]) -> int:
    """0 if there is none."""
    steps = enumerate(zip(path, other, strict=False))
    return next((place for place, (one, another) in steps if one != another), 0)
