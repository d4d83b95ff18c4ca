"""The caller's own columns, which go back beside the answers."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson
import polars as pl

from ml.table.batches.binding import kept_positions, refuse_clash
from ml.table.formats.strict_json import parse_json

# A column from a file, or the very values that a JSON batch had.
Kept = dict[str, pl.Series | list[Any]]


def kept_of_json(body: bytes, keep: Sequence[str]) -> Kept:
    """Of a batch that has been decoded, and so has one of the two shapes."""
    document = parse_json(body)
    if not (rows := document.get("rows") or document.get("data")) and not document.get("columns"):
        return {name: [] for name in keep if name != "*"}
    if "rows" in document:
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        return {name: [row.get(names[at]) for row in rows] for name, at in kept_positions(keep, names).items()}
    positions = kept_positions(keep, document["columns"])
    return {name: [row[position] for row in document["data"]] for name, position in positions.items()}


def with_kept(answers: pl.DataFrame, kept: Kept) -> pl.DataFrame:
    refuse_clash(kept, answers.columns)
    columns = [cells if isinstance(cells, pl.Series) else _series(name, cells) for name, cells in kept.items()]
    return pl.DataFrame([*columns, *answers])


def as_lists(kept: Kept) -> dict[str, list[Any]]:
    return {name: cells if isinstance(cells, list) else _cells(cells) for name, cells in kept.items()}


def _series(name: str, cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({float}, {bool}) or (kinds == {int} and all(abs(cell or 0) < 2**63 for cell in cells)):
        return pl.Series(name, cells)
    texts = [cell if cell is None or isinstance(cell, str) else orjson.dumps(cell).decode() for cell in cells]
    return pl.Series(name, texts, pl.String)


def _cells(column: pl.Series) -> list[Any]:
    is_plain = column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean
    return (column if is_plain else column.cast(pl.String)).to_list()
