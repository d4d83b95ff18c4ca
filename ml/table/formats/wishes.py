"""What the options ask of single columns."""

from collections.abc import Sequence

from ml.base.messages import InputError, quote, unknown_column
from ml.table.cells.columns import ColumnType
from ml.table.cells.levels import tidy
from ml.table.formats.options import ReadOptions


def wished_types(options: ReadOptions) -> dict[str, ColumnType]:
    wished: dict[str, ColumnType] = {}
    lists: dict[ColumnType, list[str]] = {
        "categorical": options.categorical,
        "numeric": options.numeric,
        "text": options.text,
    }
    for kind, names in lists.items():
        for name in map(tidy, names):
            if wished.setdefault(name, kind) != kind:
                raise InputError("invalid_options", f"{quote(name)} cannot be {wished[name]} and {kind}. Choose one.")
    return wished


def wished_markers(options: ReadOptions, names: Sequence[str], others_too: bool = False) -> dict[str, tuple[str, ...]]:
    """Each column's further markers. With `others_too`, the option may name columns that are not among these."""
    markers: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for option in map(tidy, options.missing):
        owner = max((name for name in names if option.startswith(f"{name}:")), key=len, default=None)
        column, colon, _ = option.partition(":")
        # A time such as 00:00 is a marker, but a word before the colon was meant as a column.
        names_a_column = colon and any(map(str.isalpha, column))
        if owner is not None:
            markers[owner] += (option.removeprefix(f"{owner}:").strip(),)
        elif not names_a_column:
            for name in names:
                markers[name] += (option,)
        elif not others_too:
            raise unknown_column(column, "The option missing", names)
    return markers
