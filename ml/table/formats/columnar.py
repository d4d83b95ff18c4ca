"""Reading Parquet and Arrow, a few rows at a time."""

import base64
import io
import json
import mmap
from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ml.base.messages import InputError
from ml.table.formats.arrow_types import UnreadableError, series_of, zone_name
from ml.table.formats.compression import check_cells, check_unzipped
from ml.table.formats.options import ReadLimits
from ml.table.formats.raw import Cells, Request, block_rows, check_width, peek

# Pandas stores the labels of its rows under names that begin so.
_PANDAS_INDEX = "__index_level_"
# Parquet's types that the library gives as bare bytes, which might pass for text.
_OPAQUE = ("INTERVAL", "BSON", "GEOMETRY", "GEOGRAPHY")
_BUFFER_BYTES = 1 << 16


def read_frames(kind: str, file: IO[bytes], request: Request) -> Cells[pl.DataFrame]:
    if peek(file, 4) == b"PARE":
        raise InputError("unsupported_format", "The Parquet file is encrypted. Send it without encryption.")
    source = _Parquet(file, request.limits) if kind == "parquet" else _Arrow(file)
    fields = {place: field for place, field in enumerate(source.schema) if not field.name.startswith(_PANDAS_INDEX)}
    check_width(len(fields), request.limits)
    cells = Cells[pl.DataFrame]([field.name for field in fields.values()], iter(()), {"format": kind})
    for position, field in enumerate(fields.values()):
        if field.name in source.categorical:
            cells.categorical.add(position)
        if zone := zone_name(field.type):
            cells.zones[position] = zone
        if field.name in source.opaque:
            cells.unreadable[position] = source.opaque[field.name]
        # Its type alone may show that a column cannot be read, and then it is not even fetched.
        _column(pa.nulls(0, field.type) if field.type.num_fields == 0 else None, field, position, cells.unreadable)
    wanted = [place for position, place in enumerate(fields) if position not in cells.unreadable]
    cells.pieces = _frames(source.batches(wanted), list(fields.values()), cells.unreadable, request.limits)
    return cells


class _Parquet:
    def __init__(self, file: IO[bytes], limits: ReadLimits) -> None:
        plain = pq.ParquetFile(file)
        self.schema, metadata = plain.schema_arrow, plain.metadata
        check_width(len(self.schema), limits)
        check_cells(metadata.num_rows * len(self.schema), limits.unzipped_bytes)
        self.categorical = _dictionaries_in(self.schema) | _declared_by_writers(metadata.metadata or {})
        leaves = map(metadata.schema.column, range(metadata.num_columns))
        self.opaque = {leaf.path: str(leaf.logical_type) for leaf in leaves if leaf.logical_type.type in _OPAQUE}
        # Old timestamps reach years that nanoseconds do not.
        self._file = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=_coded_texts(metadata),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )

    def batches(self, places: list[int]) -> Iterator[pa.RecordBatch]:
        all_names = self.schema.names
        names = [all_names[place] for place in places]
        by_name = len(set(all_names)) == len(all_names) and not any("." in name for name in names)
        for batch in self._file.iter_batches(block_rows(len(self.schema)), columns=names if by_name else None):
            yield batch if by_name else batch.select(places)


def _coded_texts(metadata: pq.FileMetaData) -> list[int]:
    """The texts that are stored as codes. They stay so until their size is known, which may be any."""
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]

    def is_coded(place: int) -> bool:
        chunks = [group.column(place) for group in groups]
        has_deltas = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
        return any(chunk.has_dictionary_page for chunk in chunks) and not has_deltas

    columns = map(metadata.schema.column, range(metadata.num_columns))
    texts = (place for place, column in enumerate(columns) if column.logical_type.type in ("STRING", "NONE"))
    return [place for place in texts if metadata.schema.column(place).physical_type == "BYTE_ARRAY" and is_coded(place)]


def _declared_by_writers(notes: dict[bytes, bytes]) -> set[str]:
    """Parquet has no type for categories, so for those that are numbers only a writer's notes tell."""
    names = set[str]()
    if written := notes.get(b"ARROW:schema"):
        names |= _dictionaries_in(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written))))
    columns = json.loads(notes.get(b"pandas", b"{}")).get("columns", ())
    return names | {column.get("field_name") for column in columns if column.get("pandas_type") == "categorical"}


def _dictionaries_in(schema: pa.Schema) -> set[str]:
    return {field.name for field in schema if pa.types.is_dictionary(field.type)}


class _Arrow:
    def __init__(self, file: IO[bytes]) -> None:
        # One batch may be the whole table, so a file is mapped rather than read.
        is_held = isinstance(file, io.BytesIO)
        content = pa.py_buffer(file.read() if is_held else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        if content[:6].to_pybytes() == b"ARROW1":
            reader = pa.ipc.open_file(content)
            self._batches: Iterable[pa.RecordBatch] = map(reader.get_batch, range(reader.num_record_batches))
        else:
            self._batches = reader = pa.ipc.open_stream(content)
        self.schema = reader.schema
        self.categorical, self.opaque = _dictionaries_in(self.schema), dict[str, str]()

    def batches(self, places: list[int]) -> Iterator[pa.RecordBatch]:
        """Of about a block's size, whatever the writer chose."""
        step, small, rows = block_rows(len(self.schema)), [], 0
        for batch in self._batches:
            chosen = batch.select(places)
            _validate(chosen)
            for start in range(0, len(chosen), step):
                small.append(chosen.slice(start, step))
                if (rows := rows + len(small[-1])) >= step // 2:
                    yield small[0] if len(small) == 1 else pa.concat_batches(small)
                    small, rows = [], 0
        if small:
            yield small[0] if len(small) == 1 else pa.concat_batches(small)


def _validate(batch: pa.RecordBatch) -> None:
    """Its offsets and codes. Whether its text is UTF-8 is for each column to show."""
    for column in batch.columns:
        (column.view(pa.binary()) if column.type == pa.string() else column).validate(full=True)


def _frames(
    batches: Iterator[pa.RecordBatch], fields: list[pa.Field], unreadable: dict[int, str], limits: ReadLimits
) -> Iterator[pl.DataFrame]:
    positions, rows, size = [position for position in range(len(fields)) if position not in unreadable], 0, 0
    for batch in batches:
        check_cells((rows := rows + len(batch)) * len(fields), limits.unzipped_bytes)
        arrays = dict(zip(positions, batch.columns, strict=True))
        columns = [_column(arrays.get(at), field, at, unreadable) for at, field in enumerate(fields)]
        gaps = pl.Series(dtype=pl.Null).extend_constant(None, len(batch))
        frame = pl.DataFrame({str(at): gaps if cells is None else cells for at, cells in enumerate(columns)})
        size += sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in frame if cells.dtype == pl.String)
        check_unzipped(size, limits.unzipped_bytes)
        yield frame


def _column(array: pa.Array | None, field: pa.Field, position: int, unreadable: dict[int, str]) -> pl.Series | None:
    if array is None:
        unreadable.setdefault(position, str(field.type))
    if position in unreadable:
        return None
    try:
        return series_of(array, field)
    except UnreadableError as error:
        unreadable[position] = str(error)
        return None
