"""Telling from the findings of all the columns what is wrong with a table's rows."""

from collections import Counter
from collections.abc import Sequence

from ml.base.messages import Fault, InputError, quote, row_error
from ml.table.inference.types import Finding


def refuse_strays(findings: Sequence[Finding]) -> None:
    strays = sorted((row, place, word) for place, found in enumerate(findings) for row, word in found.strays.items())
    spoiled = Counter(row for row, _, _ in strays)
    faults = []
    for row, place, word in strays:
        name, kind = findings[place].profile.name, "dates" if findings[place].profile.type == "datetime" else "numbers"
        remedy = f"Mend the cell, or upload with missing={name}:{word[:60]} or with categorical={name}."
        if word == name:
            remedy = "The header seems to be repeated here. Delete that row, and any title above it."
        elif row == 0:
            remedy = f"{remedy} If this is a row of units or a second header, delete it."
        elif spoiled[row] > 1:
            remedy = "So do other cells of the row, which may be shifted or a note. Mend the row, or delete it."
        elif spoiled[row + 1] > 1:
            remedy = "It may be the title of a second table, whose header follows. Delete both rows."
        faults.append(Fault(row=row, column=name, message=f"{quote(word)} stands among {kind}. {remedy}"))
    if faults:
        raise row_error("text_among_numbers", faults)


def refuse_unlabelled_totals(findings: Sequence[Finding], rows: int) -> None:
    sums = [found.ends_with_sum for found in findings if found.ends_with_sum is not None]
    if sums.count(True) >= max(1 if rows > 20 else 2, len(sums) / 2):
        message = "It is the sum of the rows above it. Add totals=drop to leave it out, or totals=keep if it is data."
        raise InputError(
            "totals_row",
            f"Row {rows - 1}, the last, looks like a row of totals. {message}",
            [Fault(row=rows - 1, message=message)],
        )
