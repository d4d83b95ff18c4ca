"""What earlier releases stored, and backups. The files in tests/stored were written by those releases."""

import gzip
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from ml.model import Model
from ml.table.gaps import Gaps
from ml.table.json_batch import BatchDecoder
from tests.support.data import ROOT, ROW, mixed
from tests.support.server import expect, problem, run_command

STORED = ROOT / "tests/stored"
RECORDED = json.loads((STORED / "predictions.json").read_text())


def holds(now, then):
    """Whether an answer still has all that it had."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def assert_recorded(name, predictions, probabilities):
    recorded = RECORDED["answers"][name]
    assert predictions == recorded["predictions"]
    if probabilities is not None:
        np.testing.assert_allclose(probabilities, recorded["probabilities"], rtol=1e-13)


@pytest.mark.parametrize("file", sorted(STORED.glob("format-*/*.json")), ids=lambda file: file.stem)
def test_a_stored_model_gives_its_recorded_answers(file):
    model = Model.load(file.read_bytes())
    matrix = BatchDecoder(model.schema).named(RECORDED["rows"])
    Gaps(model.schema).settle(matrix)
    outputs = model.outputs(matrix)
    if model.classes:
        assert_recorded(file.stem, model.labels(model.decide(outputs)), outputs)
    else:
        assert_recorded(file.stem, outputs[:, 0].tolist(), None)


@pytest.mark.parametrize("folder", sorted(STORED.glob("schema-*")), ids=lambda folder: folder.name)
def test_a_stored_database_is_backed_up_migrated_and_whole(server, folder):
    server.data_dir.mkdir()
    (server.data_dir / "melonserve.db").write_bytes(gzip.decompress((folder / "melonserve.db.gz").read_bytes()))
    api = server.start().api
    [copy] = server.data_dir.glob("melonserve.db.before-*")
    with closing(sqlite3.connect(copy)) as before:
        assert before.execute("SELECT 'schema-' || version_num FROM alembic_version").fetchall() == [(folder.name,)]

    answers = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
    assert [path for path, then in answers["json"].items() if not holds(api.get(path).json(), then)] == []
    assert {path: api.get(path).text for path in answers["files"]} == answers["files"]
    for name in RECORDED["answers"]:
        answer = api.predict(name, RECORDED["rows"])
        assert_recorded(name, answer["predictions"], answer["probabilities"])
        dataset = api.fetch(f"/v1/models/{name}/versions/1")["dataset"]
        assert not api.fetch(f"/v1/models/{name}/drift", dataset=dataset)["drifted"]
    expect(api.move("cart", 2), 200)
    assert expect(api.post("/v1/models/cart/aliases/production/rollback"), 200)["version"] == 1
    assert (
        expect(api.post("/v1/models/logistic/versions/1/update?wait=60", json={"dataset": dataset}), 201)["version"]
        == 2
    )


def test_a_running_service_is_backed_up_and_restored(server):
    api, file = server.start().api, server.folder / "saved.db"
    dataset = api.train("saved", mixed())["dataset"]
    answer, leaked = api.predict("saved", [ROW]), api.with_key("admin").key

    def command(*arguments):
        return run_command(*arguments, "--data-dir", server.data_dir)

    with ThreadPoolExecutor(1) as pool:
        backup = pool.submit(command, "backup", file)
        while not backup.done():
            api.train("busy", dataset)
            time.sleep(0.1)
    assert (backup.result().returncode, file.stat().st_mode & 0o777) == (0, 0o600)
    assert "--force" in command("backup", file).stderr
    assert api.train("saved", dataset)["version"] == 2
    expect(api.delete(f"/v1/keys/{leaked['id']}"), 204)
    assert "in use by a server" in command("restore", file).stderr
    server.stop()

    cut_off = server.folder / "cut.db"
    cut_off.write_bytes(file.read_bytes()[:-70_000])
    assert "Nothing was changed" in command("restore", cut_off).stderr
    assert command("restore", file).returncode == 0
    assert len(list(server.data_dir.glob("*.before-restore-*"))) == 1
    api = server.start().api
    assert api.predict("saved", [ROW], version="latest")["probabilities"] == answer["probabilities"]
    assert api.fetch("/v1/models/saved")["version_count"] == 1
    assert api.train("saved", dataset)["version"] == 3
    problem(api.get("/v1/me", headers={"Authorization": f"Bearer {leaked['key']}"}), 401)
