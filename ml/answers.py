"""A model's answers as a table, and that table as a file."""

import io
from collections.abc import Iterator

import polars as pl

from ml.arrays import Floats
from ml.model import Model, answer_names, explanation_names
from ml.problem import Parts

_CELLS_IN_A_PIECE = 200_000
_FORMULA = r"^[=+\-@\t\r]"
_SIGNED_NUMBER = r"^[+-][\d.,]+([eE][+-]?\d+)?$"


def answer_frame(model: Model, outputs: Floats, parts: Parts | None = None) -> pl.DataFrame:
    predictions = pl.Series(model.classes).gather(model.decide(outputs)) if model.classes else outputs[:, 0]
    columns = dict(zip(answer_names(model.classes), [predictions, *outputs.T[: len(model.classes)]], strict=True))
    if parts:
        *numbers, path = explanation_names(model.schema.names)
        columns |= dict(zip(numbers, [parts.bases, *parts.contributions.T], strict=True))
        if parts.paths is not None:
            columns[path] = pl.Series([", ".join(steps) for steps in parts.paths], dtype=pl.String)
    return pl.DataFrame(columns)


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


def csv_pieces(frame: pl.DataFrame, spreadsheet: bool) -> Iterator[bytes]:
    for place, rows in enumerate(frame.iter_slices(max(_CELLS_IN_A_PIECE // frame.width, 1))):
        yield write_file(rows, "csv", spreadsheet, header=place == 0)


def _guarded(cells: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = cells.str.strip_chars_start(" ").str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)
