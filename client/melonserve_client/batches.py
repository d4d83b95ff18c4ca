"""Rows in memory as the bodies of prediction requests, and their answers as one."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from melonserve_client.arrow import ARROW, as_arrow
from melonserve_client.errors import MelonserveError
from melonserve_client.results import Prediction
from melonserve_client.shapes import Notice, Piece
from melonserve_client.tables import Column, as_json, columns_of, columns_of_records, records_as_json, records_of
from melonserve_client.transport import JSON

# From about here on, Arrow saves more than reading the schema costs.
_ARROW_CELLS = 20_000
_ROWS_NAMED = 20
_COUNT = re.compile(r"(.*) ([\d,]+) rows? \(first: row \d+\)(.*)", re.DOTALL)


class Batch(NamedTuple):
    rows: int
    encode: Callable[[int, int], bytes]
    headers: Mapping[str, str]


def batch_of(data: Any, read_schema: Callable[[], dict[str, Any]]) -> Batch:
    if (records := records_of(data)) is None:
        columns = columns_of(data)
    elif sum(map(len, records)) < _ARROW_CELLS or any(row.keys() != records[0].keys() for row in records):
        # In columns, a feature that one row lacks would pass for a missing value.
        return Batch(len(records), lambda start, stop: records_as_json(records[start:stop]), JSON)
    else:
        columns = columns_of_records(records)
    rows, write, headers = len(columns[0].values) if columns else 0, as_json, JSON
    if rows * len(columns) >= _ARROW_CELLS:
        features = {_loosely(name): _kind(shape) for name, shape in read_schema()["properties"].items()}
        needed = [column for column in columns if _loosely(column.name) in features]
        complete = {_loosely(column.name) for column in needed} == features.keys()
        if complete and all(_is_unambiguous(column, features[_loosely(column.name)]) for column in needed):
            # Other columns go too, since a canary may need them. Only those that no model can take stay behind.
            columns, write, headers = [column for column in columns if column.kind != "nested"], as_arrow, ARROW
    return Batch(rows, lambda start, stop: write([column.part(start, stop) for column in columns]), headers)


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())


def _kind(shape: dict[str, Any]) -> str | None:
    """The kind of column that a number or a time takes. None for a category."""
    return None if "anyOf" in shape else "numbers" if "number" in shape["type"] else "times"


def _is_unambiguous(column: Column, wanted: str | None) -> bool:
    """In a file, the server reads 1,234 or 03/04/2024 by the cells around it, which differ from piece to piece."""
    return column.kind == wanted if wanted else column.kind != "nested"


def shifted(error: MelonserveError, start: int) -> MelonserveError:
    """An error about a piece, with the rows of the whole batch."""
    faults = [fault.copy() for fault in error.errors]
    for fault in faults:
        if "row" in fault:
            fault["row"] += start
    detail = re.sub(r"^In row (\d+)", lambda found: f"In row {int(found[1]) + start}", error.detail)
    return type(error)(error.code, detail, error.status, faults, error.remedies, error.cause)


def joined(answers: Sequence[dict[str, Any]]) -> Prediction:
    whole, pieces, start = Prediction({"explanations": None} | answers[0]), [], 0
    for answer in answers:
        pieces.append(Piece(id=answer["id"], start=start, stop=(start := start + len(answer["predictions"]))))
    whole["pieces"] = pieces
    if len(answers) > 1:
        whole["id"], whole["warnings"] = None, _joined_warnings(answers, pieces)
        for field in ("predictions", "class_indices", "probabilities", "explanations"):
            if whole[field] is not None:
                whole[field] = list(chain.from_iterable(answer[field] for answer in answers))
    return whole


def _joined_warnings(answers: Sequence[dict[str, Any]], pieces: Sequence[Piece]) -> list[Notice]:
    """One warning for each code and column, as if the batch had gone whole."""
    warnings: dict[tuple[str, str | None], Notice] = {}
    counts: dict[tuple[str, str | None], int] = {}
    for answer, piece in zip(answers, pieces, strict=True):
        for found in answer["warnings"]:
            key = found["code"], found.get("column")
            warning = warnings.setdefault(key, found | ({"rows": []} if "rows" in found else {}))
            if "rows" in found:
                warning["rows"] = [*warning["rows"], *(row + piece["start"] for row in found["rows"])][:_ROWS_NAMED]
                if words := _COUNT.fullmatch(found["message"]):
                    count = counts[key] = counts.get(key, 0) + int(words[2].replace(",", ""))
                    rows = f"{count:,} row{'s' * (count != 1)} (first: row {warning['rows'][0]})"
                    warning["message"] = f"{words[1]} {rows}{words[3]}"
    return list(warnings.values())
