"""A model's answers as a table, and that table as a file."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.models.asked import BASE, INTERVAL, PATH, POINTS, Asked, contribution_name, reason_names, words_name
from ml.models.explanations import Explained, Explanations
from ml.models.model import Model, answer_names
from ml.table.batches.arrow_stream import END_OF_STREAM

_CELLS_IN_A_PIECE = 500_000
_FORMULA = r"^[=+\-@\t\r]"
_SIGNED_NUMBER = r"^[+-][\d.,]+([eE][+-]?\d+)?$"


def answer_frame(
    model: Model, explanations: Explanations | None, matrix: Floats, outputs: Floats, asked: Asked
) -> pl.DataFrame:
    predictions = pl.Series(model.classes)[model.decide(outputs)] if model.classes else outputs[:, 0]
    chances = _columns(outputs) if model.classes else []
    columns: dict[str, object] = dict(zip(answer_names(model.classes), [predictions, *chances], strict=True))
    if (points := model.points(matrix)) is not None:
        columns[POINTS] = points
    if asked.interval:
        columns.update(zip(INTERVAL, _columns(model.bounds(matrix, outputs, asked.interval)), strict=True))
    if asked.reasons or asked.explain:
        assert explanations
        explained = explanations.of(matrix, outputs)
        if asked.reasons:
            columns.update(_reason_columns(explained, asked.reasons))
        if asked.explain:
            columns.update(_explanation_columns(explained))
    return pl.DataFrame(columns)


def _reason_columns(explained: Explained, most: int) -> Iterator[tuple[str, object]]:
    by_row = explained.reasons(most)[:]
    for place, name in enumerate(reason_names(most)):
        yield name, pl.Series([row[place]["text"] if place < len(row) else None for row in by_row], dtype=pl.String)


def _explanation_columns(explained: Explained) -> Iterator[tuple[str, object]]:
    names = explained.model.inputs.names
    yield BASE, explained.bases
    yield from zip(map(contribution_name, names), _columns(explained.contributions), strict=True)
    for position in explained.texts:
        by_row = (explained.words(row, position) for row in range(len(explained.bases)))
        listed = [", ".join(f"{one['word']} {one['weight']:+.3g}" for one in words) for words in by_row]
        yield words_name(names[position]), pl.Series(listed, dtype=pl.String)
    if explained.paths is not None:
        yield PATH, pl.Series([", ".join(steps) for steps in explained.paths], dtype=pl.String)


def _columns(matrix: Floats) -> list[Floats]:
    """Polars would gather each column by itself, with the GIL held."""
    return list(np.ascontiguousarray(matrix.T))


def write_file(frame: pl.DataFrame, kind: str, spreadsheet: bool = False, header: bool = True) -> bytes:
    buffer = io.BytesIO()
    if kind == "parquet":
        frame.write_parquet(buffer)
    elif kind == "arrow":
        # The oldest layout of text is the one that every reader knows.
        frame.write_ipc_stream(buffer, compat_level=pl.CompatLevel.oldest())
    elif spreadsheet:
        if header:
            # As a row, since guarded names may repeat. Without the mark, Excel does not read UTF-8 as such.
            names = pl.DataFrame([_guarded(pl.Series(frame.columns)).to_list()], orient="row")
            names.write_csv(buffer, include_header=False, include_bom=True)
        guarded = pl.DataFrame([_guarded(cells) if cells.dtype == pl.String else cells for cells in frame])
        guarded.write_csv(buffer, include_header=False)
    else:
        frame.write_csv(buffer, include_header=header)
    return buffer.getvalue()


def file_pieces(frame: pl.DataFrame, kind: str, spreadsheet: bool) -> Iterator[bytes]:
    """A file of at least one row. Only Parquet, which ends with an index, has to be whole in memory."""
    slices = frame.iter_slices(max(_CELLS_IN_A_PIECE // frame.width, 1))
    if kind == "csv":
        yield from (write_file(rows, kind, spreadsheet, header=place == 0) for place, rows in enumerate(slices))
    elif kind == "arrow":
        # Each stream is the same schema, its batches, and the mark of its end.
        for place, stream in enumerate(write_file(rows, kind) for rows in slices):
            schema_length = 8 + int.from_bytes(stream[4:8], "little")
            yield stream[schema_length if place else 0 : -len(END_OF_STREAM)]
        yield END_OF_STREAM
    else:
        yield write_file(frame, kind)


def _guarded(cells: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = cells.str.strip_chars_start(" ").str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)
