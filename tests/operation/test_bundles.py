"""The log against a plain dict of its entries, while its bundles are merged in mid-read."""

import time
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.db.migrations import migrate
from app.db.sqlite import Sqlite
from app.db.tables import DeletedVersionRow, ModelRow, PredictionRow, VersionRow
from app.monitoring.bundles import Source, Stored
from app.monitoring.filling import Places, fill
from app.monitoring.merging import merge_logs
from app.monitoring.prediction_ids import as_text, first_id_at
from app.monitoring.recorder import arrays_of, store
from app.monitoring.stretches import Stretch, read
from app.monitoring.sweeper import Sweeper
from ml.table.batches.row_ids import pack_ids
from tests.support.storage import query

NAMES = (f"model-{number}" for number in count())
# Seconds on both sides of a full hour; a last byte that may be 0; the version; and the rows.
ENTRY = st.tuples(st.integers(3595, 3604), st.integers(0, 2), st.integers(1, 2), st.integers(1, 3))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    migrate(opened := Sqlite(tmp_path_factory.mktemp("log") / "melonserve.db"))
    return opened


@settings(max_examples=60)
@given(st.lists(ENTRY, min_size=1, max_size=30, unique_by=lambda entry: entry[:2]), st.data())
def test_no_entry_is_lost_repeated_or_mislabelled(database, entries, data):
    name, expected, waiting = next(NAMES), {}, []
    with database.write() as session:
        session.add(ModelRow(name=name, last_version=2))
        session.flush()
        session.add_all(VersionRow(model=name, number=n, created_by="", record={}, model_json="") for n in (1, 2))
    for number, (second, last_byte, version, rows) in enumerate(entries):
        entry_id, values = f"{first_id_at(second)[:-2]}{last_byte:02x}", 10.0 * number + np.arange(rows)
        arrays = arrays_of(np.outer(values, np.ones(version)), values[:, None], pack_ids(values.tolist()))
        waiting.append(Stored(entry_id, *Source(version, None, "case"), rows, **arrays))
        expected |= {(entry_id, row): [version, value, str(int(value)), None] for row, value in enumerate(values)}
    # As several workers write them: a few at a time, in no order.
    while waiting:
        taken = data.draw(st.integers(1, 5))
        with database.write() as session:
            store(session, name, waiting[:taken])
        del waiting[:taken]

    def label_some():
        for entry_id, row in data.draw(st.lists(st.sampled_from(sorted(expected)), max_size=4)):
            expected[entry_id, row][3] = label = data.draw(st.integers(0, 9))
            with database.write() as session:
                fill(session, name, "labels", Places.of_entry(entry_id, np.array([row])), np.array([[label]], float))

    def assert_read(first, merging_step=None):
        found, arrays = [], ("labels", "inputs", "row_ids")
        for step, bundles in enumerate(read(database, Stretch(name, first), arrays, most_bundles=2)):
            for bundle in bundles:
                places = zip(*Places.in_bundle(bundle, np.arange(bundle.rows)), strict=True)
                cells = zip(bundle.arrays["inputs"][:, -1], bundle.arrays["row_ids"], bundle.labels, strict=True)
                found += [
                    ((as_text(entry), row), [bundle.source.version, value, case, None if np.isnan(label) else label])
                    for (entry, row), (value, case, label) in zip(places, cells, strict=True)
                ]
            if step == merging_step:
                list(merge_logs(database))
        assert sorted(found) == sorted(item for item in expected.items() if item[0][0] >= first)

    label_some()
    assert_read(first_id_at(0), merging_step=data.draw(st.integers(0, 3)))
    label_some()
    assert_read(first_id_at(data.draw(st.integers(3595, 3604))))


def test_a_deletion_does_not_wait_for_a_long_merge(tmp_path, monkeypatch):
    monkeypatch.setattr("app.monitoring.merging._BUNDLES_AT_ONCE", 2)
    migrate(database := Sqlite(tmp_path / "melonserve.db"))
    with database.write() as session:
        session.add(ModelRow(name="long", last_version=1))
        session.flush()
        session.add(VersionRow(model="long", number=1, created_by="", record={}, model_json=""))
        session.flush()
        ids = [first_id_at(time.time() - 9000 + second) for second in range(200)]
        arrays = arrays_of(np.ones((1, 1)), np.ones((1, 1)), None)
        session.add_all(PredictionRow(model="long", id=id, version=1, rows=1, **arrays) for id in ids)
    sweeper = Sweeper(database)

    def entries_after(steps):
        for _ in range(steps):
            sweeper.work(0)
        return query(database.path, "SELECT count(*) FROM predictions")[0][0]

    assert 190 < entries_after(5) < 200
    with database.write() as session:
        session.add(DeletedVersionRow(model="long", version=1))
    assert entries_after(15) == 0
