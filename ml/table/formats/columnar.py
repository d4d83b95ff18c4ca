"""Reading Parquet and Arrow. Numbers stay numbers; everything else becomes text."""

from collections.abc import Iterator

import polars as pl

from ml.base.messages import InputError, quote
from ml.table.formats.compression import check_unzipped
from ml.table.formats.options import ReadLimits
from ml.table.formats.raw import Cells, check_width

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"

_CELLS_AT_ONCE = 2_000_000
# The least that a cell takes in a CSV file, so that the limit means the same for both.
_CELL_BYTES = 2
# Pandas stores the labels of its rows under this name.
_PANDAS_INDEX = "__index_level_0__"


def read_columnar(data: bytes, limits: ReadLimits) -> Cells:
    kind = "parquet" if data.startswith(PARQUET) else "arrow"
    if data.startswith(ARROW_STREAM):
        table = pl.read_ipc_stream(data).lazy()
    else:
        table = pl.scan_parquet(data) if kind == "parquet" else pl.scan_ipc(data)
    schema = {name: dtype for name, dtype in table.collect_schema().items() if name != _PANDAS_INDEX}
    check_width(len(schema), limits)
    rows: int = table.select(pl.len()).collect().item()
    check_unzipped(rows * len(schema) * _CELL_BYTES, limits.unzipped_bytes)
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError("malformed_file", f"The column {quote(name)} holds {dtype}. Flatten it, or leave it out.")

    def frames() -> Iterator[pl.DataFrame]:
        size = 0
        for batch in table.collect_batches(chunk_size=max(_CELLS_AT_ONCE // max(len(schema), 1), 1)):
            frame = pl.DataFrame({str(place): _simple(batch.get_column(name)) for place, name in enumerate(schema)})
            size += sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in frame if cells.dtype == pl.String)
            check_unzipped(size, limits.unzipped_bytes)
            yield frame

    declared = {place for place, dtype in enumerate(schema.values()) if dtype in (pl.Categorical, pl.Enum)}
    zones = {
        place: dtype.time_zone
        for place, dtype in enumerate(schema.values())
        if isinstance(dtype, pl.Datetime) and dtype.time_zone
    }
    return Cells(list(schema), frames(), {"format": kind}, categorical=declared, zones=zones)


def _simple(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.Float64).fill_nan(None)
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    return cells if cells.dtype.is_integer() else cells.cast(pl.String)
