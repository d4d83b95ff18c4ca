"""Times as models hold them: days since 1970 in UTC, or for a time of day the fraction of the day."""

from datetime import UTC, datetime, time, timedelta

from ml.base.messages import quote

MICROSECONDS_A_DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896.99999
# The years that pandas holds, 1677 to 2262, need counts of under 10**10 seconds, and so on for each finer unit.
_SECONDS, _MILLISECONDS, _MICROSECONDS, _NANOSECONDS = 10**10, 10**13, 10**16, 2**63


def parse_iso(text: str, time_of_day: bool) -> float | None:
    try:
        moment = datetime.combine(_EPOCH, time.fromisoformat(text)) if time_of_day else datetime.fromisoformat(text)
    except ValueError:
        return None
    return (
        float(((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND) / MICROSECONDS_A_DAY
    )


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
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(min(max(days, _FIRST_DAY), _LAST_DAY) * 86_400_000))
    text = (moment.time() if time_of_day else moment).isoformat(timespec="milliseconds")
    return text.removesuffix(".000").removesuffix("T00:00:00")


def not_a_time(value: object, time_of_day: bool) -> str:
    kind, example = ("time of day", "14:30:00") if time_of_day else ("date", "2024-03-31 or 2024-03-31T14:30:00Z")
    return f"{quote(value)} is not a {kind}. Write it as {example}, or leave it empty or null if it is missing."
