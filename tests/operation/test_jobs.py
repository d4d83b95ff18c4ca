"""Jobs while their processes are stopped and killed."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from tests.learning.test_memory_needs import many_classes
from tests.support.data import mixed, slow_to_fit
from tests.support.server import Server, codes, eventually, expect, problem

WHOLE_TREE = {"algorithm": "cart", "params": {"pruning": "none"}, "evaluation": {"method": "none"}}


MOST_QUEUED = 3


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Each test leaves it running and idle, but for the last."""
    with Server(tmp_path_factory.mktemp("jobs")) as server:
        yield restarted(server)


def restarted(server):
    return server.start(max_queued_jobs=MOST_QUEUED)


def start_slow_job(server, model, rows=150_000):
    return expect(server.api.submit(model, slow_to_fit(rows), wait=0, **WHOLE_TREE), 202)["id"]


def starts_of(server, *jobs):
    return [start for start in server.events("job_started") if start["job"] in jobs]


def job_process(server, job, attempt=1):
    return eventually(lambda: starts_of(server, job)[attempt - 1 :])[0]["job_pid"]


def latest_job_process(server):
    return server.events("job_started")[-1]["job_pid"]


def pause_outside_a_transaction(server, pid):
    with closing(sqlite3.connect(server.data_dir / "melonserve.db", timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.1)


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_a_job_shows_progress_and_can_be_cancelled(shared, name):
    api, running = shared.api, start_slow_job(shared, f"{name}-slow")
    child = job_process(shared, running)
    queued = [expect(api.submit(f"{name}-waiting", mixed(), wait=0), 202)["id"] for _ in range(MOST_QUEUED)]
    refused = api.submit(f"{name}-waiting", mixed(), wait=0)
    problem(refused, 429, "queue_full")
    assert int(refused.headers["Retry-After"]) > 0
    assert (api.metric("jobs", status="queued"), api.metric("jobs", status="running")) == (MOST_QUEUED, 1)
    # Linux weighs priorities only within a session.
    assert os.getpriority(os.PRIO_PROCESS, child) > os.getpriority(os.PRIO_PROCESS, shared.process.pid)
    assert os.getsid(child) == os.getsid(shared.process.pid)
    assert Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n"
    assert eventually(lambda: api.fetch(f"/v1/jobs/{running}")["progress"]) < 1
    # Like a process deep in a kernel, a stopped one cannot notice the cancellation itself.
    pause_outside_a_transaction(shared, child)
    for job in (*queued, running):
        assert expect(api.post(f"/v1/jobs/{job}/cancel"), 200)["status"] == "cancelled"
    eventually(lambda: is_gone(child))
    api.train(name, mixed())
    assert [model["name"] for model in api.fetch("/v1/models")["items"] if model["name"].startswith(name)] == [name]


def test_no_key_fills_the_queue_for_another_and_callers_who_leave_stop_waiting(shared, name):
    api, running = shared.api, start_slow_job(shared, name)
    pause_outside_a_transaction(shared, job_process(shared, running))
    greedy, modest = (api.with_key("train", models=[model]) for model in ("greedy", "modest"))
    backlog = [expect(greedy.submit("greedy", mixed(50), wait=0), 202)["id"] for _ in range(MOST_QUEUED)]
    problem(greedy.submit("greedy", mixed(50), wait=0), 429, "queue_full")

    body = {"dataset": modest.upload(mixed(50))["id"], "target": "y", "algorithm": "logistic"}
    with pytest.raises(httpx.ReadTimeout):
        modest.post("/v1/models/modest/train?wait=3600", json=body, timeout=0.2)
    [late] = eventually(lambda: [job["id"] for job in modest.fetch("/v1/jobs")["items"]])
    with pytest.raises(httpx.ReadTimeout):
        modest.get(f"/v1/jobs/{late}?wait=3600", timeout=0.2)
    eventually(lambda: [request["status"] for request in shared.events("request")].count(499) == 2)

    with ThreadPoolExecutor(8) as pool:
        waits = [pool.submit(api.fetch, f"/v1/jobs/{job}", wait=120) for job in [*backlog, late] * 2]
        expect(api.post(f"/v1/jobs/{running}/cancel"), 200)
    assert {wait.result()["status"] for wait in waits} == {"succeeded"}
    in_turn = [running, backlog[0], late, *backlog[1:]]
    assert [start["job"] for start in starts_of(shared, *in_turn)] == in_turn


def test_a_job_is_refused_or_stopped_for_memory_and_the_server_goes_on(shared, server):
    shared.api.train("wide", many_classes(400, 200), algorithm="c45", params={"max_depth": 2})
    api = server.start(job_memory_bytes=1).api
    expect(api.post("/v1/models/wide/import", content=shared.api.get("/v1/models/wide/versions/1/export").content), 201)
    rows = api.upload(many_classes(100_000, 200))["id"]
    refused = problem(api.submit("larger", rows), 422, "out_of_memory")["detail"]
    assert "Loading 100,000 rows" in refused
    assert "MELONSERVE_JOB_MEMORY_BYTES" in refused
    # Scoring goes piece by piece, and has no estimate to be refused by.
    stopped = problem(api.post("/v1/models/wide/score?wait=120", json={"dataset": rows}), 422, "out_of_memory")
    assert "was stopped at" in stopped["detail"]
    assert [start["attempt"] for start in server.events("job_started")] == [1, 1]
    assert len(api.predict("wide", [{"x0": 0, "x1": 0}])["predictions"]) == 1


def test_a_job_is_stopped_at_the_time_limit(server):
    api = server.start(job_seconds=0.5).api
    assert (
        "MELONSERVE_JOB_SECONDS"
        in problem(api.submit("slow", slow_to_fit(), **WHOLE_TREE), 422, "time_limit")["detail"]
    )
    assert is_gone(latest_job_process(server))


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_job_cut_off_by_a_restart_publishes_exactly_one_version(shared, name, ending):
    job = start_slow_job(shared, name, 9_000)
    job_process(shared, job)
    getattr(shared, ending)()
    api = restarted(shared).api
    assert api.fetch(f"/v1/jobs/{job}", wait=120)["status"] == "succeeded"
    assert [start["attempt"] for start in starts_of(shared, job)] == [1, 2]
    assert [version["version"] for version in api.fetch(f"/v1/models/{name}/versions")["items"]] == [1]


def test_an_orphan_that_wakes_up_late_publishes_nothing(shared, name):
    job = start_slow_job(shared, name, 9_000)
    orphan = job_process(shared, job)
    pause_outside_a_transaction(shared, orphan)
    try:
        shared.kill()
        api = restarted(shared).api
        assert api.fetch(f"/v1/jobs/{job}", wait=120)["version"] == 1
    finally:
        # The system may have ended it with its server.
        with suppress(ProcessLookupError):
            os.kill(orphan, signal.SIGCONT)
    assert api.train(name, mixed())["version"] == 2


def test_a_job_that_keeps_killing_its_process_fails_with_a_reason(shared, name):
    api, job = shared.api, start_slow_job(shared, name)
    for attempt in (1, 2, 3):
        os.kill(job_process(shared, job, attempt), signal.SIGKILL)
    failed = api.fetch(f"/v1/jobs/{job}", wait=120)
    assert (failed["status"], failed["error"]["code"]) == ("failed", "job_crashed")
    assert "signal 9" in failed["error"]["detail"]
    assert "memory" not in failed["error"]["detail"]
    assert api.train(name, mixed())["version"] == 1


def test_readiness_tells_of_a_job_process_that_cannot_start_and_of_a_lost_database(server, monkeypatch):
    broken = server.folder / "scipy.py"
    broken.write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(server.folder))
    api = server.start().api
    assert eventually(lambda: codes(api.fetch("/health/ready"))) == ["jobs_unavailable"]
    broken.unlink()
    eventually(lambda: api.fetch("/health/ready")["status"] == "ok")
    (server.data_dir / "melonserve.db").unlink()
    problem(api.get("/health/ready"), 503, "database_unavailable")


def test_sigterm_answers_waiting_requests_and_leaves_no_process(shared, name):
    """The last here, since it ends the server."""
    started = len(shared.events("job_started"))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(shared.api.submit, name, slow_to_fit(), **WHOLE_TREE)
        eventually(lambda: len(shared.events("job_started")) > started)
        assert shared.stop() == 0
        expect(waiting.result(), 202)
    assert is_gone(latest_job_process(shared))
