"""What earlier releases stored, and backups. The files in tests/stored were written by those releases."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.db.driver import JOURNAL_MODE
from ml.features.gaps import Gaps
from ml.models.model import Model
from ml.table.batches.json_batch import BatchDecoder
from tests.support.data import ROW, mixed
from tests.support.server import COMMAND, clean_environment, expect, problem, run_command
from tests.support.storage import STORED, install, query, with_mount

RECORDED = json.loads((STORED / "predictions.json").read_text())
# With profiles, calibration, thresholds and a date. schema-0003 holds the same models.
MODELS_0_2 = STORED / "models-0.2.0"
RECORDED_0_2 = json.loads((MODELS_0_2 / "predictions.json").read_text())


def holds(now, then, tolerance):
    """Whether an answer still has all that it had."""
    if isinstance(then, dict):
        return all(holds(now[key], value, tolerance) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(holds(*pair, tolerance) for pair in zip(now, then, strict=True))
    return now == (pytest.approx(then, rel=tolerance, abs=0) if isinstance(then, float) else then)


def assert_recorded(recorded, name, predictions, probabilities):
    answer = recorded["answers"][name]
    assert predictions == answer["predictions"]
    if answer["probabilities"] is not None:
        np.testing.assert_allclose(probabilities, answer["probabilities"], rtol=1e-13)


def assert_served(api, recorded, name, model):
    answer = api.predict(model, recorded["rows"])
    assert_recorded(recorded, name, answer["predictions"], answer["probabilities"])


@pytest.mark.parametrize(
    ("file", "recorded"),
    [pytest.param(file, RECORDED, id=file.stem) for file in sorted(STORED.glob("format-1/*.json"))]
    + [pytest.param(file, RECORDED_0_2, id=file.stem) for file in sorted(MODELS_0_2.glob("*.stored.json"))],
)
def test_a_stored_model_gives_its_recorded_answers(file, recorded):
    model, name = Model.load(file.read_bytes()), file.name.partition(".")[0]
    matrix = BatchDecoder(model.inputs).named(recorded["rows"])
    Gaps(model.inputs).settle(matrix)
    outputs = model.outputs(matrix)
    predictions = model.labels(model.decide(outputs)) if model.classes else outputs[:, 0].tolist()
    assert_recorded(recorded, name, predictions, outputs)


@pytest.mark.parametrize("exported", RECORDED_0_2["answers"])
def test_an_exported_model_is_imported_and_gives_its_recorded_answers(api, name, exported):
    expect(api.post(f"/v1/models/{name}/import", content=(MODELS_0_2 / f"{exported}.exported.json").read_bytes()), 201)
    assert_served(api, RECORDED_0_2, exported, name)


def upgraded(server, schema, recorded):
    """Starts the server on a stored database, and checks that all is there. Returns what the release answered."""
    answers, file = install(server, schema), server.data_dir / "melonserve.db"
    file.chmod(0o644)
    api = server.start().api
    [copy] = server.data_dir.glob("melonserve.db.before-*")
    assert query(copy, "SELECT 'schema-' || version_num FROM alembic_version") == [(schema,)]
    assert query(file, "PRAGMA journal_mode") == [(JOURNAL_MODE.lower(),)]
    assert {part.stat().st_mode & 0o777 for part in (file, copy, *server.data_dir.glob("melonserve.db-*"))} == {0o600}

    for path, then in answers["json"].items():
        is_computed = path.endswith(("/performance", "/drift"))
        # The bins of a live calibration curve are drawn by the release that answers, and were never stored.
        for live in then["versions"] if path.endswith("/performance") else ():
            (live["metrics"] or {}).pop("calibration", None)
        # Nor was a date's drift, of which only the gaps are now judged.
        for shift in then["features"] if path.endswith("/drift") else ():
            if shift["name"] == "joined":
                del shift["psi"], shift["bins"]
        assert holds(api.get(path).json(), then, 1e-12 if is_computed else 0), path
    assert {path: api.get(path).text for path in answers["files"]} == answers["files"]
    for name in recorded["answers"]:
        assert_served(api, recorded, name, name)
        dataset = api.fetch(f"/v1/models/{name}/versions/1")["dataset"]
        assert not api.fetch(f"/v1/models/{name}/drift", dataset=dataset)["drifted"]
    update = api.post("/v1/models/logistic/versions/1/update?wait=60", json={"dataset": dataset})
    assert expect(update, 201)["version"] == 2
    return answers


def test_the_database_of_0_1_is_backed_up_migrated_and_whole(server):
    upgraded(server, "schema-0001", RECORDED)
    expect(server.api.move("cart", 2), 200)
    assert expect(server.api.post("/v1/models/cart/aliases/production/rollback"), 200)["version"] == 1


def test_the_database_of_0_2_is_backed_up_migrated_and_whole(server):
    """Its logs are kept for a hundred years."""
    answers, api = upgraded(server, "schema-0003", RECORDED_0_2), server.api

    def status(key, path):
        return api.get(path, headers={"Authorization": f"Bearer {answers['keys'][key]}"}).status_code

    assert status("revoked", "/v1/me") == 401
    assert [status("limited", f"/v1/models/{model}/versions") for model in ("churn", "cart")] == [200, 403]
    assert [status("application", path) for path in ("/v1/models/churn", "/v1/models/churn/versions")] == [200, 403]

    unlabelled = answers["json"]["/v1/models/churn/predictions"]["items"][0]
    feedback = {"id": unlabelled["id"], "labels": ["yes", "no", None, None, None]}
    assert expect(api.post("/v1/models/churn/feedback", json=feedback), 200)["labelled"] == 2
    assert api.fetch("/v1/models/regression/logging") == {"on": False, "sample": 1, "retention_days": 36500}

    # The first rollback ends the canary and the shadow.
    rollbacks = [expect(api.post("/v1/models/churn/aliases/production/rollback"), 200) for _ in range(2)]
    assert [(alias["version"], alias["canary"], alias["shadow"]) for alias in rollbacks] == [
        (3, None, None),
        (1, None, None),
    ]
    # Version 4 had been deleted.
    assert api.train("churn", mixed())["version"] == 5


def test_a_backup_is_made_from_a_folder_that_cannot_be_written(server, tmp_path):
    install(server, "schema-0003")
    api, crashed, saved = server.start().api, tmp_path / "crashed", tmp_path / "saved.db"
    key = api.with_key("predict").key["id"]

    def assert_backed_up(folder):
        read_only = with_mount('mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"', folder)
        command = [*read_only, COMMAND, "backup", saved, "--force", "--data-dir", folder]
        subprocess.run(command, env=clean_environment(), check=True)
        assert query(saved, "SELECT count(*) FROM keys WHERE id = ?", [key]) == [(1,)]
        assert [file.name for file in tmp_path.glob("saved.db*")] == ["saved.db"]

    assert_backed_up(server.data_dir)
    shutil.copytree(server.data_dir, crashed, ignore=shutil.ignore_patterns("*-shm"))
    assert_backed_up(crashed)
    server.stop()
    assert_backed_up(server.data_dir)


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
