"""Telling from the findings of all the columns what is wrong with a table's rows."""

from collections import Counter
from collections.abc import Sequence

from ml.base.messages import Advice, Fault, InputError, advise, advised_row_error, quote
from ml.table.inference.profile import ColumnProfile
from ml.table.inference.types import Finding


def refuse_strays(findings: Sequence[Finding]) -> None:
    strays = sorted((row, place, word) for place, found in enumerate(findings) for row, word in found.strays.items())
    spoiled = Counter(row for row, _, _ in strays)
    faults = [_stray(findings[place].profile, row, word, spoiled) for row, place, word in strays]
    if faults:
        raise advised_row_error("text_among_numbers", faults)


def _stray(column: ColumnProfile, row: int, word: str, spoiled: Counter[int]) -> tuple[Fault, Advice | None]:
    """`spoiled` counts each row's strays."""
    name, marker = column.name, f"{column.name}:{word[:60]}"
    words = f"Mend the cell, or upload with missing={marker} or with categorical={name}."
    hint, advice = "", None
    if word == name:
        hint = " The header seems to be repeated here. Delete that row, and any title above it."
    elif row == 0:
        hint = " If this is a row of units or a second header, delete it."
        advice = advise(words, missing=marker, categorical=name)
    elif spoiled[row] > 1:
        hint = " So do other cells of the row, which may be shifted or a note. Mend the row, or delete it."
    elif spoiled[row + 1] > 1:
        hint = " It may be the title of a second table, whose header follows. Delete both rows."
    else:
        advice = advise(words, missing=marker, categorical=name)
    kind = "dates" if column.type == "datetime" else "numbers"
    return Fault(row=row, column=name, message=f"{quote(word)} stands among {kind}.{hint}"), advice


def refuse_unlabelled_totals(findings: Sequence[Finding], rows: int) -> None:
    sums = [found.ends_with_sum for found in findings if found.ends_with_sum is not None]
    if sums.count(True) >= max(1 if rows > 20 else 2, len(sums) / 2):
        message = "It is the sum of the rows above it."
        advice = advise("Add totals=drop to leave it out, or totals=keep if it is data.", totals=["drop", "keep"])
        raise InputError(
            "totals_row",
            f"Row {rows - 1}, the last, looks like a row of totals. {message}",
            [Fault(row=rows - 1, message=f"{message} {advice.words}")],
            advice,
        )
