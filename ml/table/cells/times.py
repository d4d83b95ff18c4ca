"""Times as models hold them: days since 1970 in UTC, or for a time of day the fraction of the day."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import available_timezones

from ml.base.messages import quote

SECONDS_A_DAY, MICROSECONDS_A_DAY = 86_400, 86_400_000_000
_EPOCH, _EPOCH_WITHOUT_ZONE = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_DAYS_IN_400_YEARS = 146_097
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896.99999
# The years that pandas holds, 1677 to 2262, need counts of under 10**10 seconds, and so on for each finer unit.
_SECONDS, _MILLISECONDS, _MICROSECONDS, _NANOSECONDS = 10**10, 10**13, 10**16, 2**63

# ISO 8601, with or without its dashes and colons, in the syntax that Python, polars and PostgreSQL share.
_DAY = "([0-9]{4}(?:-[0-9]{2}-[0-9]{2}|[0-9]{4}|-W[0-9]{2}(?:-[1-7])?|W[0-9]{2}[1-7]?))"
_CLOCK = "([01][0-9]|2[0-4])(?::?([0-5][0-9])(?::?([0-5][0-9]|60)(?:[.,]([0-9]+))?)?)?"
_ZONE = "(?: ?(?:[Zz]|([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?))?"
# The groups of both: day; hour, minute, second, fraction; the zone's sign, hour, minute and second.
ISO_MOMENT = f"^{_DAY}(?:[^0-9.+-]{_CLOCK}{_ZONE})?$"
ISO_TIME_OF_DAY = f"^()[Tt]?{_CLOCK}{_ZONE}$"
_MATCH_MOMENT, _MATCH_TIME_OF_DAY = re.compile(ISO_MOMENT).fullmatch, re.compile(ISO_TIME_OF_DAY).fullmatch
# Python reads these rightly, and faster. Among other forms it misreads some, such as 10.5 for an hour.
_MATCH_USUAL = re.compile(r"....-..-..[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:[0-5]\d)?").fullmatch
# Years, 202403 and 20240331; then seconds, milliseconds, microseconds and nanoseconds since 1970.
_TIMES_AS_NUMBERS = [
    *((1800 * unit, 2100 * unit) for unit in (1, 100, 10_000)),
    *((0.9e9 * unit, 4.1e9 * unit) for unit in (1, 1e3, 1e6, 1e9)),
]


@dataclass(frozen=True)
class Zone:
    """All in seconds. `offsets` are ahead of UTC: one for the time before the `changes`, and one from each of them."""

    name: str
    changes: tuple[int, ...]
    offsets: tuple[int, ...]


UTC_ZONE = Zone("UTC", (), (0,))


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones())


def parse_iso(text: str, time_of_day: bool) -> float | None:
    """A leap second is the start of the next minute, and a date's 24:00 that of the next day."""
    if time_of_day or not _MATCH_USUAL(text):
        return _parse_any_iso(text, time_of_day)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _parse_any_iso(text, time_of_day)
    return float((moment - (_EPOCH if moment.tzinfo else _EPOCH_WITHOUT_ZONE)) // _MICROSECOND) / MICROSECONDS_A_DAY


def _parse_any_iso(text: str, time_of_day: bool) -> float | None:
    found = _MATCH_TIME_OF_DAY(text) if time_of_day else _MATCH_MOMENT(text)
    if found is None:
        return None
    day, hour, minute, second, fraction, sign, zone_hour, zone_minute, zone_second = found.groups()
    try:
        days = _days_since_1970(day) if day else 0
    except ValueError:
        return None
    clock = _microseconds(hour, minute, second) if hour else 0
    if fraction:
        clock += int(fraction[:6].ljust(6, "0"))
    if hour == "24" and (time_of_day or clock > MICROSECONDS_A_DAY):
        return None
    if sign:
        offset = _microseconds(zone_hour, zone_minute, zone_second)
        clock += offset if sign == "-" else -offset
    return float(days * MICROSECONDS_A_DAY + clock) / MICROSECONDS_A_DAY


def _days_since_1970(day: str) -> int:
    if day.startswith("0000"):
        # Python has no year 0, but the calendar repeats.
        return _days_since_1970(f"04{day[2:]}") - _DAYS_IN_400_YEARS
    return date.fromisoformat(day).toordinal() - _EPOCH.toordinal()


def _microseconds(hour: str, minute: str | None, second: str | None) -> int:
    return (int(hour) * 3600 + int(minute or 0) * 60 + int(second or 0)) * 1_000_000


def parse_epoch(count: float) -> float:
    """Nanoseconds since 1970, as MLflow reads a number, or milliseconds, as pandas writes a date.

    The size tells which. A size that seconds or microseconds would have is refused, and not read as a day near 1970.
    """
    if count == 0 or _SECONDS <= abs(count) < _MILLISECONDS:
        return float(round(count * 1000)) / MICROSECONDS_A_DAY
    if _MICROSECONDS <= abs(count) < _NANOSECONDS:
        return float(int(count) // 1000) / MICROSECONDS_A_DAY
    raise ValueError(count)


def not_an_epoch(count: float) -> str:
    return (
        f"The unit of the date {count} is not clear. Write it as 2024-03-31T14:30:00Z, "
        "or as milliseconds or nanoseconds since 1970 if it is over 116 days from then."
    )


def show_time(days: float, time_of_day: bool = False) -> str:
    """ISO 8601, to the millisecond, and without the time if that is midnight."""
    moment = _EPOCH_WITHOUT_ZONE + timedelta(milliseconds=round(min(max(days, _FIRST_DAY), _LAST_DAY) * 86_400_000))
    text = (moment.time() if time_of_day else moment).isoformat(timespec="milliseconds")
    return text.removesuffix(".000").removesuffix("T00:00:00")


def not_a_time(value: object, time_of_day: bool) -> str:
    kind, example = ("time of day", "14:30:00") if time_of_day else ("date", "2024-03-31 or 2024-03-31T14:30:00Z")
    return f"{quote(value)} is not a {kind}. Write it as {example}, or leave it empty or null if it is missing."


def last_moment_like(least: float, greatest: float) -> float | None:
    """If numbers in this range may well be times, the number that stands for about the year 2100."""
    return next((last for first, last in _TIMES_AS_NUMBERS if first <= least and greatest <= last), None)
