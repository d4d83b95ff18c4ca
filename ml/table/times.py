"""Times as models hold them: days since 1970 in UTC, or for a time of day the fraction of the day."""

from datetime import UTC, datetime, time, timedelta

from ml.messages import quote

MICROSECONDS_A_DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896.99999


def parse_iso(text: str, time_of_day: bool) -> float | None:
    try:
        moment = datetime.combine(_EPOCH, time.fromisoformat(text)) if time_of_day else datetime.fromisoformat(text)
    except ValueError:
        return None
    return (
        float(((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND) / MICROSECONDS_A_DAY
    )


def show_time(days: float, time_of_day: bool = False) -> str:
    """ISO 8601, to the millisecond, and without the time if that is midnight."""
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(min(max(days, _FIRST_DAY), _LAST_DAY) * 86_400_000))
    text = (moment.time() if time_of_day else moment).isoformat(timespec="milliseconds")
    return text.removesuffix(".000").removesuffix("T00:00:00")


def not_a_time(value: object, time_of_day: bool) -> str:
    kind, example = ("time of day", "14:30:00") if time_of_day else ("date", "2024-03-31 or 2024-03-31T14:30:00Z")
    return f"{quote(value)} is not a {kind}. Write it as {example}, or leave it empty or null if it is missing."
