"""The parts of the calendar. Each is a few steps of arithmetic on whole seconds, which SQL and ONNX repeat exactly."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from ml.table.cells.times import SECONDS_A_DAY

PartName = Literal["hour", "time of day", "weekday", "month", "day of year"]

# Seconds are counted from Wednesday 1 March of the year -400. None is then negative, and a leap day ends its year.
SECONDS_TO_1970 = 865_565 * SECONDS_A_DAY
# A time outside the years 0 to 9999 has no parts.
FIRST_DAY, LAST_DAY = -719_529.0, 2_932_898.0
# Days in a double can fall short of the second that they stand for, but by under half a microsecond.
SHORTFALL = 5e-7

_DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS = 146_097, 1461
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LEAP_YEAR = [date(2000, 1, 1) + timedelta(days) for days in range(366)]


class Step(NamedTuple):
    """From x to (x * times + plus) % modulo // divisor."""

    times: int
    plus: int
    modulo: int
    divisor: int


class Cycle(NamedTuple):
    """`steps` lead from local seconds to a position in the cycle, and `labels` name the positions."""

    steps: tuple[Step, ...]
    labels: tuple[str, ...]


_DAY_SINCE_MARCH = (
    Step(1, 0, _DAYS_IN_400_YEARS * SECONDS_A_DAY, SECONDS_A_DAY),
    # Counting in quarter days gives the day of the century, and then that of the year.
    Step(4, 3, _DAYS_IN_400_YEARS, 4),
    Step(4, 3, _DAYS_IN_4_YEARS, 4),
)

CYCLES: dict[PartName, Cycle] = {
    "hour": Cycle((Step(1, 0, SECONDS_A_DAY, 3600),), tuple(map(str, range(24)))),
    "time of day": Cycle(
        (Step(1, 0, SECONDS_A_DAY, 60),), tuple(f"{minute // 60:02}:{minute % 60:02}" for minute in range(24 * 60))
    ),
    "weekday": Cycle(
        (Step(1, 2 * SECONDS_A_DAY, 7 * SECONDS_A_DAY, SECONDS_A_DAY),),
        ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    ),
    # From March on, every five months have 153 days.
    "month": Cycle((*_DAY_SINCE_MARCH, Step(5, 2 + 2 * 153, 12 * 153, 153)), _MONTHS),
    # As in a leap year, so that a date has the same position in every year.
    "day of year": Cycle(
        (*_DAY_SINCE_MARCH, Step(1, 31 + 29, 366, 1)),
        tuple(f"{_MONTHS[day.month - 1]} {day.day}" for day in _LEAP_YEAR),
    ),
}
