"""What a column's cells show of how it spells its numbers or dates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ml.table.cells.chunks import Batched, Chunk
from ml.table.cells.columns import Spelling
from ml.table.cells.forms import NUMBERS, POINTED, TIMES
from ml.table.cells.number_columns import plain_numbers
from ml.table.cells.numbers import POINT_IN_DOUBT
from ml.table.cells.values import Parsed, count_known, numbers_of, times_of

DECIMAL_MARKS: dict[str | None, Spelling] = {".": "decimal_point", ",": "decimal_comma"}


@dataclass(frozen=True)
class Evidence:
    """The spelling that reads more of a column's cells than the other does, or else a row that they read differently.

    Numbers are `plain` if they show nothing of how the file would use a comma. Dates are `pointed` if they are torn
    only because points put the day first, and the model's training file put the month first.
    """

    shown: Spelling | None = None
    torn: tuple[int, str] | None = None
    plain: bool = False
    pointed: bool = False


@dataclass(frozen=True)
class Stored:
    """What the upload of a data set settled, and whether it only assumed that there were no decimal commas."""

    spelling: Spelling | None
    could_have_decimal_commas: bool


def number_evidence(column: Batched) -> Evidence:
    commas = shows_point = needs_weighing = False
    for _, chunk in column:
        texts = chunk.spelt(NUMBERS).texts
        commas = commas or (len(texts) > 0 and texts.str.contains(",", literal=True).any())
        shows_point = shows_point or _shows_point(chunk)
        needs_weighing = needs_weighing or len(texts) > 0 or chunk.count(POINTED) > 0
        if commas or (shows_point and not column.may_have_commas):
            break
    if shows_point and not commas:
        return Evidence("decimal_point", plain=True)
    found = _weigh(column, numbers_of, "decimal_point", "decimal_comma") if needs_weighing else Evidence()
    return replace(found, plain=not commas and found.shown != "decimal_comma")


def _shows_point(chunk: Chunk) -> bool:
    """Whether it has a number such as 1.5, whose point cannot be a thousands mark."""
    with_three_places = chunk.form_counts[3]
    if chunk.count(POINTED) > with_three_places:
        return True
    if with_three_places:
        digits = np.abs(chunk.payload[chunk.forms == 3])
        if digits.min() < 1000 or digits.max() > 999_999:
            return True
    texts = chunk.spelt(NUMBERS).texts
    if not len(texts):
        return False
    pointed = texts.filter(texts.str.contains(".", literal=True) & plain_numbers(texts).is_not_null())
    return not pointed.str.contains(POINT_IN_DOUBT).all()


def date_evidence(column: Batched, trained: Spelling | None = None) -> Evidence:
    if not any(len(chunk.spelt(TIMES).texts) for _, chunk in column):
        return Evidence()
    needs_an_order = any(_needs_an_order(chunk) for _, chunk in column)
    found = _weigh(column, times_of, "dmy", "mdy") if needs_an_order else Evidence()
    if trained == "mdy" and found == Evidence():
        for first_row, chunk in column:
            neutral, month_first = times_of(chunk, None), times_of(chunk, "mdy")
            if len(rows := neutral.spelt.flagged(neutral.of_texts != month_first.of_texts)):
                return Evidence(torn=(first_row + int(rows[0]), neutral.spelt.text(rows[0])), pointed=True)
    return found


def _needs_an_order(chunk: Chunk) -> bool:
    neutral = times_of(chunk, None).of_texts
    if not neutral.has_nulls():
        return False
    return max(times_of(chunk, "dmy").of_texts.count(), times_of(chunk, "mdy").of_texts.count()) > neutral.count()


def _weigh(column: Batched, parse: Callable[[Chunk, Spelling], Parsed], one: Spelling, other: Spelling) -> Evidence:
    lead, torn = 0, None
    for first_row, chunk in column:
        first, second = parse(chunk, one).values, parse(chunk, other).values
        lead += count_known(first) - count_known(second)
        differ = np.flatnonzero((first != second) & ~(np.isnan(first) & np.isnan(second)))
        if torn is None and len(differ):
            torn = first_row + int(differ[0]), chunk.take(differ[:1]).written()[0]
    return Evidence(one if lead > 0 else other) if lead else Evidence(torn=torn)
