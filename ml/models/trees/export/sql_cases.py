"""A tree as a CASE that takes a row to its leaf, and an ensemble as the sum of those."""

import math
from collections.abc import Callable
from typing import Any

from ml.base.arrays import Floats
from ml.export.limits import too_large, within
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain, listed
from ml.export.sql.inputs import column
from ml.models.trees.branching import Branching, spreads
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.export.branches import Condition, Levels, Subject, branches

# The numbers in the leaves of many trees.
MOST_VALUES = 100_000
# SQLite's parser holds 100 symbols. A nested CASE takes 6, and the caller's own query needs some.
_MOST_NESTED = 6


def require_few_values(values: int) -> None:
    if values > MOST_VALUES:
        raise too_large(f"its leaves hold {values:,} numbers, and SQL takes {MOST_VALUES:,}")


def cases_of(dialect: Dialect, ensemble: Ensemble[Any]) -> list["Cases"]:
    pairs = zip(ensemble.trees, ensemble.roots, strict=True)
    return [Cases(dialect, ensemble, tree, ensemble.values[root:][: len(tree.nodes)]) for tree, root in pairs]


def sums_of_trees(trees: list["Cases"], characters: int = MOST_CHARACTERS) -> list[str]:
    """An expression for each column of the values."""
    width = trees[0].values.shape[1]

    def total(place: int) -> str:
        cases = (tree.to_values(place) for tree in trees)
        return chain("\n  + ", list(within(characters // width, cases)))

    return [total(place) for place in range(width)]


class Cases:
    """`values` has a line for each node. A CASE is NULL for a row that is spread."""

    def __init__(self, dialect: Dialect, ensemble: Ensemble[Any], tree: Branching, values: Floats) -> None:
        self._dialect, self._schema, self._means = dialect, ensemble.schema, ensemble.means
        self.values, self.spreads = values, spreads(tree.nodes)
        self.branches = [branches(tree, node, self._schema) for node in range(len(tree.nodes))]
        self._sizes = _subtree_sizes(self.branches)
        conditions = {child: condition for children in self.branches for child, condition in children.items()}
        tests = within(MOST_CHARACTERS, map(self._test, conditions.values()))
        self.tests = dict(zip(conditions, tests, strict=True))

    def to_values(self, place: int) -> str:
        return self.to_leaves(lambda node: self._dialect.number(self.values.item(node, place)))

    def to_leaves(self, answer_of: Callable[[int], str]) -> str:
        return self._case(*self._clauses(0, 0, answer_of), 0)

    def _clauses(self, node: int, nesting: int, answer_of: Callable[[int], str]) -> tuple[list[tuple[str, str]], str]:
        """The largest child carries on in its parent's CASE, so nesting grows only with the logarithm of the size."""
        clauses = []
        while children := self.branches[node]:
            largest = max(children, key=self._sizes.__getitem__)
            if self.spreads[node]:
                clauses.append((f"{self.subject(children[largest].subject)} IS NULL", "NULL"))
            for child in children:
                if child == largest:
                    continue
                test, (inner, default) = self.tests[child], self._clauses(child, nesting + 1, answer_of)
                if nesting < _MOST_NESTED:
                    clauses.append((test, self._case(inner, default, nesting + 1)))
                else:
                    clauses += [*((f"{test} AND {more}", result) for more, result in inner), (test, default)]
            node = largest
        return clauses, answer_of(node)

    def _case(self, clauses: list[tuple[str, str]], default: str, nesting: int) -> str:
        return case(clauses, default, gap="\n" + "  " * (nesting + 1))

    def subject(self, subject: Subject) -> str:
        features, number = self._schema.features, self._dialect.number
        if isinstance(subject, int):
            return column(features[subject])
        filled = [(factor, f"coalesce({column(features[at])}, {number(self._means[at])})") for at, factor in subject]
        return self._dialect.combination(filled)

    def _test(self, condition: Condition) -> str:
        """Whether any of the row takes the branch."""
        subject, known, number = self.subject(condition.subject), condition.known, self._dialect.number
        if not known:
            return f"{subject} IS NULL" if condition.missing else "0 = 1"
        if isinstance(known, Levels):
            assert isinstance(condition.subject, int)
            known, levels = known.shortest(), self._schema.features[condition.subject].levels
            among = listed(self._dialect.text(levels[code]) for code in sorted(known.codes))
            test = f"{'NOT IN' if known.others else 'IN'} {among}" if known.codes else "IS NOT NULL"
        elif math.isfinite(known.low):
            test = f"> {number(known.low)}"
        else:
            test = f"<= {number(known.high)}" if math.isfinite(known.high) else "IS NOT NULL"
        return f"({subject} {test} OR {subject} IS NULL)" if condition.missing else f"{subject} {test}"


def _subtree_sizes(children: list[dict[int, Condition]]) -> list[int]:
    sizes = [1] * len(children)
    for node in reversed(range(len(children))):
        sizes[node] += sum(sizes[child] for child in children[node])
    return sizes
