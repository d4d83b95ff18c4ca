"""A model's answers as a table, and that table as a file."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.models.model import Model, answer_names, explanation_names
from ml.models.problem import Parts

_CELLS_IN_A_PIECE = 500_000
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_FORMULA = r"^[=+\-@\t\r]"
_SIGNED_NUMBER = r"^[+-][\d.,]+([eE][+-]?\d+)?$"


def answer_frame(model: Model, outputs: Floats, parts: Parts | None = None) -> pl.DataFrame:
    predictions = pl.Series(model.classes).gather(model.decide(outputs)) if model.classes else outputs[:, 0]
    chances = _columns(outputs) if model.classes else []
    columns = dict(zip(answer_names(model.classes), [predictions, *chances], strict=True))
    if parts:
        *numbers, path = explanation_names(model.inputs.names)
        columns |= dict(zip(numbers, [parts.bases, *_columns(parts.contributions)], strict=True))
        if parts.paths is not None:
            columns[path] = pl.Series([", ".join(steps) for steps in parts.paths], dtype=pl.String)
    return pl.DataFrame(columns)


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
    else:
        names = pl.Series(frame.columns)
        if spreadsheet:
            names, frame = _guarded(names), pl.DataFrame([_guarded(c) if c.dtype == pl.String else c for c in frame])
        if header:
            # Without the mark, Excel does not read UTF-8 as such.
            pl.DataFrame([names.to_list()], orient="row").write_csv(
                buffer, include_header=False, include_bom=spreadsheet
            )
        frame.write_csv(buffer, include_header=False)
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
            yield stream[schema_length if place else 0 : -len(_END_OF_STREAM)]
        yield _END_OF_STREAM
    else:
        yield write_file(frame, kind)


def _guarded(cells: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = cells.str.strip_chars_start(" ").str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)
