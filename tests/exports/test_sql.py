import math
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.export.sql.query import DIALECTS
from ml.models.model import answer_names
from tests.exports.models import (
    FULL_TREES,
    PAIRS,
    RECIPES,
    SUMS,
    assert_same_answers,
    chain,
    learned,
    probes,
    probes_for,
)
from tests.exports.running import POSTGRES_TYPES, SQLITE_TYPES, in_postgres, in_sqlite, types_of
from tests.support.data import mixed, numbered
from tests.support.exporting import to_sql
from tests.support.learn import learn, unpruned


@pytest.fixture(scope="module")
def postgres(cluster):
    with psycopg.connect(
        cluster.new_database(), autocommit=True, options="-c TimeZone=Asia/Tokyo -c jit=off"
    ) as opened:
        yield opened


@pytest.fixture(params=list(DIALECTS))
def run(request):
    """Gives the predictions and probabilities of a model's export."""

    def run(model, columns, sqlite=None, postgresql=None, table="data"):
        query = f"SELECT * FROM (SELECT * FROM ({to_sql(model, request.param, table)}) AS one) AS two"
        if request.param == "sqlite":
            names, *answers = in_sqlite(query, columns, sqlite or types_of(model, SQLITE_TYPES), table)
        else:
            types = postgresql or types_of(model, POSTGRES_TYPES)
            names, *answers = in_postgres(request.getfixturevalue("postgres"), query, columns, types, table)
        assert names == answer_names(model.classes)
        return answers

    return run


@pytest.mark.parametrize("name", RECIPES)
def test_the_query_gives_the_services_answers(run, name):
    answers = run(learned(name).model, probes(name))
    assert_same_answers(learned(name), probes(name), *answers, tolerance=1e-12 if name in SUMS else 1e-15)


def test_close_values_are_separated(run):
    for index, pair in enumerate(PAIRS):
        assert run(learned(f"pair_{index}").model, {"x": pair})[0] == [0, 1]


def test_a_very_deep_tree(run):
    rows = [*range(0, 5000, 37), 4999]
    assert run(chain().model, {"x": rows})[0] == [row % 2 for row in rows]


def test_a_spread_row_in_a_tree_of_many_leaves(run):
    fitted = unpruned(mixed(600), params={"missing": "fractional"})
    assert fitted.facts["size"]["leaves"] > 100
    columns = {name: cells[:150] for name, cells in probes_for(fitted.model).items()}
    assert_same_answers(fitted, columns, *run(fitted.model, columns), tolerance=1e-15)


def test_a_tree_too_bushy_to_nest(run):
    bits = (np.arange(512)[:, None] >> np.arange(9)) & 1
    columns = numbered(bits, np.arange(512) + 0.5)
    model = unpruned(columns).model
    assert model.predictor.trees[0].depths[-1] == 9
    target = columns.pop("y")
    assert run(model, {name: values.tolist() for name, values in columns.items()})[0] == target.tolist()


@cache
def trained_on(features, classes):
    rows = max(classes, 6)
    cells = np.random.default_rng(0).normal(size=(rows, features)).round(2)
    columns = numbered(cells, [f"c{row % classes}" for row in range(rows)])
    return columns, learn(columns, "logistic", task="classification", params={"max_iterations": 3})


def test_more_terms_and_classes_than_one_expression_holds(run):
    for columns, wide in (trained_on(1010, 2), trained_on(2, 130)):
        rows = {name: columns[name][:3].tolist() for name in wide.model.inputs.names}
        types = dict.fromkeys(rows, "real")
        assert_same_answers(wide, rows, *run(wide.model, rows, postgresql=types))


