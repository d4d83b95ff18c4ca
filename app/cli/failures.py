"""A request that failed, as lines for people."""

from typing import TYPE_CHECKING

from app.cli.remedies import worded

if TYPE_CHECKING:
    from melonserve_client import MelonserveError
    from melonserve_client.shapes import Fault

_MOST_IN_WORDS = 5


def failure_lines(error: "MelonserveError") -> list[str]:
    """The first fault, and then one for each further row."""
    first_of_row = {fault["row"]: fault for fault in reversed(error.errors) if "row" in fault}
    others = [fault for fault in error.errors[1:] if fault is first_of_row.get(fault.get("row", -1))]
    lines = [f"melonserve: {_summary(error)}"]
    for fault in others[:_MOST_IN_WORDS]:
        is_alike = fault["message"] == error.errors[0]["message"]
        ending = "." if is_alike else f": {worded(error.code, fault['message'], fault)}"
        lines.append(f"  Also in {_place(fault)}{ending}")
    if rest := others[_MOST_IN_WORDS:]:
        lines.append(f"  And in rows {', '.join(str(fault['row']) for fault in rest)}.")
    return lines


def _summary(error: "MelonserveError") -> str:
    if error.code == "unreachable":
        return f"{error.detail} Start one with `melonserve serve`, or name it with --url."
    if error.cause != error.detail:
        return worded(error.code, error.detail, {"cause": error.cause, "remedies": error.remedies})
    if error.errors[1:] and (place := _place(error.errors[0])):
        # The detail would send the reader to `errors`, which follow here.
        return f"In {place}: {error.errors[0]['message']}"
    return error.detail


def _place(fault: "Fault") -> str:
    row = [f"row {fault['row']}"] if "row" in fault else []
    column = [f"column {fault['column']!r}"] if "column" in fault else []
    return ", ".join(row + column)
