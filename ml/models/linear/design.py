"""The training rows as terms. Categories stay codes: no one-hot matrix of all the rows is ever made."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.kernels import kernel, vector_kernel
from ml.base.threads import run_each
from ml.models.linear.basis import NUMBER, Basis, read_factor, standardise

# With fewer, a block is filled sooner than it is handed to a thread.
_PARALLEL_ROWS = 50_000


@dataclass(frozen=True)
class Design:
    """Arrays have a line for each term or block and a column for each row.

    In a wide block a row has one term, named in `codes`; its amount is in the line of `dense` that `amounts` names.
    """

    count: int
    dense: Floats
    codes: Codes
    amounts: Ints

    def take(self, rows: Ints) -> "Design":
        return Design(self.count, self.dense.take(rows, axis=1), self.codes.take(rows, axis=1), self.amounts)

    def scores(self, coefficients: Floats, rows: slice) -> Floats:
        """The linear scores: a line for each line of coefficients."""
        scores = coefficients[:, : len(self.dense)] @ self.dense[:, rows]
        if len(self.codes):
            _exchange(self.dense, self.codes, self.amounts, rows.start, coefficients, scores, 0)
        return scores

    def add_sums(self, by_row: Floats, rows: slice, sums: Floats, power: int = 1) -> None:
        """Add, for each term, the sum over the rows of `by_row` times the term's amount to this power."""
        dense = self.dense[:, rows]
        if power == 1:
            sums[:, : len(dense)] += by_row @ dense.T
        else:
            _add_squares(self.dense, rows.start, by_row, sums)
        self.add_level_sums(by_row, rows, sums, power)

    def add_level_sums(self, by_row: Floats, rows: slice, sums: Floats, power: int = 1) -> None:
        """The same for the wide blocks alone."""
        if len(self.codes):
            _exchange(self.dense, self.codes, self.amounts, rows.start, sums, by_row, power)

    def written_out(self, rows: slice) -> Floats:
        """A few rows with every term."""
        dense = self.dense[:, rows]
        if not len(self.codes):
            return dense
        full = np.zeros((self.count, dense.shape[1]))
        full[: len(dense)] = dense
        full[self.codes[:, rows], np.arange(dense.shape[1])] = dense[self.amounts]
        return full


def make_design(basis: Basis, columns: list[Floats]) -> Design:
    rows, blocks, factors = len(columns[0]), basis.blocks, basis.factors
    dense = np.empty((basis.dense_count, rows))
    codes = np.empty((len(blocks) - len(dense), rows), np.int32)
    no_codes, no_amounts = np.empty(0, np.int32), np.empty(0)

    def fill(index: int) -> None:
        first, second = (columns[factors["feature"][blocks[side][index]]] for side in ("first", "second"))
        if index < len(dense):
            _fill(factors, blocks, index, first, second, no_codes, dense[index])
        else:
            _fill(factors, blocks, index, first, second, codes[index - len(dense)], no_amounts)

    run_each(fill, range(len(blocks)), rows >= _PARALLEL_ROWS)
    return Design(basis.count, dense, codes, _amount_lines(basis))


def _amount_lines(basis: Basis) -> Ints:
    """For each wide block, the dense line of the number in it, or else line 0, which is all ones."""
    pairs = basis.blocks[["first", "second"]].tolist()
    dense, wide = pairs[: basis.dense_count], pairs[basis.dense_count :]
    line_of = {first: line for line, (first, second) in enumerate(dense) if not second}
    return np.array([max(line_of.get(first, 0), line_of.get(second, 0)) for first, second in wide], np.int64)


@kernel
def _fill(
    factors: Records, blocks: Records, index: int, left: Floats, right: Floats, codes: Codes, amounts: Floats
) -> None:
    block = blocks[index]
    first, second = factors[block["first"]], factors[block["second"]]
    if first["kind"] == NUMBER and block["second"] == 0:
        # The commonest block, in a loop simple enough to be vectorised.
        mean, inverse_scale = first["mean"], first["inverse_scale"]
        for row in range(len(left)):
            amounts[row] = standardise(left[row], mean, inverse_scale)
        return
    for row in range(len(left)):
        first_slot, first_amount = read_factor(first, left[row])
        second_slot, second_amount = read_factor(second, right[row])
        if len(codes):
            codes[row] = block["offset"] + first_slot * second["width"] + second_slot
        else:
            amounts[row] = first_amount * second_amount


@vector_kernel
def _add_squares(dense: Floats, start: int, by_row: Floats, sums: Floats) -> None:
    for term in range(len(dense)):
        amounts = dense[term, start : start + by_row.shape[1]]
        for line in range(len(by_row)):
            total = 0.0
            for row in range(len(amounts)):
                total += by_row[line, row] * amounts[row] * amounts[row]
            sums[line, term] += total


@kernel
def _exchange(
    dense: Floats, codes: Codes, amounts: Ints, start: int, by_term: Floats, by_row: Floats, power: int
) -> None:
    """With power 0, add the wide blocks' terms to the rows; otherwise add the rows to the terms."""
    size = by_row.shape[1]
    for block in range(len(codes)):
        terms, amount = codes[block, start : start + size], dense[amounts[block], start : start + size]
        for line in range(len(by_row)):
            term_values, row_values = by_term[line], by_row[line]
            if power == 0:
                for row in range(size):
                    row_values[row] += amount[row] * term_values[np.uint32(terms[row])]
            else:
                for row in range(size):
                    factor = amount[row] if power == 1 else amount[row] * amount[row]
                    term_values[np.uint32(terms[row])] += factor * row_values[row]
