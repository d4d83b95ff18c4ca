"""A tree in SQL. A CASE takes a row to its leaf's finished answer; a row that is spread gets a sum over leaves."""

import math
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
from ml.export.sql.inputs import column
from ml.export.sql.query import SqlOptions, to_sql
from ml.export.sql.steps import Steps
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.branching import spreads
from ml.models.trees.export.branches import Condition, Levels, Subject, branches
from ml.models.trees.facts import is_one_tree
from ml.models.trees.model import TreeModel

MOST_LEAVES = 10_000
# SQLite's parser holds 100 symbols. A nested CASE takes 6, and the caller's own query needs some.
_MOST_NESTED = 6
# SQLite takes 500 parts in a UNION.
_LEAVES_IN_GROUP = 32


def fits(outline: Outline) -> bool:
    return is_one_tree(outline) and outline.facts.size["leaves"] <= MOST_LEAVES


def write(model: Model, options: SqlOptions) -> str:
    tree, *others = model.predictor.trees
    if others:
        advice = advise("Export a forest as onnx.", format="onnx")
        raise InputError("not_exportable", "SQL does not cover forests.", advice=advice)
    used = [term for term in np.union1d(tree.nodes["feature"], tree.combined_features).tolist() if term >= 0]
    return to_sql(model, options, used, lambda steps, _: _TreeQuery(steps.dialect, model).text(steps))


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
        self._dialect, self._model, self._means = dialect, model, fitted.means
        self._outputs, self._answers = fitted.values, _finished_answers(model, fitted.values)
        self._spreads = spreads(tree.nodes)
        self._branches = [branches(tree, node, model.terms.schema) for node in range(len(tree.nodes))]
        self._sizes = _subtree_sizes(self._branches)
        conditions = {child: condition for children in self._branches for child, condition in children.items()}
        tests = within(MOST_CHARACTERS, map(self._test, conditions.values()))
        self._tests = dict(zip(conditions, tests, strict=True))

    def text(self, steps: Steps) -> str:
        answer = self._case(*self._clauses(0, 0), 0)
        if self._spreads.any():
            groups = "\n  UNION ALL ".join(within(MOST_CHARACTERS, self._leaf_groups()))
            blend = Steps(self._dialect, f"({groups}) AS leaves")
            sums = (f"sum(column1 * column{2 + place})" for place in range(self._outputs.shape[1]))
            outputs = blend.add_numbered("outputs", "p", sums)
            answer = f"coalesce({answer}, (\n{select_answer(blend, self._model, outputs)}\n))"
        return steps.select(answer)

    def _clauses(self, node: int, nesting: int) -> tuple[list[tuple[str, str]], str]:
        """The largest child carries on in its parent's CASE, so nesting grows only with the logarithm of the size."""
        clauses = []
        while children := self._branches[node]:
            largest = max(children, key=self._sizes.__getitem__)
            if self._spreads[node]:
                clauses.append((f"{self._subject(children[largest].subject)} IS NULL", "NULL"))
            for child in children:
                if child == largest:
                    continue
                test, (inner, default) = self._tests[child], self._clauses(child, nesting + 1)
                if nesting < _MOST_NESTED:
                    clauses.append((test, self._case(inner, default, nesting + 1)))
                else:
                    clauses += [*((f"{test} AND {more}", result) for more, result in inner), (test, default)]
            node = largest
        return clauses, self._dialect.packed_constants(self._answers[node])

    def _case(self, clauses: list[tuple[str, str]], default: str, nesting: int) -> str:
        return case(clauses, default, gap="\n" + "  " * (nesting + 1))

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
            for child, condition in self._branches[node].items():
                share, part = [], 1.0
                if self._spreads[node]:
                    part = condition.missing or 1.0
                    share = [case([(f"{self._subject(condition.subject)} IS NULL", number(part))], number(1))]
                waiting.append((child, [*path, child], shares + share, least * part))
            if shares and not self._branches[node]:
                outputs = self._outputs[node]
                least_output = abs(outputs[outputs != 0]).min(initial=1.0)
                if least * least_output < self._dialect.least_product:
                    cause = f"The tree has numbers so small that {self._dialect.title} would fail."
                    raise InputError("not_exportable", cause, advice=advise("Use onnx.", format="onnx"))
                yield _SharedLeaf(path, chain(" * ", shares), outputs)

    def _all(self, path: list[int]) -> str:
        return chain(" AND ", [self._tests[node] for node in path])

    def _subject(self, subject: Subject) -> str:
        features, number = self._model.terms.schema.features, self._dialect.number
        if isinstance(subject, int):
            return column(features[subject])
        filled = [(factor, f"coalesce({column(features[at])}, {number(self._means[at])})") for at, factor in subject]
        return self._dialect.combination(filled)

    def _test(self, condition: Condition) -> str:
        """Whether any of the row takes the branch."""
        subject, known, number = self._subject(condition.subject), condition.known, self._dialect.number
        if not known:
            return f"{subject} IS NULL" if condition.missing else "0 = 1"
        if isinstance(known, Levels):
            assert isinstance(condition.subject, int)
            known, levels = known.shortest(), self._model.terms.schema.features[condition.subject].levels
            among = listed(self._dialect.text(levels[code]) for code in sorted(known.codes))
            test = f"{'NOT IN' if known.others else 'IN'} {among}" if known.codes else "IS NOT NULL"
        elif math.isfinite(known.low):
            test = f"> {number(known.low)}"
        else:
            test = f"<= {number(known.high)}" if math.isfinite(known.high) else "IS NOT NULL"
        return f"({subject} {test} OR {subject} IS NULL)" if condition.missing else f"{subject} {test}"


def _finished_answers(model: Model, outputs: Floats) -> list[list[Any]]:
    """For each node: its value, or its class's position and the calibrated probabilities."""
    final = model.calibrator.apply(outputs) if model.calibrator else outputs
    answers: list[list[Any]] = final.tolist()
    if not model.classes:
        return answers
    return [[decision, *chances] for decision, chances in zip(model.decide(final).tolist(), answers, strict=True)]


def _subtree_sizes(children: list[dict[int, Condition]]) -> list[int]:
    sizes = [1] * len(children)
    for node in reversed(range(len(children))):
        sizes[node] += sum(sizes[child] for child in children[node])
    return sizes


def _first_difference(path: list[int], other: list[int]) -> int:
    """0 if there is none."""
    steps = enumerate(zip(path, other, strict=False))
    return next((place for place, (one, another) in steps if one != another), 0)
