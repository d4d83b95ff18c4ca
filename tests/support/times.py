"""Times in every form of ISO 8601, each with the moment that it means."""

from datetime import UTC, datetime, timedelta, timezone

from hypothesis import strategies as st

_DAYS = ["%Y-%m-%d", "%Y%m%d", "%G-W%V-%u", "%GW%V%u"]
# Each with the parts of a time that it leaves out.
_CLOCKS = {
    "%H": ("minute", "second", "microsecond"),
    **dict.fromkeys(("%H:%M", "%H%M"), ("second", "microsecond")),
    **dict.fromkeys(("%H:%M:%S", "%H%M%S"), ("microsecond",)),
    **dict.fromkeys(("%H:%M:%S.%f", "%H%M%S,%f", "%H:%M:%S.%f9876"), ()),
}
_ZONES = {"": 0, "Z": 0, "z": 0, "+02": 7200, "-0330": -12600, " +05:45": 20700, "+19:00:30": 68430}
_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")

EDGES = {
    "20240331": "2024-03-31",
    "2024-03-31T10": "2024-03-31T10:00",
    "2024-03-31T23:59:60": "2024-04-01",
    "2016-12-31T23:59:60.5Z": "2017-01-01T00:00:00.5",
    "2024-03-31T24:00": "2024-04-01",
    "2024-W01": "2024-01-01",
}


def utc_microseconds(text):
    return microseconds(datetime.fromisoformat(text).replace(tzinfo=UTC))


def microseconds(moment):
    return (moment - _EPOCH) // timedelta(microseconds=1)


@st.composite
def iso_times(draw, time_of_day):
    """A text, and its microseconds since 1970 or since midnight."""
    moment = draw(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)))
    clock, zone = draw(st.sampled_from(list(_CLOCKS))), draw(st.sampled_from(list(_ZONES)))
    if time_of_day:
        moment, day = moment.replace(year=1970, month=1, day=1), draw(st.sampled_from(["", "T"]))
    else:
        day = draw(st.sampled_from(_DAYS)) + draw(st.sampled_from("Tt "))
    meant = moment.replace(**dict.fromkeys(_CLOCKS[clock], 0), tzinfo=timezone(timedelta(seconds=_ZONES[zone])))
    return moment.strftime(day + clock) + zone, microseconds(meant)
