"""The first rows of a file of predictions, cut down to fit a terminal."""

import csv
import io
import sys
from itertools import islice
from typing import IO

from app.cli.display import line, table
from app.cli.text import figure

_MOST_ROWS, _MOST_PROBABILITIES, _MOST_CONTRIBUTIONS = 30, 4, 3


def show_preview(result: IO[bytes]) -> None:
    result.seek(0)
    csv.field_size_limit(sys.maxsize)
    rows = csv.reader(io.StringIO(result.read().decode("utf-8-sig"), newline=""))
    names = next(rows)
    columns = _columns(names, list(islice(rows, _MOST_ROWS)))
    table(list(columns), zip(*columns.values(), strict=True), left=len(columns), longest=1000)
    if more := sum(1 for _ in rows):
        line(f"And {more:,} more. For all of them, add -o FILE.")


def _columns(names: list[str], rows: list[list[str]]) -> dict[str, list[object]]:
    """Many probabilities shrink to the greatest, and the contributions to the largest few."""
    # The columns before it are the caller's own, and may have any name.
    prediction = names.index("prediction")

    def places_of(prefix: str) -> list[int]:
        return [at for at, name in enumerate(names) if at > prediction and name.startswith(prefix)]

    chances = places_of("probability_")
    columns: dict[str, list[object]] = {"row": list(range(len(rows)))}
    columns |= {names[at]: [row[at] for row in rows] for at in range(prediction)}
    columns["prediction"] = [row[prediction] if chances else float(row[prediction]) for row in rows]
    if len(chances) > _MOST_PROBABILITIES:
        columns["highest probability"] = [f"{max(float(row[at]) for at in chances):.3f}" for row in rows]
    else:
        columns |= {names[at]: [f"{float(row[at]):.3f}" for row in rows] for at in chances}
    for at, name in enumerate(names[prediction:], prediction):
        if name in ("points", "interval_low", "interval_high"):
            columns[name] = [float(row[at]) for row in rows]
    if reasons := places_of("reason_"):
        columns["reasons"] = ["; ".join(row[at] for at in reasons if row[at]) for row in rows]
    elif names[-1] == "path":
        columns["path"] = [row[-1] for row in rows]
    elif parts := places_of("contribution_"):
        columns["largest contributions"] = [_largest({names[at]: float(row[at]) for at in parts}) for row in rows]
    return columns


def _largest(contributions: dict[str, float]) -> str:
    largest = sorted(contributions.items(), key=lambda item: -abs(item[1]))[:_MOST_CONTRIBUTIONS]
    return ", ".join(f"{name.removeprefix('contribution_')} {_signed(amount)}" for name, amount in largest)


def _signed(amount: float) -> str:
    return f"+{figure(amount)}" if amount >= 0 else figure(amount)
