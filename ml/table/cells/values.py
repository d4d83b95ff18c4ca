"""A chunk's numbers or times under one spelling. Cells whose form settles them are never looked at as text."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ml.base.arrays import Flags, Floats
from ml.table.cells.chunks import Chunk, Spelt
from ml.table.cells.columns import Spelling
from ml.table.cells.forms import NOTHING, NUMBERS, TIMES, UNPOINTED
from ml.table.cells.number_columns import parse_numbers
from ml.table.cells.time_columns import parse_times

_NO_VALUES = pl.Series(dtype=pl.Float64)


class Parsed(NamedTuple):
    """NaN where a row has no value. `of_texts` has the value of each of the `spelt` texts, or null."""

    values: Floats
    spelt: Spelt
    of_texts: pl.Series


def numbers_of(chunk: Chunk, spelling: Spelling | None) -> Parsed:
    spelt = chunk.spelt(UNPOINTED if spelling == "decimal_comma" else NUMBERS)
    return _parsed(chunk.numbers(), spelt, partial(parse_numbers, spelling=spelling))


def times_of(chunk: Chunk, spelling: Spelling | None, typed: Flags = TIMES, rare_iso: bool = True) -> Parsed:
    spelt = chunk.spelt(NOTHING if spelling == "time" else typed)
    return _parsed(chunk.days(), spelt, partial(parse_times, spelling=spelling, rare_iso=rare_iso))


def _parsed(values: Floats, spelt: Spelt, parse: Callable[[pl.Series], pl.Series]) -> Parsed:
    if not len(spelt.rows):
        return Parsed(values, spelt, _NO_VALUES)
    of_texts = parse(spelt.texts)
    return Parsed(spelt.fill(values, of_texts.to_numpy()), spelt, of_texts)


def count_known(values: Floats) -> int:
    return len(values) - int(np.count_nonzero(np.isnan(values)))
