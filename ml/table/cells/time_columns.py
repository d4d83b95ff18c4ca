"""Dates and times as people write them. One without a zone is taken as UTC."""

import polars as pl

from ml.table.cells.columns import Spelling
from ml.table.cells.times import MICROSECONDS_A_DAY

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_MONTH_NUMBERS = {name[:length]: str(number) for number, name in enumerate(_MONTHS, 1) for length in (3, 9)} | {
    "sept": "9"
}
_CLOCK = r"(?<hour>\d{1,2})[:.](?<minute>\d{2})(?:[:.](?<second>\d{2})(?:[.,](?<fraction>\d{1,9}))?)? ?(?<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d{2}):?(?<zone_minute>\d{2})?)?"
_DAY = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/. 年]) ?"
    r"(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/. 月]|[,.] )(?<c>\d{1,4})日?"
)
_MOMENT = f"^{_DAY}(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
_COMMON_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


def parse_times(cells: pl.Series, spelling: Spelling | None) -> pl.Series:
    """Days since 1970, or null. Without an order, a date that could be read either way is null too."""
    if cells.dtype != pl.String or not cells.count():
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    spellings = cells.drop_nulls().unique()
    microseconds = _common(spellings) if spelling != "time" else None
    if microseconds is None:
        text = spellings.str.strip_chars().str.to_lowercase()
        microseconds = _time_of_day(text) if spelling == "time" else _moments(text, spelling)
    # Divided by numpy, exactly as a time from JSON is.
    days = pl.Series(microseconds.cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY, nan_to_null=True)
    return cells.replace_strict(spellings, days, default=None, return_dtype=pl.Float64)


def _common(spellings: pl.Series) -> pl.Series | None:
    lengths = spellings.str.len_bytes()
    if lengths.n_unique() > 1 or lengths[0] not in _COMMON_FORMATS or not spellings.str.contains(r"^\d{4}-").all():
        return None
    moments = spellings.str.replace("T", " ").str.to_datetime(_COMMON_FORMATS[lengths[0]], time_unit="us", strict=False)
    return None if moments.has_nulls() else moments.cast(pl.Int64)


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)


def _full_year(name: str) -> pl.Expr:
    return pl.format("{}{}", pl.when(_number(name) < 69).then(20).otherwise(19), pl.col(name))


def _clock() -> pl.Expr:
    hour, half = _number("hour"), pl.col("half")
    valid = (
        pl.when(half.is_null()).then(hour < 24).otherwise(hour <= 12)
        & (_number("minute") < 60)
        & (_number("second") < 60)
    )
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    return pl.when(valid).then((hour * 3600 + _number("minute") * 60 + _number("second")) * 1_000_000 + fraction)


def _time_of_day(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    # 18.30 is a number, but 18.30.00 is not.
    written = text.str.contains(":") | parts["second"].is_not_null()
    return parts.select(pl.when(pl.col("hour").is_not_null() & written).then(_clock())).to_series()


def _moments(text: pl.Series, order: Spelling | None) -> pl.Series:
    a, b, c, mark = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("mark")
    a_named, b_named = a.is_in(list(_MONTH_NUMBERS)), b.is_in(list(_MONTH_NUMBERS))
    if order == "ymd":
        a = pl.when(a.str.contains(r"^\d\d$")).then(_full_year("a")).otherwise(a)
    year_first = a.str.contains(r"^\d{4}$")
    plainly_day_first = b_named | (_number("a") == _number("b"))
    if order is None:
        # Points go with the day first wherever they are used.
        day_first: pl.Expr = pl.when(a_named).then(False).when(plainly_day_first | (mark == ".")).then(True)
    else:
        day_first = ~a_named & (plainly_day_first | (order == "dmy"))
    # Short years are taken only where version numbers and codes are unlikely.
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2) & (mark == ".")
    short = (c.str.len_bytes() == 2) & (a_named | b_named | (mark == "/") | padded)
    year = pl.when(year_first).then(a).when(c.str.len_bytes() == 4).then(c).when(short).then(_full_year("c"))
    month = pl.when(year_first | day_first).then(b).when(~day_first).then(a).replace(_MONTH_NUMBERS)
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    zone = (_number("zone_hour") * 60 + _number("zone_minute")) * 60_000_000
    moment = date * MICROSECONDS_A_DAY + _clock() - pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    return text.str.extract_groups(_MOMENT).struct.unnest().select(moment).to_series()
