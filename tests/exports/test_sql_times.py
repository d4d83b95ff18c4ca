"""The SQL exports read every form of ISO 8601 that the service does."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.export.sql.query import DIALECTS
from tests.support.times import EDGES, iso_times, utc_microseconds


@pytest.fixture(scope="module", params=list(DIALECTS))
def read(request):
    """Gives the microseconds that a dialect reads from a text."""
    if request.param == "sqlite":
        database, cell = sqlite3.connect(":memory:"), "?"
    else:
        address = request.getfixturevalue("cluster").new_database()
        database, cell = psycopg.connect(address, autocommit=True, options="-c TimeZone=Asia/Tokyo"), "%s::text"

    def read(text, time_of_day=False):
        reading = DIALECTS[request.param].read_microseconds("t.at", time_of_day)
        return database.execute(f"SELECT {reading} FROM (SELECT {cell} AS at) AS t", [text]).fetchone()[0]

    with closing(database):
        yield read


@pytest.mark.parametrize("time_of_day", [False, True])
@given(data=st.data())
def test_every_form(read, time_of_day, data):
    text, count = data.draw(iso_times(time_of_day))
    assert read(text, time_of_day) == float(count)


def test_the_edges(read):
    for text, meant in EDGES.items():
        assert read(text) == utc_microseconds(meant)


@pytest.mark.parametrize("read", ["sqlite"], indirect=True)
def test_other_text_is_missing_in_sqlite(read):
    for text in ("now", "2460000.5", "14:30", "2024-03-31T1", "2024-03-31Tnoon", "2024-03-31T25", "20241331"):
        assert read(text) is None
