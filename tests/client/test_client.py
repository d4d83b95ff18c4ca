"""Jobs, errors, remedies and packaging."""

import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from app import __version__
from melonserve_client import Client, ConflictError, InvalidInputError, JobFailedError, WaitTimeoutError, worded
from tests.support.data import ROOT, mixed, slow_to_fit
from tests.support.server import KEY

SLOW = {"algorithm": "cart", "params": {"pruning": "none"}, "features": ["x"]}


def test_remedies_are_worded_as_keyword_arguments_that_work(client):
    table = {"day": ["03/04/2024", "05/06/2024"]}
    with pytest.raises(InvalidInputError) as refusal:
        client.upload(table)
    error = pickle.loads(pickle.dumps(refusal.value))
    assert error.remedies == [{"option": "date_order", "value": "dmy"}, {"option": "date_order", "value": "mdy"}]
    assert (error.count, "date_order" in error.cause, "date_order=dmy" in error.detail) == (1, False, True)
    assert "use read={'date_order': 'dmy'} or read={'date_order': 'mdy'}." in str(error)
    assert client.rows(client.upload(table, read={"date_order": "dmy"}))[0] == {"day": "2024-04-03"}


@pytest.mark.parametrize(
    ("code", "option", "value", "words"),
    [
        ("any", "force", True, "force=True"),
        ("any", "params.l2", 0.5, "params={'l2': 0.5}"),
        ("any", "missing", "it's", """read={'missing': ["it's"]}"""),
        ("any", "validation_dataset", None, "validation=..."),
        ("any", "logging.sample", 1, "set_logging(sample=1)"),
        ("not_promoted", "version", 2, "promote(version=2)"),
    ],
)
def test_a_warning_is_worded_for_python(code, option, value, words):
    plain = {"code": code, "message": "Odd. Do as the API does."}
    assert worded(plain) == plain["message"]
    advised = plain | {"cause": "Odd.", "remedies": [{"option": option, "value": value}]}
    assert worded(advised) == f"Odd. To change that, use {words}."


def test_a_version_of_an_unknown_kind_keeps_its_facts_and_views(client, network):
    network.on("/versions/1", lambda _: httpx.Response(200, json={"kind": "toy", "views": ["gears"], "teeth": 12}))
    network.on("/versions/1/gears", lambda _: httpx.Response(200, json={"ratio": 3}))
    version = client.version("toy", 1)
    assert version.teeth == 12
    assert client.view("toy", version.views[0], 1, axle=2) == {"ratio": 3}
    assert network.requests[-1].url.query == b"axle=2"


def test_a_wait_times_out_and_an_interrupt_cancels(client, name):
    def interrupt(step, share):
        raise KeyboardInterrupt

    dataset = client.upload(slow_to_fit())
    job = client.start_training(name, dataset.id, "y", idempotency_key=name, **SLOW)
    with pytest.raises(WaitTimeoutError):
        client.wait(job, timeout=0)
    with pytest.raises(KeyboardInterrupt):
        client.train(name, dataset, "y", idempotency_key=name, progress=interrupt, **SLOW)
    with pytest.raises(JobFailedError, match="job_cancelled"):
        client.wait(job.id)


def test_a_failed_job_raises_the_servers_message(client, name, versions, tmp_path):
    versions(1)
    with pytest.raises(JobFailedError, match="not seen in training") as failure:
        client.score(name, mixed(2) | {"colour": ["red", "pink"]}, tmp_path / "out.csv", strict=True)
    assert (failure.value.code, failure.value.errors[0]["row"]) == ("unseen_category", 1)
    assert not list(tmp_path.iterdir())


def test_versions_are_updated_tried_and_deleted(client, name, versions):
    versions(2)
    assert client.update(name, mixed(seed=7))["parent"] == 2
    client.promote(name, 2, shadow=True)
    state = client.promote(name, canary=0.25)
    assert (state.version, state.canary, state.shadow) == (1, {"version": 3, "share": 0.25}, 2)
    with pytest.raises(ConflictError):
        client.delete_version(name, "latest")
    client.rollback(name)
    client.delete_version(name, "latest")
    assert [version.version for version in client.versions(name)] == [1, 2]
    with pytest.raises(InvalidInputError, match="not a name"):
        client.delete_model(f"{name}/versions/2")
    client.delete_model(name, force=True)
    assert name not in [model.name for model in client.models()]


def test_the_environment_names_the_server_but_no_proxy_for_this_machine(url, monkeypatch):
    monkeypatch.setenv("MELONSERVE_URL", url)
    monkeypatch.setenv("MELONSERVE_API_KEY", f"{KEY}\n")
    # httpx refuses this scheme as soon as it reads the variable.
    monkeypatch.setenv("all_proxy", "unusable://127.0.0.1")
    with Client() as client:
        assert client.upload({"a": [1, 2]}).created_by == "admin"


def test_the_client_builds_alone_and_needs_only_httpx(tmp_path):
    shutil.copytree(ROOT / "client", tmp_path / "client")
    subprocess.run(
        [sys.executable, "-m", "uv", "-q", "build", "--python", sys.executable, tmp_path / "client"], check=True
    )
    with zipfile.ZipFile(next((tmp_path / "client/dist").glob("*.whl"))) as wheel:
        assert "melonserve_client/py.typed" in wheel.namelist()
        metadata = wheel.read(f"melonserve_client-{__version__}.dist-info/METADATA").decode()
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist")] == [
        "Requires-Dist: httpx>=0.28",
        "Requires-Dist: nanoarrow>=0.10; extra == 'arrow'",
    ]
    source = "".join(file.read_text() for file in (ROOT / "client/melonserve_client").glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from (\w+)[\w.]* import|import (\w+))", source, re.MULTILINE))
    assert {"".join(names) for names in imported} - sys.stdlib_module_names == {
        "httpx",
        "melonserve_client",
        "nanoarrow",
    }
