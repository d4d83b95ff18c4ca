"""Dates and times as people write them. One without a zone is taken as UTC."""

import re

import polars as pl

from ml.table.cells.columns import Spelling
from ml.table.cells.times import ISO_MOMENT, ISO_TIME_OF_DAY, MICROSECONDS_A_DAY, parse_iso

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
_YEAR, _MONTH_NAME = r"(?<year>(?:1[89]|2[01])\d\d)", f"(?<month>{'|'.join(_MONTH_NUMBERS)})"
# 2018-03, 2018M03, 2018年3月, 2018-Mar, 03/2018 and Mar-2018. The year is in full, since Mar-18 may be a day.
_MONTH_SHAPES = (
    rf"^{_YEAR}[-/m](?<month>\d\d)$",
    rf"^{_YEAR}年(?<month>\d\d?)月$",
    f"^{_YEAR}[-/ ]{_MONTH_NAME}$",
    rf"^(?<month>\d\d?)[-/]{_YEAR}$",
    rf"^{_MONTH_NAME}[.,]?[-/ ]?{_YEAR}$",
)
# 2018Q1 and Q1 2018.
_QUARTER_SHAPES = (f"^{_YEAR}[-/ ]?(?<month>q[1-4])$", f"^(?<month>q[1-4])[-/ ]?{_YEAR}$")
_PERIOD = "|".join(re.sub(r"\?<\w+>", "?:", shape) for shape in (*_MONTH_SHAPES, *_QUARTER_SHAPES))
_IMPOSSIBLE_ZONE = r"[:.]\d\d[^+-]*[+-]((2[4-9]|[3-9]\d):?(\d\d)?|\d\d:?[6-9]\d)\s*$"


def parse_times(cells: pl.Series, spelling: Spelling | None, rare_iso: bool = True) -> pl.Series:
    """Days since 1970, or null. Without an order, a date that could be read either way is null too.

    `rare_iso` takes all that JSON takes. Among times of day that includes 14, and 10:00-12:00 as a time with a zone.
    """
    if not cells.count():
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    spellings, time_of_day = cells.drop_nulls().unique(), spelling == "time"
    text = spellings.str.strip_chars().str.to_lowercase()
    microseconds = _time_of_day(text) if time_of_day else _moments(_with_first_days(text), spelling)
    # Divided by numpy, exactly as a time from JSON is.
    days = pl.Series(microseconds.cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY, nan_to_null=True)
    if rare_iso and days.has_nulls():
        days = _with_rare_iso(days, spellings.str.strip_chars(), time_of_day)
    return cells.replace_strict(spellings, days, default=None, return_dtype=pl.Float64)


def has_impossible_zone(cells: pl.Series) -> pl.Series:
    """Such as +25:00. `parse_times` reads those, since a stored data set may hold one."""
    return cells.str.contains(_IMPOSSIBLE_ZONE)


def _with_rare_iso(days: pl.Series, text: pl.Series, time_of_day: bool) -> pl.Series:
    places = (days.is_null() & text.str.contains(ISO_TIME_OF_DAY if time_of_day else ISO_MOMENT)).arg_true()
    read = pl.Series([parse_iso(cell, time_of_day) for cell in text.gather(places)], dtype=pl.Float64)
    return days.scatter(places, read) if len(places) else days


def is_period(cells: pl.Series) -> pl.Series:
    """Whether each names a month or a quarter."""
    return cells.str.contains(f"(?i){_PERIOD}")


def _with_first_days(text: pl.Series) -> pl.Series:
    """A month or a quarter stands for its first day."""
    places = is_period(text).arg_true()
    if not len(places):
        return text
    days = text.gather(places)
    for shape in (*_MONTH_SHAPES, *_QUARTER_SHAPES):
        days = days.str.replace(shape, "${year}-${month}-01")
    return text.clone().scatter(places, days.str.replace_many(["q1", "q2", "q3", "q4"], ["01", "04", "07", "10"]))


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)


def _full_year(name: str) -> pl.Expr:
    return pl.format("{}{}", pl.when(_number(name) < 69).then(20).otherwise(19), pl.col(name))


def _clock() -> pl.Expr:
    hour, half = _number("hour"), pl.col("half")
    valid = (
        pl.when(half.is_null()).then(hour < 24).otherwise(hour <= 12)
        & (_number("minute") < 60)
        & (_number("second") <= 60)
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
    zone = (_number("zone_hour") * 60 + _number("zone_minute")) * 60_000_000
    offset = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    moment = _days(order) * MICROSECONDS_A_DAY + _clock() - offset
    return text.str.extract_groups(_MOMENT).struct.unnest().select(moment).to_series()


def _days(order: Spelling | None) -> pl.Expr:
    """From a date's three parts, which are a, b and c as they were written."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    if order == "ymd":
        a = pl.when(a.str.contains(r"^\d\d$")).then(_full_year("a")).otherwise(a)
    year_first, day_first = a.str.contains(r"^\d{4}$"), _day_is_first(order)
    year = pl.when(year_first).then(a).otherwise(_last_part_as_year())
    month = pl.when(year_first | day_first).then(b).when(~day_first).then(a).replace(_MONTH_NUMBERS)
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    return pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)


def _is_month_name(part: str) -> pl.Expr:
    return pl.col(part).is_in(list(_MONTH_NUMBERS))


def _day_is_first(order: Spelling | None) -> pl.Expr:
    """Null where neither the date nor an order says."""
    plainly = _is_month_name("b") | (_number("a") == _number("b"))
    if order is not None:
        return ~_is_month_name("a") & (plainly | (order == "dmy"))
    # Points go with the day first wherever they are used.
    return pl.when(_is_month_name("a")).then(False).when(plainly | (pl.col("mark") == ".")).then(True)


def _last_part_as_year() -> pl.Expr:
    """Short years are taken only where version numbers and codes are unlikely."""
    a_width, b_width, c_width = (pl.col(part).str.len_bytes() for part in "abc")
    padded = (a_width == 2) & (b_width == 2) & (pl.col("mark") == ".")
    surely_a_date = _is_month_name("a") | _is_month_name("b") | (pl.col("mark") == "/") | padded
    return pl.when(c_width == 4).then(pl.col("c")).when((c_width == 2) & surely_a_date).then(_full_year("c"))
