"""Pieces of SQL that are the same in every dialect."""

from collections.abc import Callable, Iterable, Sequence

# SQLite takes 1,000 levels in an expression, where each `+` is one, and 127 arguments in a call.
_AT_ONCE = 100


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def case(clauses: Iterable[tuple[str, str]], default: str = "NULL", of: str = "", gap: str = " ") -> str:
    """`of` is a value that the conditions are compared with, and `gap` is what stands before each clause."""
    whens = "".join(f"{gap}WHEN {condition} THEN {result}" for condition, result in clauses)
    if not whens:
        return default
    opening = f"CASE {of}" if of else "CASE"
    otherwise = "" if default == "NULL" else f"{gap}ELSE {default}"
    return f"{opening}{whens}{otherwise} END"


def grouped(parts: Sequence[str], combine: Callable[[Sequence[str]], str], most: int = _AT_ONCE) -> str:
    while len(parts) > 1:
        groups = [parts[start : start + most] for start in range(0, len(parts), most)]
        parts = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def chain(operator: str, parts: Sequence[str], most: int = 4 * _AT_ONCE) -> str:
    """Left to right, which rounds as the service does, and in brackets where that would be too deep."""
    return grouped(parts, lambda group: f"({operator.join(group)})", most)


def listed(parts: Iterable[str]) -> str:
    return f"({', '.join(parts)})"


def exp(power: str) -> str:
    """For a power up to 0. PostgreSQL fails on an underflow."""
    return f"CASE WHEN {power} < -700 THEN 0 ELSE exp({power}) END"
