"""Any JSON document as text, for a view that the commands have no layout for."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from app.cli.display import line, table_lines
from app.cli.text import figure

_MOST_ITEMS, _MOST_LINES = 30, 80


def show_document(document: dict[str, Any], whole: bool) -> bool:
    """Returns whether any of it was left out."""
    layout = _Layout(None if whole else _MOST_ITEMS)
    lines = layout.lines(document)
    for text in islice(lines, None if whole else _MOST_LINES):
        line(text)
    return layout.is_cut or next(lines, None) is not None


class _Layout:
    def __init__(self, most_items: int | None) -> None:
        self._most_items, self.is_cut = most_items, False

    def lines(self, value: dict[str, Any] | list[Any]) -> Iterator[str]:
        items = self._first(list(value.items() if isinstance(value, dict) else enumerate(value)))
        if isinstance(value, list) and all(_is_record(item) for _, item in items):
            yield from self._table([record for _, record in items])
        else:
            for name, item in items:
                if _is_flat(item):
                    yield f"{name}: {self._inline(item)}"
                else:
                    yield f"{name}:"
                    yield from (f"  {text}" for text in self.lines(item))
        if more := len(value) - len(items):
            yield f"… and {more:,} more"

    def _table(self, records: list[dict[str, Any]]) -> list[str]:
        names = self._first(list(dict.fromkeys(name for record in records for name in record)))
        return table_lines(
            names, ([self._inline(record.get(name)) for name in names] for record in records), longest=None
        )

    def _inline(self, value: object) -> str:
        if value in ([], {}):
            return figure(None)
        if not isinstance(value, list):
            return figure(value)
        shown = self._first(value)
        return ", ".join(map(figure, shown)) + (", …" if len(shown) < len(value) else "")

    def _first(self, items: list[Any]) -> list[Any]:
        shown = items[: self._most_items]
        self.is_cut |= len(shown) < len(items)
        return shown


def _is_flat(value: object) -> bool:
    """Whether it fits on a line: a plain value, a list of those, or nothing."""
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not (isinstance(value, dict) and value)


def _is_record(value: object) -> bool:
    return isinstance(value, dict) and all(map(_is_flat, value.values()))
