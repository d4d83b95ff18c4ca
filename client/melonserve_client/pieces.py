"""The answers and errors for a batch's pieces, as those of the whole batch."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

from melonserve_client.errors import MelonserveError
from melonserve_client.results import Prediction
from melonserve_client.shapes import Notice, Piece

_ROWS_NAMED = 20
_OPTIONAL = ("explanations", "reasons", "intervals", "points")
_FOR_EACH_ROW = ("predictions", "class_indices", "probabilities", *_OPTIONAL)


def shifted(error: MelonserveError, start: int) -> MelonserveError:
    """An error about the piece at `start`. The server's detail names a row of the piece, so it is written anew."""
    if not (start and error.errors and "row" in error.errors[0]):
        return error
    faults = [fault | {"row": fault["row"] + start} if "row" in fault else fault for fault in error.errors]
    first = faults[0]
    column = f", column {first['column']!r}" if "column" in first else ""
    detail = f"In row {first['row']}{column}: {first['message']}"
    return type(error)(error.code, detail, error.status, faults, error.remedies)


def joined(answers: Sequence[dict[str, Any]]) -> Prediction:
    bounds = pairwise(accumulate((len(answer["predictions"]) for answer in answers), initial=0))
    pieces = [
        Piece(id=answer["id"], start=start, stop=stop) for answer, (start, stop) in zip(answers, bounds, strict=True)
    ]
    whole = Prediction(dict.fromkeys((*_OPTIONAL, "kept")) | answers[0], pieces=pieces)
    if len(answers) > 1:
        whole["id"], whole["warnings"] = None, _joined_warnings(answers, pieces)
        for field in _FOR_EACH_ROW:
            if whole[field] is not None:
                whole[field] = list(chain.from_iterable(answer[field] for answer in answers))
        if any(answer.get("kept") for answer in answers):
            whole["kept"] = _joined_kept(answers)
    return whole


def _joined_kept(answers: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """Rows that are objects may have a name in one piece and not in another."""
    kept: dict[str, list[Any]] = {name: [] for answer in answers for name in answer["kept"]}
    for answer in answers:
        for name, cells in kept.items():
            cells += answer["kept"].get(name, [None] * len(answer["predictions"]))
    return kept


def _joined_warnings(answers: Sequence[dict[str, Any]], pieces: Sequence[Piece]) -> list[Notice]:
    """One warning for each code and column."""
    alike: dict[tuple[str, str | None], list[tuple[Piece, Notice]]] = defaultdict(list)
    for answer, piece in zip(answers, pieces, strict=True):
        for warning in answer["warnings"]:
            alike[warning["code"], warning.get("column")].append((piece, warning))
    return [_merged(found) for found in alike.values()]


def _merged(found: Sequence[tuple[Piece, Notice]]) -> Notice:
    first_piece, first = found[0]
    if "rows" not in first:
        return first
    rows = [piece["start"] + row for piece, warning in found for row in warning["rows"]]
    count = sum(warning["count"] for _, warning in found)
    # The server's words count within one piece, so they are quoted as that piece's.
    preface = (
        f"This concerns {count:,} of the batch's rows (first: row {rows[0]}). "
        f"In the piece that starts at row {first_piece['start']}: "
    )
    merged = first | {"rows": rows[:_ROWS_NAMED], "count": count, "message": preface + first["message"]}
    if "cause" in first:
        merged["cause"] = preface + first["cause"]
    return merged
