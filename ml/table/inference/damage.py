"""Telling from the findings of all the columns what is wrong with a table's rows."""

from collections import Counter
from collections.abc import Sequence

from ml.base.messages import Advice, Fault, InputError, advise, advised_row_error, quote
from ml.table.cells.columns import LEVELLED
from ml.table.formats.raw import Numbering
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.types import Finding

# Notes take no more rows than this, above a table or below it.
_MOST_NOTES = 30
_EXACTLY = 1e-9


def refuse_strays(findings: Sequence[Finding], rows: int, number_of: Numbering) -> None:
    strays = sorted((row, place, word) for place, found in enumerate(findings) for row, word in found.strays.items())
    if not strays:
        return
    spoiled = Counter(row for row, _, _ in strays)
    bounds = _bounds(findings, spoiled, rows, number_of)
    faults = [_stray(findings[place].profile, row, word, spoiled, bounds) for row, place, word in strays]
    raise advised_row_error("text_among_numbers", faults)


def _bounds(findings: Sequence[Finding], spoiled: Counter[int], rows: int, number_of: Numbering) -> Advice | None:
    """The option that would leave out all the spoiled rows, if they look like notes at one end of the table."""
    first, last = min(spoiled), max(spoiled)
    is_like_a_header = 2 * spoiled[last] > sum(found.profile.type not in LEVELLED for found in findings)
    if last < min(_MOST_NOTES, rows / 2) and is_like_a_header and (number := number_of(last)):
        words = f"If the header is the sheet's row {number}, below notes, set first_row={number}."
        return advise(words, first_row=number)
    ends_without_values = not any(found.last_value for found in findings)
    if first >= max(rows - _MOST_NOTES, rows / 2) and ends_without_values and (number := number_of(first - 1)):
        return advise(f"If notes begin there, set last_row={number}.", last_row=number)
    return None


def _stray(
    column: ColumnProfile, row: int, word: str, spoiled: Counter[int], bounds: Advice | None
) -> tuple[Fault, Advice | None]:
    """`spoiled` counts each row's strays."""
    name, advice = column.name, bounds
    maybe_units = " If this is a row of units or a second header, delete it." if row == 0 else ""
    if word == name:
        hint = " The header seems to be repeated here. Delete that row, and any title above it."
    elif spoiled[row] > 1:
        hint = (
            maybe_units or " So do other cells of the row, which may be shifted or a note. Mend the row, or delete it."
        )
    elif spoiled[row + 1] > 1:
        hint = " It may be the title of a second table, whose header follows. Delete both rows."
    else:
        hint, advice = maybe_units, _for_one_cell(name, word, bounds)
    kind = "dates" if column.type == "datetime" else "numbers"
    return Fault(row=row, column=name, message=f"{quote(word)} stands among {kind}.{hint}"), advice


def _for_one_cell(name: str, word: str, bounds: Advice | None) -> Advice:
    marker = f"{name}:{word[:60]}"
    words = f"Mend the cell, or upload with missing={marker} or with categorical={name}."
    advice = advise(words, missing=marker, categorical=name)
    return Advice(f"{advice.words} {bounds.words}", advice.remedies + bounds.remedies) if bounds else advice


def refuse_unlabelled_totals(findings: Sequence[Finding], rows: int) -> None:
    """Columns such as rates and ages have their means in that row, so a few that stand out are enough."""
    lasts = [found.last_value for found in findings if found.last_value]
    fewest = 1 if rows > 20 else 2
    standing_out = sum(last.stands_out for last in lasts)
    adding_up = sum(last.stands_out or last.adds_up(_EXACTLY) for last in lasts)
    if adding_up >= max(fewest, len(lasts) / 2) or standing_out >= max(fewest, len(lasts) / 10):
        message = "It is the sum of the rows above it."
        advice = advise("Add totals=drop to leave it out, or totals=keep if it is data.", totals=["drop", "keep"])
        raise InputError(
            "totals_row",
            f"Row {rows - 1}, the last, looks like a row of totals. {message}",
            [Fault(row=rows - 1, message=f"{message} {advice.words}")],
            advice,
        )


def refuse_unfit_option(before: Finding, after: Finding, option: str, value: str) -> None:
    """`before` is a column as its own cells spell it, and `after` as the option says."""
    name, kind = before.profile.name, before.profile.type
    if before.strays or (after.profile.type == kind and not after.strays):
        return
    row, word = next(iter(after.strays.items()), None) or after.first_word or (0, "")
    noun = "date" if kind == "datetime" else "number"
    fault = Fault(row=row, column=name, message=f"{quote(word)} is no {noun} with {option}={value}.")
    own = {"decimal": "," if before.profile.spelling == "decimal_comma" else ".", "date_order": before.profile.spelling}
    words = f"Leave the option out, or if the column holds no {noun}s, add categorical={name}."
    advice = advise(words, **{option: own[option] or []}, categorical=name)
    raise advised_row_error("option_does_not_fit", [(fault, advice)])
