"""The compiled builder against brute force, on small tables full of ties and gaps."""

import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.support import naive_tree
from tests.support.learn import unpruned


@st.composite
def tables(draw, regression):
    rows = draw(st.integers(4, 28))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows))

    kinds = [[-2.5, 0.0, 1.0, 3.5], [value / 4 for value in range(40)], list("abc"), list("pqrstu")]
    table = {}
    for index in range(draw(st.integers(1, 4))):
        values = draw(st.sampled_from(kinds))
        table[f"x{index}"] = column(values + [None] * draw(st.sampled_from([0, 1 + len(values) // 4])))
    table["w"] = column(draw(st.sampled_from([[1.0], [1.0, 2.0, 3.5]])))
    table["y"] = column([0.0, 1.5, 2.0, 7.25] if regression else list("ABCD"[: draw(st.integers(2, 4))]))
    assume(len(set(table["y"])) > 1 and len(set(table["x0"])) > 1)
    return table


SETTINGS = [
    *(("id3", criterion) for criterion in ("entropy", "gain_ratio", "gini")),
    *(("cart", criterion) for criterion in ("entropy", "gini", "squared_error")),
]


@pytest.mark.parametrize("missing", ["branch", "fractional"])
@pytest.mark.parametrize(("algorithm", "criterion"), SETTINGS)
@settings(max_examples=80)
@given(data=st.data(), max_depth=st.sampled_from([None, None, 2]), min_leaf_weight=st.sampled_from([0, 0, 2, 3.5]))
def test_the_tree_equals_the_naive_twin(algorithm, criterion, missing, data, max_depth, min_leaf_weight):
    regression = criterion == "squared_error"
    table = data.draw(tables(regression))
    names = [name for name in table if name.startswith("x")]
    learned = unpruned(
        table,
        algorithm,
        {"criterion": criterion, "max_depth": max_depth, "min_leaf_weight": min_leaf_weight, "missing": missing},
        task="regression" if regression else "classification",
        features=names,
        weight="w",
        # The last row of a drawn table may happen to be the sum of the others.
        reading={"totals": "keep"},
    )
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    rules = naive_tree.Rules(
        criterion, algorithm != "cart", missing == "fractional", max_depth or math.inf, min_leaf_weight
    )
    pieces = [naive_tree.Piece(row, row["y"], row["w"]) for row in rows]
    naive_tree.check(learned.nodes, pieces, learned.model.inputs.names, learned.model.classes, rules)
