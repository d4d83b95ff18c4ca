import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

from melonserve_client import JobFailedError
from ml.training.holding_back import latest_unseen
from tests.client.test_commands import run, write  # noqa: F401
from tests.support.data import mixed


def sales(start, days, slope):
    random = np.random.default_rng(days)
    frame = pd.DataFrame({"day": pd.date_range(start, periods=days), "x": random.normal(size=days)})
    return frame.assign(y=slope * frame["x"] + random.normal(size=days))


def test_the_latest_unseen_rows_decide_and_neither_version_has_learned_them(client, name):
    old, new = sales("2020-01-01", 300, 1), sales("2021-01-01", 700, 3)
    first = client.train(name, old, "y", algorithm="linear", features=["x"], params={"l2": 0})
    # The old rows too, and in no order.
    done = client.retrain(name, pd.concat([old, new]).sample(frac=1, random_state=0))
    latest = new.tail(200)
    expected = [
        root_mean_squared_error(latest["y"], LinearRegression().fit(rows[["x"]], rows["y"]).predict(latest[["x"]]))
        for rows in (old, pd.concat([old, new.head(500)]))
    ]
    assert (done.comparison.rows, done.comparison.scores) == (200, pytest.approx(expected))
    assert (done.promoted, done.version.aliases, done.version.params) == (True, ["production"], first.params)
    assert "the latest by 'day'" in done.version.warnings[0]["message"]
    with pytest.raises(JobFailedError, match="Send a file with newer rows"):
        client.retrain(name, new)


def test_whole_new_entities_are_held_back():
    entities = np.repeat(np.arange(10.0), 4)
    unseen = np.arange(40) >= 14
    assert set(entities[latest_unseen(unseen, np.tile(np.arange(4.0), 10), entities)]) == {8, 9}
    # The same customers come again, so there are only later rows to hold back.
    again = np.arange(40) % 4 >= 2
    assert latest_unseen(again, np.tile(np.arange(4.0), 10), entities).tolist() == [False, False, False, True] * 10


def test_the_commands_keep_a_loser_out_and_tell_cron(run, name):  # noqa: F811
    for file, table in (("old.csv", mixed(3000)), ("few.csv", mixed(100, 1))):
        write(file, table)
    run(f"train old.csv --target y --model {name} --algorithm logistic")
    assert "Not promoted: production stays version 1." in run(f"retrain {name} few.csv", 3).stdout
    assert json.loads(run(f"compare {name} few.csv --json", 1).stdout)["error"]["code"] == "no_unseen_rows"

    assert "cannot be matched" in run(f"log {name} --on").stderr
    prediction = json.loads(run(f"predict {name} few.csv --json").stdout)["id"]
    run(f"predict {name} few.csv --no-log")
    assert "of 99 rows" in run(f"feedback {name} {prediction} ? {' '.join(mixed(100, 1)['y'][1:])}").stdout
    assert [entry["id"] for entry in json.loads(run(f"log {name} --json").stdout)] == [prediction]
    assert "99 of 100 logged rows" in run(f"performance {name} --by colour").stdout
    assert "--id-column" in run(f"outcomes {name} few.csv", 1).stderr


def test_a_notebook_shows_a_summary_and_a_picture(client, name):
    table = mixed()
    version = client.train(name, table | {"<y>": table.pop("y")}, "<y>", algorithm="cart")
    page = version._repr_html_()
    assert (len(repr(version)) < 500, "Predicts <y> from 4 features." in repr(version)) == (True, True)
    assert ("&lt;y&gt;" in page, "<y>" in page, page.count("<img")) == (True, False, 1)
    for other in (pickle.loads(pickle.dumps(version)), copy.deepcopy(version)):
        assert (other, "<img" in other._repr_html_()) == (version, False)
    client.close()
    assert "<img" not in version._repr_html_()
