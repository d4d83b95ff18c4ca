"""A job's result as a file, made piece by piece. Loads polars."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import select

from app.db.database import Database
from app.db.tables import ResultPartRow
from ml.models.answers import write_file
from ml.table.cells.blocks import chunk_of
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.inference.encoding import typed_column
from ml.table.inference.profile import ColumnProfile


def result_file(database: Database, job_id: str, file: dict[str, Any], kind: str, spreadsheet: bool) -> Iterator[bytes]:
    with database.read() as session:
        positions = sorted(session.scalars(select(ResultPartRow.position).filter_by(job=job_id)))
    frames = (_part(database, job_id, position) for position in positions)
    if kind == "csv":
        for position, frame in enumerate(frames):
            yield write_file(frame, kind, spreadsheet, header=position == 0)
        return
    numeric = [ColumnProfile(**column) for column in file["numeric_columns"]]
    with tempfile.TemporaryFile() as whole:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, str(position)) for position in positions]
            for path, frame in zip(paths, frames, strict=True):
                frame.with_columns(_numbers(frame[column.name], column) for column in numeric).write_parquet(
                    path, compression="lz4"
                )
            pl.scan_parquet(paths, glob=False).sink_parquet(whole)
        whole.seek(0)
        while piece := whole.read(1 << 20):
            yield piece


def _part(database: Database, job_id: str, position: int) -> pl.DataFrame:
    with database.read() as session:
        return pl.read_parquet(session.get_one(ResultPartRow, (job_id, position)).parquet)


def _numbers(cells: pl.Series, profile: ColumnProfile) -> pl.Series:
    """CSV gives kept cells as they were written, but Parquet has types."""
    numbers = pl.Series(profile.name, typed_column(chunk_of(cells), profile).values, nan_to_null=True)
    whole = profile.whole_numbers and max(map(abs, profile.bounds)) < EXACT_WHOLE_NUMBERS
    return numbers.cast(pl.Int64) if whole else numbers
