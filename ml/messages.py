"""What users are told about their input: errors that stop the work, and notices that do not."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NotRequired

from typing_extensions import TypedDict

ROWS_NAMED = 20
MORE_FAULTS = " See errors for the others."
_QUOTED_LENGTH = 60


class Notice(TypedDict):
    """Something that deserves a look, although the work went on."""

    code: str
    message: str
    column: NotRequired[str]
    rows: NotRequired[list[int]]


class Fault(TypedDict):
    """One thing wrong with the input. Rows count from 0."""

    message: str
    row: NotRequired[int]
    column: NotRequired[str]


class InputError(Exception):
    """Input that cannot be used. The detail names the cause and the remedy."""

    def __init__(self, code: str, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.faults = list(faults[:ROWS_NAMED])

    def __reduce__(self) -> tuple[object, ...]:
        """It may be raised in a child process."""
        return InputError, (self.code, self.detail, self.faults)


def notice(code: str, message: str, column: str | None = None, rows: Iterable[int] | None = None) -> Notice:
    result = Notice(code=code, message=message)
    if column is not None:
        result["column"] = column
    if rows is not None:
        result["rows"] = [int(row) for row in islice(rows, ROWS_NAMED)]
    return result


def row_error(code: str, faults: Sequence[Fault]) -> InputError:
    """An error whose detail is the first of the faults."""
    first = faults[0]
    place = [f"row {first['row']}"] if "row" in first else []
    place += [f"column {quote(first['column'])}"] if "column" in first else []
    more = MORE_FAULTS if len(faults) > 1 else ""
    return InputError(code, f"In {', '.join(place)}: {first['message']}{more}", faults)


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…")


def quote_some(values: Sequence[object], most: int = 8) -> str:
    listed = ", ".join(quote(value) for value in values[:most])
    return listed if len(values) <= most else f"{listed} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def unknown_column(name: str, role: str, names: Sequence[str], kind: str = "column") -> InputError:
    close = get_close_matches(name[:200], names, n=1)
    remedy = f"Did you mean {quote(close[0])}?" if close else f"Use one of {quote_some(names)}."
    return InputError("unknown_column", f"{role} names {quote(name)}, which is not a {kind}. {remedy}")