@pytest.mark.parametrize("algorithm", ["logistic", "id3"])
def test_cells_are_read_whatever_their_columns_type(run, algorithm):
    random = np.random.default_rng(0)
    choices = {
        "whole": [1, 2, 30],
        "decimal": [1.0, 1.5, 2.0],
        "code": ["0870", "870"],
        "flag": [True, False],
        "city": ["Köln", "Bonn"],
        "narrow": [0.05, 0.15, 0.3],
        "count": [1, 5, 9],
        "at": ["2024-03-01T10:00:00", "2024-03-01T11:00:00.000200", "2024-03-01T11:00:00"],
        "clock": ["08:30:00", "14:00:00"],
    }
    data = {name: random.choice(np.array(values, object), 200).tolist() for name, values in choices.items()}
    reading = {"categorical": ["whole", "decimal", "code"]}
    params = {"pruning": "none"} if algorithm == "id3" else {}
    fitted = learn({**data, "y": random.choice(["a", "b"], 200)}, algorithm, reading=reading, params=params)
    choices["code"] += ["870.0", "00870"]
    choices["city"] += ["Ko\u0308ln", " Bonn ", "BONN"]
    choices["narrow"] += [0.1]
    choices["at"] += ["2024-03-01T12:00:00.000150+01:00", "2024-03-01T10:45:00Z", "2024-03-01"]
    rows = {name: random.choice(np.array([*values, None], object), 150).tolist() for name, values in choices.items()}
    sqlite = ["INTEGER", "REAL", "TEXT", "BOOLEAN", "TEXT COLLATE NOCASE", "REAL", "TEXT", "TEXT", "TEXT"]
    postgresql = ["integer", "numeric(6,3)", "varchar(9)", "boolean", "text", "real", "bigint", "text", "time"]
    types = (dict(zip(rows, kinds, strict=True)) for kinds in (sqlite, postgresql))
    assert_same_answers(fitted, rows, *run(fitted.model, rows, *types))


def test_a_tables_name_stays_a_name(run):
    assert run(learned("pair_0").model, {"x": PAIRS[0]}, table='x"; DROP TABLE y; --')[0] == [0, 1]


def test_sqlite_reads_views_and_blank_text_and_misses_no_column():
    fitted = learned("pair_1")
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE raw (v TEXT); INSERT INTO raw VALUES ('16777217'), ('')")
        database.execute("CREATE VIEW data AS SELECT v AS x FROM raw")
        database.execute(f"CREATE VIEW scored AS {to_sql(fitted.model, 'sqlite', 'main.data')}")
        found = [row[0] for row in database.execute("SELECT prediction FROM scored")]
        assert found == fitted.predict({"x": ["16777217", ""]})
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(to_sql(fitted.model, "sqlite", "raw"))


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-9, 9, places=7).map(float), max_size=40)
)
def test_sqlite_reads_every_literal_exactly(numbers):
    numbers += [math.nextafter(number, 0) for number in numbers]
    with closing(sqlite3.connect(":memory:")) as database:
        literals = ", ".join(["0", *map(DIALECTS["sqlite"].number, numbers)])
        assert list(database.execute(f"SELECT {literals}").fetchone()[1:]) == numbers


def test_what_sql_cannot_say_is_refused():
    def refusal(model, dialect="sqlite", table="data"):
        with pytest.raises(InputError) as caught:
            to_sql(model, dialect, table)
        return caught.value.detail

    assert "table's name" in refusal(learned("cart").model, table="a..b")
    long = "n" * 63
    for dialect, names in (("sqlite", ("x", "X")), ("postgresql", (f"{long}1", f"{long}2"))):
        twins = learn({names[0]: [1.5, 2, 4], names[1]: [3.5, 1, 2], "y": [0, 1, 0]}, "logistic")
        assert "cannot tell" in refusal(twins.model, dialect)
    values = np.arange(10_001) + 0.5
    assert "10,001 leaves" in refusal(unpruned({"x": values, "y": values}).model)
    assert "leaves" in refusal(learn({"x": values, "y": values}, "forest", params={"trees": 2}).model)
    noise, full = np.random.default_rng(0).normal(size=(600, 5)), {"trees": 600, "max_leaves": 200, **FULL_TREES}
    assert "100,000" in refusal(
        learn(numbered(noise[:, 1:], noise[:, 0]), "boosted", params=full | {"learning_rate": 0.001}).model
    )
