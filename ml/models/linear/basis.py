"""What a linear model's coefficients multiply, in blocks: a number, its gaps, a category, or a product of two."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.kernels import inlined
from ml.base.moments import EXTREME
from ml.features.schema import Schema

ONE, NUMBER, GAP, CATEGORY = range(4)

# A category's width is its levels and one more slot, for missing values.
FACTOR = np.dtype([("kind", "i8"), ("feature", "i8"), ("width", "i8"), ("mean", "f8"), ("inverse_scale", "f8")])
BLOCK = np.dtype([("first", "i8"), ("second", "i8"), ("offset", "i8"), ("width", "i8")])


class Basis:
    """Here a term is what one coefficient multiplies. Term 0 is the intercept, and dense terms come first.

    Factor 0 is the constant 1, and factor `f + 1` is feature `f`.
    """

    def __init__(self, schema: Schema, means: Floats, scales: Floats, pairs: Sequence[Sequence[int]] = ()) -> None:
        self.schema, self.means, self.scales = schema, means, scales
        self.pairs = [(first, second) for first, second in pairs]
        self.factors = _factors(schema, means, scales)
        self.blocks = _blocks(self.factors, self.pairs)
        self.dense_count = int(np.count_nonzero(self.blocks["width"] == 1))
        self.count = int(self.blocks["width"].sum())
        self._block_of = {pair: index for index, pair in enumerate(self.blocks[["first", "second"]].tolist())}

    def grid(self, values: Records, first: int, second: int = 0) -> Records:
        """A view of one block's part of `values`, with an axis for each of its two factors."""
        block = self.blocks[self._block_of[first, second]]
        part = values[block["offset"] : block["offset"] + block["width"]]
        return part.reshape(self.factors["width"][first], self.factors["width"][second], *values.shape[1:])

    def features_of(self, term: int) -> list[int]:
        block = self.blocks[np.searchsorted(self.blocks["offset"], term, side="right") - 1]
        return [int(self.factors["feature"][factor]) for factor in (block["first"], block["second"]) if factor]

    def names_of(self, terms: Sequence[int]) -> list[str]:
        """The features behind these terms, each once."""
        return list(dict.fromkeys(self.schema.names[feature] for term in terms for feature in self.features_of(term)))

    def category_spans(self) -> list[slice]:
        """The terms of each category by itself."""
        wide = self.blocks[self.dense_count :].tolist()
        return [slice(offset, offset + width) for _, second, offset, width in wide if not second]

    def in_original_units(self, standardised: Floats) -> Floats:
        """The same model for uncentred, unscaled numbers. The map is linear along the first axis."""
        values = np.zeros_like(standardised)
        for first, second in self._block_of:
            own = self.grid(standardised, first, second)
            # A standardised number is a multiple of the number plus a constant; multiply the block out.
            for left, left_part in self._expansion(first):
                for right, right_part in self._expansion(second):
                    receiver = self.grid(values, left, right) if left else self.grid(values, right)
                    receiver += left_part * right_part * own.reshape(receiver.shape)
        return values

    def _expansion(self, factor: int) -> list[tuple[int, float]]:
        kind, _, _, mean, inverse_scale = self.factors[factor].tolist()
        return [(factor, inverse_scale), (0, -mean * inverse_scale)] if kind == NUMBER else [(factor, 1.0)]


def _factors(schema: Schema, means: Floats, scales: Floats) -> Records:
    factors = [(ONE, 0, 1, 0.0, 0.0)]
    for index, feature in enumerate(schema.features):
        kind = CATEGORY if schema.categorical[index] else NUMBER
        factors.append((kind, index, len(feature.levels) + 1, means[index], 1.0 / scales[index]))
    numbers_with_gaps = np.flatnonzero(schema.had_missing & ~schema.categorical).tolist()
    factors += [(GAP, index, 1, 0.0, 0.0) for index in numbers_with_gaps]
    return np.array(factors, FACTOR)


def _blocks(factors: Records, pairs: list[tuple[int, int]]) -> Records:
    alone = [(factor, 0) for factor in range(len(factors))]
    products = [(first + 1, second + 1) for first, second in pairs]
    blocks = np.zeros(len(alone) + len(products), BLOCK)
    blocks["first"], blocks["second"] = np.array(alone + products).T
    blocks["width"] = factors["width"][blocks["first"]] * factors["width"][blocks["second"]]
    dense_first = np.argsort(blocks["width"] > 1, kind="stable")
    blocks = blocks[dense_first]
    blocks["offset"] = np.cumsum(blocks["width"]) - blocks["width"]
    return blocks


@inlined
def standardise(value: float, mean: float, inverse_scale: float) -> float:
    """A missing number is the mean. Halving first keeps the difference of huge numbers finite."""
    centred = (0.5 * value - 0.5 * mean) * (2.0 * inverse_scale)
    return min(max(centred, -EXTREME), EXTREME) if value == value else 0.0


@inlined
def read_factor(factor: np.void, value: float) -> tuple[int, float]:
    """The slot that a value selects within its factor, and the amount that it puts there."""
    if factor["kind"] == NUMBER:
        return 0, standardise(value, factor["mean"], factor["inverse_scale"])
    if factor["kind"] == CATEGORY:
        return (int(value) if value == value else factor["width"] - 1), 1.0
    return 0, 1.0 if factor["kind"] == ONE or value != value else 0.0


@inlined
def read_block(factors: Records, block: np.void, row: Floats) -> tuple[np.uint64, float]:
    """The term of a block that a row selects, and the amount that it puts there."""
    first = factors[np.uint64(block["first"])]
    slot, amount = read_factor(first, row[np.uint64(first["feature"])])
    if block["second"]:
        second = factors[block["second"]]
        second_slot, second_amount = read_factor(second, row[second["feature"]])
        slot, amount = slot * second["width"] + second_slot, amount * second_amount
    return np.uint64(block["offset"] + slot), amount
