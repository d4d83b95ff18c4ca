"""Keys, limits, logs, settings and the demo."""

import gzip
import json
import re
import socket
import subprocess

from app.base.settings import Settings
from tests.support.data import ROOT, mixed
from tests.support.server import COMMAND, clean_environment, eventually, expect, problem, require, run_command

ROW = {"age": 40, "income": 1, "colour": "red", "size": "S"}


def test_the_first_start_makes_a_private_key_and_logs_neither_it_nor_any_value(server):
    api = server.start(admin_key=None, log_level="debug").api
    key_file = server.data_dir / "admin.key"
    key = key_file.read_text().strip()
    assert key_file.stat().st_mode & 0o777 == 0o600
    api.headers["Authorization"] = f"Bearer {key}"
    api.train("private", {**mixed(), "colour": ["s3cret", "red"] * 150})
    api.predict("private", [{**ROW, "colour": "s3cret!"}])
    problem(api.post("/v1/models/private/predict", json={"rows": [{**ROW, "age": "s3cret"}]}), 422)
    problem(api.post("/v1/datasets?missing=x:s3cret", content=b"a\ns3cret\n"), 422)
    issued = api.with_key("admin").key["key"]
    assert api.get("/v1/nothing", headers={"X-Request-Id": "trace-1"}).headers["X-Request-Id"] == "trace-1"
    assert server.stop() == 0
    assert server.events("request")[-1]["request_id"] == "trace-1"
    stored = (server.data_dir / "melonserve.db").read_bytes()
    assert key.encode() not in stored
    assert issued.encode() not in stored

    log = server.log.read_text()
    assert key not in log
    assert "s3cret" not in log
    assert all({"time", "level", "event"} <= json.loads(line).keys() for line in log.splitlines())
    assert {"method": "POST", "status": 422}.items() <= server.events("request")[-3].items()
    api = server.start(admin_key=None).api
    expect(api.get("/v1/models", headers={"Authorization": f"Bearer {key}"}), 200)

    key_file.unlink()
    assert run_command("keys", "reset-admin", data_dir=server.data_dir).returncode == 0
    problem(api.get("/v1/models", headers={"Authorization": f"Bearer {key}"}), 401, "invalid_key")
    expect(api.get("/v1/models", headers={"Authorization": f"Bearer {key_file.read_text().strip()}"}), 200)


def test_bodies_past_a_limit_are_refused_and_auth_can_be_off(server):
    api = server.start(
        auth="off",
        admin_key=None,
        max_upload_bytes=20_000,
        max_prediction_bytes=300,
        max_request_bytes=200,
        allowed_hosts="gate.example",
    ).api
    del api.headers["Authorization"]
    dataset = api.train("small", mixed())["dataset"]
    bodies = {
        "/v1/datasets": b"a\n" + b"1\n" * 9999,
        "/v1/models/small/predict": json.dumps({"rows": [ROW]}).encode().ljust(300),
        "/v1/models/small/predict?spreadsheet=false": json.dumps({"rows": [ROW]}).encode().ljust(300),
        "/v1/models/small/train": json.dumps({"dataset": dataset, "target": "y"}).encode().ljust(200),
    }
    for path, body in bodies.items():
        problem(api.post(path, content=body + b" "), 413, "body_too_large")
        problem(api.post(path, content=iter([body, b" "])), 413, "body_too_large")
        if not path.endswith("train"):
            problem(api.post(path, content=gzip.compress(body + b" ")), 413, "body_too_large")
    with socket.create_connection(("127.0.0.1", server.port)) as cut_off:
        cut_off.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 100\r\n\r\na\n1\n")
    eventually(lambda: any(event["status"] == 499 for event in server.events("request")))
    assert len(api.fetch("/v1/datasets")["items"]) == len(api.fetch("/v1/jobs")["items"]) == 1
    assert not [path for path in server.data_dir.iterdir() if not path.name.startswith("melonserve.db")]
    for path, body in bodies.items():
        assert api.post(path, content=iter([body])).is_success

    # With no key to lack, other sites' pages are told apart by what browsers add to their requests.
    for headers, code in [
        ({"Origin": "https://elsewhere.example"}, "cross_site_request"),
        ({"Origin": "http://127.0.0.1:1"}, "cross_site_request"),
        ({"Origin": "null"}, "cross_site_request"),
        ({"Sec-Fetch-Site": "cross-site"}, "cross_site_request"),
        ({"Host": "rebound.example:8000"}, "host_not_allowed"),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, "host_not_allowed"),
    ]:
        problem(api.post("/v1/datasets", content=b"a\n1\n", headers=headers), 403, code)
        problem(api.post("/v1/models/small/predict", json={"rows": [ROW]}, headers=headers), 403, code)
    for headers in (
        {"Origin": server.url},
        {"Host": "localhost:8000"},
        {"Host": "Gate.example"},
        {"Origin": "https://gate.example"},
    ):
        expect(api.get("/v1/models", headers=headers), 200)


def test_the_demo_prints_a_command_that_works(server):
    require("curl")
    for start in (1, 2):
        server.start("--demo", admin_key=None)
        eventually(lambda: server.log.read_text().count("\ncurl ") == start)  # noqa: B023
        command = re.findall("^curl .*", server.log.read_text(), re.MULTILINE)[-1]
        answer = json.loads(
            subprocess.run(f"{command} --noproxy '*'", shell=True, capture_output=True, check=True).stdout
        )
        assert (answer["predictions"], answer["version"]) == (["是"], 1)
        server.stop()
    assert len(server.events("job_started")) == len({event["job"] for event in server.events("job_started")}) > 0


def test_a_start_that_cannot_work_says_why(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for settings, words in (
            ({"port": taken.getsockname()[1]}, "Choose another --port"),
            ({"auth": "no"}, "MELONSERVE_AUTH"),
        ):
            run = subprocess.run(
                [COMMAND, "serve"], env=clean_environment(**settings), cwd=tmp_path, capture_output=True, text=True
            )
            assert (run.returncode, words in run.stderr, "Traceback" in run.stderr) == (1, True, False)


def test_the_readmes_first_screen_works(server):
    require("curl")
    server.data_dir = server.folder / "melonserve-data"
    server.start(admin_key=None)
    script = re.findall("```sh\n(api.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    script = (
        script.replace("8000", str(server.port)).replace("@app/", f"@{ROOT}/app/").replace("-sS", "-sS --noproxy '*'")
    )
    output = subprocess.run(
        ["sh", "-e", "-c", script], cwd=server.folder, capture_output=True, text=True, check=True
    ).stdout
    assert '"predictions":["是"]' in output
    assert '"term":"密度"' in output


def test_every_setting_is_documented():
    manual = (ROOT / "docs/running.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in manual] == []
