"""Parts of the calendar as terms, and what a model says of dates after its training."""

import io
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from ml.features.calendar.cycles import CYCLES
from ml.features.calendar.parts import Part
from ml.table.cells.times import UTC_ZONE, parse_iso
from tests.support.exporting import to_rules
from tests.support.learn import learn

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def days(offsets):
    return [(date(2022, 1, 3) + timedelta(int(offset))).isoformat() for offset in offsets]


def use_of(learned):
    [use] = learned.model.terms.date_uses()
    return use


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.datetimes(datetime(1, 1, 1), datetime(9999, 12, 31)).map(lambda time: time.replace(microsecond=0)))
def test_the_parts_are_those_of_the_standard_library(time):
    value = np.array([parse_iso(time.isoformat(), time_of_day=False)])
    found = {name: cycle.labels[Part(name, UTC_ZONE).positions(value)[0]] for name, cycle in CYCLES.items()}
    if not 1700 < time.year < 2240:
        # That far away, days in a double no longer hold every microsecond.
        found["time of day"] = f"{time:%H:%M}" if time.second == 0 else found["time of day"]
        found["hour"] = str(time.hour) if (time.minute, time.second) == (0, 0) else found["hour"]
    assert found == {
        "hour": str(time.hour),
        "time of day": f"{time:%H:%M}",
        "weekday": f"{time:%a}",
        "month": f"{time:%b}",
        "day of year": f"{time:%b} {time.day}",
    }


def office(first_hour, hours, zone):
    times = [(MONDAY + timedelta(hours=hour)).astimezone(zone) for hour in range(first_hour, first_hour + hours)]
    return {"when": times, "y": [time.weekday() < 5 and 9 <= time.hour < 17 for time in times]}


def as_text(table):
    return {**table, "when": [time.isoformat() for time in table["when"]]}


@pytest.mark.parametrize("algorithm", ["logistic", "cart", "c45"])
@pytest.mark.parametrize("zone", [UTC, timezone(timedelta(hours=5, minutes=30)), ZoneInfo("America/New_York")])
def test_office_hours_hold_later_and_across_summer_time(algorithm, zone):
    learned = learn(as_text(office(0, 3000, zone)), algorithm, evaluation="auto")
    later = office(6500, 2000, zone)
    # Callers may write the same moments in any zone.
    in_utc = {"when": [time.astimezone(UTC).isoformat() for time in later["when"]]}
    assert roc_auc_score(later["y"], learned.outputs(in_utc)[:, 1]) > 0.999 < learned.evaluation["auc"]
    assert {"hour", "weekday"} <= set(use_of(learned)["parts"])


def test_a_parquet_file_names_its_zone():
    file = io.BytesIO()
    pl.DataFrame(office(0, 1000, ZoneInfo("Australia/Sydney"))).write_parquet(file)
    learned, in_winter = learn(file.getvalue(), "cart"), office(4000, 300, ZoneInfo("Australia/Sydney"))
    assert use_of(learned)["zone"] == "Australia/Sydney"
    assert learned.predict(as_text(in_winter)) == in_winter["y"]


def test_parts_are_shown_in_words():
    offsets = np.arange(400)
    table = {"day": days(offsets), "y": (offsets % 7 >= 5).tolist()}
    tree = learn(table, "cart")
    assert {node["condition"] for node in tree.nodes[1:]} == {"day weekday ∈ {Mon–Fri}", "day weekday ∈ {Sat, Sun}"}
    assert "day weekday ∈ {Sat, Sun}" in to_rules(tree.model)
    assert learn(table, "logistic").coefficients["day weekday=Sun"] > 3
    assert learn(table, "cart", calendar=False).model.terms.date_uses() == []


@pytest.mark.parametrize("algorithm", ["logistic", "cart"])
def test_a_useless_date_gives_no_term(algorithm):
    random = np.random.default_rng(0)
    x = random.normal(size=1500)
    learned = learn(
        {"day": days(random.integers(0, 900, 1500)), "x": x, "y": x > random.logistic(size=1500)}, algorithm
    )
    assert learned.model.terms.schema.names == ("x",)


def test_a_wandering_level_is_held_with_its_weekly_pattern():
    random = np.random.default_rng(1)
    offsets, level = np.arange(758), np.cumsum(random.normal(0, 1, 758))
    level += np.linspace(0, 30 - level[730], 758)
    sales = 100 + level + 12 * (offsets % 7 >= 5) + random.normal(0, 2, 758)
    learned = learn({"day": days(offsets[:730]), "y": sales[:730]}, "cart", evaluation="auto")
    assert (use_of(learned)["later"], learned.evaluation["order_by"]) == ("hold", "day")
    by_recent_weeks = np.tile(sales[702:730].reshape(4, 7).mean(axis=0), 4)
    error = root_mean_squared_error(sales[730:], learned.predict({"day": days(offsets[730:])}))
    assert error < 1.5 * root_mean_squared_error(sales[730:], by_recent_weeks) < np.std(sales[:730])


@pytest.mark.parametrize("algorithm", ["logistic", "cart"])
def test_a_stormy_last_week_is_not_taken_for_the_future(algorithm):
    random = np.random.default_rng(2)
    offsets, x, storms = np.repeat(np.arange(360), 30), random.normal(size=10_800), random.normal(0, 1, 360)
    storms[265:270] = 2.0
    late = x + storms[offsets] - 1 > random.logistic(size=len(x))
    old, new = offsets < 270, offsets >= 270
    learned = learn({"day": days(offsets[old]), "x": x[old], "y": late[old]}, algorithm, evaluation="auto")
    outputs = learned.outputs({"day": days(offsets[new]), "x": x[new].tolist()})
    assert use_of(learned)["later"] == "mean"
    assert log_loss(late[new], outputs) < 0.92 * log_loss(late[new], np.full(new.sum(), late[old].mean()))
    assert learned.evaluation["auc"] == pytest.approx(roc_auc_score(late[new], outputs[:, 1]), abs=0.05)


def test_a_steady_trend_goes_on_and_an_update_keeps_the_terms():
    random = np.random.default_rng(3)
    offsets = np.sort(random.integers(0, 900, 6000))
    y = offsets / 200 - 2.5 + 1.5 * (offsets % 7 == 0) > random.logistic(size=6000)
    old, new = ({"day": days(offsets[rows]), "y": y[rows].tolist()} for rows in (offsets < 700, offsets >= 700))
    learned = learn(old, "logistic")
    assert (use_of(learned)["parts"], use_of(learned)["later"]) == (["weekday"], "trend")
    for model in (learned, learned.updated(new)):
        assert model.outputs(new)[:, 1].mean() == pytest.approx(np.mean(new["y"]), abs=0.03)
