"""From each of Arrow's types to a column that has one number, time or text in each cell."""

import json
import uuid

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ml.table.cells.times import zone_names

# The years 1 to 9999.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
_UNITS_A_DAY = {"s": 86_400, "ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_DAYS = "MON TUE WED THU FRI SAT SUN".split()  # noqa: SIM905
# For each frequency of pandas's periods: numpy's unit, the units in a period, and those from 1970 to period 0.
_PERIODS = {
    "M": ("M", 1, 0),
    "D": ("D", 1, 0),
    **{name: (unit, 1, 0) for names, unit in (("h H", "h"), ("min T", "m"), ("s S", "s")) for name in names.split()},
    **{f"Q-{month}": ("M", 3, last - 11) for last, month in enumerate(_MONTHS)},
    **{f"{year}-{month}": ("M", 12, last - 11) for last, month in enumerate(_MONTHS) for year in "YA"},
    **{f"W-{day}": ("D", 7, (last - 3) % 7 - 13) for last, day in enumerate(_DAYS)},
}


class UnreadableError(Exception):
    """It says what the column holds."""


def zone_name(kind: pa.DataType) -> str | None:
    return kind.tz if types.is_timestamp(kind) else None


def series_of(array: pa.Array, field: pa.Field) -> pl.Series:
    kind = array.type
    if types.is_dictionary(kind):
        values = series_of(array.dictionary, field.with_type(kind.value_type))
        return values.gather(pl.Series(array.indices.cast(pa.int64())))
    name, details = _extension(field)
    if isinstance(kind, pa.BaseExtensionType):
        array = array.storage
    if name == "pandas.period":
        array = _first_moments(array, json.loads(details)["freq"])
    elif name == "arrow.uuid":
        array = pa.array([cell and str(uuid.UUID(bytes=cell)) for cell in array.to_pylist()], pa.string())
    elif name == "arrow.bool8":
        array = array.cast(pa.bool_())
    return _plain(array)


def _extension(field: pa.Field) -> tuple[str, bytes]:
    """Its name and its details, whether or not the library knows it."""
    if isinstance(field.type, pa.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    if isinstance(field.type, pa.BaseExtensionType):
        return field.type.extension_name, b""
    notes = field.metadata or {}
    return notes.get(b"ARROW:extension:name", b"").decode(), notes.get(b"ARROW:extension:metadata", b"")


def _plain(array: pa.Array) -> pl.Series:
    kind = array.type
    if types.is_timestamp(kind) or types.is_date(kind):
        return _times(array)
    if types.is_float16(kind):
        return pl.Series(array.cast(pa.float32()))
    if types.is_decimal(kind) and not (types.is_decimal128(kind) and 0 <= kind.scale <= kind.precision):
        return pl.Series(array.cast(pa.string()))
    if types.is_duration(kind) and kind.unit == "s":
        return pl.Series(array.view(pa.int64()))
    as_they_are = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal, types.is_null)
    if any(is_kind(kind) for is_kind in (*as_they_are, types.is_time, types.is_duration)):
        return pl.Series(array)
    if "binary" in str(kind) or "string" in str(kind):
        return _texts(array)
    raise UnreadableError(str(kind))


def _texts(array: pa.Array) -> pl.Series:
    """Old writers store text as bytes."""
    if array.type.num_fields:
        raise UnreadableError(str(array.type))
    try:
        if "binary" in str(array.type):
            array = array.cast(pa.large_binary()).cast(pa.large_string())
        array.validate(full=True)
    except pa.ArrowInvalid:
        raise UnreadableError("binary data that is not UTF-8 text") from None
    return pl.Series(array)


def _times(array: pa.Array) -> pl.Series:
    kind = array.type
    units_a_day = 1 if types.is_date32(kind) else _UNITS_A_DAY["ms" if types.is_date64(kind) else kind.unit]
    least, greatest = pc.min_max(array.view(pa.int32() if types.is_date32(kind) else pa.int64())).as_py().values()
    if least is not None and not _FIRST_DAY * units_a_day <= least <= greatest < _END_DAY * units_a_day:
        raise UnreadableError(f"{kind} values beyond the years 1 to 9999")
    zone = zone_name(kind)
    if not zone or zone in zone_names():
        return pl.Series(array)
    # Polars knows no zone that is only an offset. As text, such times show theirs.
    if zone[0] in "+-":
        return pl.Series(array.cast(pa.string()))
    return pl.Series(array.view(pa.timestamp(kind.unit, "UTC")))


def _first_moments(ordinals: pa.Array, frequency: str) -> pa.Array:
    if frequency not in _PERIODS:
        raise UnreadableError(f"periods of the frequency {frequency}")
    unit, length, start = _PERIODS[frequency]
    moments = (ordinals.fill_null(0).to_numpy() * length + start).astype(f"datetime64[{unit}]")
    missing = np.asarray(ordinals.is_null())
    return pa.array(moments.astype("datetime64[D]" if unit in "MD" else "datetime64[s]"), mask=missing)
