"""Two replicas and two workers, which share nothing but PostgreSQL."""

import gzip
import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import psycopg
import pytest

from tests.operation.test_jobs import WHOLE_TREE, is_gone
from tests.operation.test_stored import RECORDED, STORED
from tests.support.data import ROW, mixed, numbered, slow_to_fit
from tests.support.postgres import GUARDED_USER, Cluster
from tests.support.server import Server, codes, eventually, expect, problem, run_command

OUTAGE_SECONDS = 10
PASSWORD = "sesame /?#:+'\\100%é@&sesame"


class Site:
    def __init__(self, stack, folders):
        self.cluster = stack.enter_context(Cluster())
        self.plain_url = self.cluster.new_database()
        self.cluster.guard(PASSWORD)
        # As awkward as a URL gets: nothing listens at the first host, and the tables are in a schema of their own.
        self.query("CREATE SCHEMA own")
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{closed.getsockname()[1]},{self.plain_url.partition('@')[2]}"
        self.url = f"postgresql://{GUARDED_USER}:{PASSWORD}@{hosts}?options=-c%20search_path%3Down"
        self.replicas, self.workers = (
            [stack.enter_context(Server(folders.mktemp(kind))) for _ in range(2)] for kind in ("replica", "worker")
        )
        # At once, on an empty database, and with no key given.
        for replica in self.replicas:
            replica.launch(database_url=self.url, admin_key=None, outage_seconds=OUTAGE_SECONDS)
        for replica in self.replicas:
            eventually(replica.is_ready)
        [key_file] = [path for replica in self.replicas for path in replica.data_dir.glob("admin.key")]
        self.one, self.two = self.apis = [replica.api for replica in self.replicas]
        for api in self.apis:
            api.headers["Authorization"] = f"Bearer {key_file.read_text().strip()}"

    def query(self, statement):
        with psycopg.connect(self.plain_url, options="-c search_path=own") as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start_workers(self):
        idle = [worker for worker in self.workers if worker.process is None or worker.process.poll() is not None]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda worker: worker.start_worker(database_url=self.url), idle))

    def starts(self, job):
        """Each run of a job or of its shares: the worker, and the pid of its job process."""
        return [
            (w, start["job_pid"])
            for w in self.workers
            for start in w.events("job_started")
            if start["job"].startswith(job)
        ]

    def slow_job(self, model, rows=15_000):
        job = expect(self.one.submit(model, slow_to_fit(rows), wait=0, **WHOLE_TREE), 202)["id"]
        return job, *eventually(lambda: self.starts(job))[0]

    def assert_one_version(self, job):
        ended = self.two.fetch(f"/v1/jobs/{job}", wait=100)
        assert (ended["status"], ended["version"]) == ("succeeded", 1)
        assert self.one.fetch(f"/v1/models/{ended['model']}")["latest_version"] == 1

    @contextmanager
    def under_load(self):
        expected, done = self.one.predict("served", [ROW])["probabilities"], threading.Event()

        def load(api):
            while not done.wait(0.05):
                assert api.predict("served", [ROW])["probabilities"] == expected

        with ThreadPoolExecutor() as pool:
            loads = [pool.submit(load, api) for api in self.apis]
            try:
                yield
            finally:
                done.set()
        assert [future.result() for future in loads] == [None, None]


def has_given_up(worker, pid, job):
    ended = [event["outcome"] for event in worker.events("job_ended") if event["job"] == job]
    return is_gone(pid) or ended == ["superseded"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        site = Site(stack, tmp_path_factory)
        job = expect(site.one.submit("served", mixed(), wait=0), 202)
        site.before_any_worker = [job, site.two.fetch(f"/v1/jobs/{job['id']}"), site.two.fetch("/health/ready")]
        site.start_workers()
        site.assert_one_version(job["id"])
        yield site


def test_a_job_with_no_worker_says_so(site):
    assert [codes(answer) for answer in site.before_any_worker] == [["no_worker"]] * 3
    assert (
        codes(site.one.fetch(f"/v1/jobs/{site.before_any_worker[0]['id']}"))
        == codes(site.one.fetch("/health/ready"))
        == []
    )


def test_a_move_a_deletion_and_a_revocation_reach_the_other_replica(site, name):
    for _ in range(2):
        site.one.train(name, mixed())
    client, path = site.two.with_key("predict"), f"/v1/models/{name}/predict"
    assert client.predict(name, [ROW])["version"] == 1
    expect(site.one.move(name, 2), 200)
    eventually(lambda: client.predict(name, [ROW])["version"] == 2)
    expect(site.one.delete(f"/v1/models/{name}?force=true"), 204)
    eventually(lambda: client.post(path, json={"rows": [ROW]}).status_code == 404)
    expect(site.one.delete(f"/v1/keys/{client.key['id']}"), 204)
    eventually(lambda: client.post(path, json={"rows": [ROW]}).status_code == 401)


def test_bulk_scoring_is_spread_over_the_workers_and_comes_back_in_order(site, name):
    matrix = np.random.default_rng(0).normal(size=(60_000, 20))
    site.one.train(name, numbered(matrix[:300], matrix[:300, 0] > 0))
    matrix[[5, -5], 0] = np.nan
    dataset = site.one.upload(numbered(matrix, np.arange(len(matrix))))["id"]
    job = expect(site.one.post(f"/v1/models/{name}/score?wait=100", json={"dataset": dataset, "keep": ["y"]}), 201)
    assert {worker for worker, _ in site.starts(job["id"])} == set(site.workers)
    assert [warning["rows"] for warning in job["warnings"]] == [[5, 59_995]]
    lines = [line.split(",") for line in site.two.get(job["result"]["url"]).text.splitlines()[1:]]
    assert [int(line[0]) for line in lines] == list(range(60_000))
    last = site.two.post(
        f"/v1/models/{name}/predict", json=site.two.fetch(f"/v1/datasets/{dataset}/rows", offset=59_990)
    )
    assert [list(map(float, line[2:])) for line in lines[-10:]] == last.json()["probabilities"]

    strict = site.one.post(f"/v1/models/{name}/score?wait=100", json={"dataset": dataset, "strict": True})
    problem(strict, 422, "unexpected_missing")
    assert site.query("SELECT DISTINCT job FROM result_parts") == [(job["id"],)]
    assert site.query("SELECT id FROM jobs WHERE parent IS NOT NULL") == []


def test_a_cancellation_crosses_hosts_and_keys_take_turns(site, name):
    (job, worker, pid), (other_job, _, _) = (site.slow_job(name, 150_000) for _ in range(2))
    dataset, modest = site.one.upload(mixed(50))["id"], site.two.with_key("train")
    backlog = [expect(site.one.submit(f"{name}-a", dataset, wait=0), 202)["id"] for _ in range(3)]
    late = expect(modest.submit(f"{name}-b", dataset, wait=0), 202)["id"]
    assert expect(site.two.post(f"/v1/jobs/{job}/cancel"), 200)["status"] == "cancelled"
    eventually(lambda: has_given_up(worker, pid, job))
    assert site.one.fetch(f"/v1/jobs/{backlog[-1]}", wait=100)["status"] == "succeeded"
    assert [start["job"] for start in worker.events("job_started")][-4:] == [backlog[0], late, *backlog[1:]]
    expect(site.two.post(f"/v1/jobs/{other_job}/cancel"), 200)
    problem(site.one.get(f"/v1/models/{name}"), 404)


def test_the_jobs_of_a_killed_and_of_a_paused_worker_each_yield_one_version(site):
    with site.under_load():
        first, paused, paused_child = site.slow_job("paused")
        for pid in (paused_child, paused.process.pid):
            os.kill(pid, signal.SIGSTOP)
        try:
            second, killed, killed_child = site.slow_job("killed")
            killed.kill()
            os.kill(killed_child, signal.SIGKILL)
            site.start_workers()
            site.assert_one_version(first)
        finally:
            for pid in (paused_child, paused.process.pid):
                os.kill(pid, signal.SIGCONT)
        eventually(lambda: has_given_up(paused, paused_child, first))
        for job in (first, second):
            site.assert_one_version(job)
            assert len(site.starts(job)) == 2

        # The one that came back works again, and one that is stopped hands its job over.
        killed.stop()
        third, worker, _ = site.slow_job("handed-over")
        assert (worker, worker.stop()) == (paused, 0)
        site.start_workers()
        site.assert_one_version(third)


def test_prediction_goes_on_while_the_database_restarts(site, name):
    with site.under_load():
        job, _, _ = site.slow_job(name)
        site.cluster.stop()
        for api in site.apis:
            refused = api.move("served", 1, alias="staging")
            problem(refused, 503, "database_unavailable")
            assert refused.headers["Retry-After"]
            assert codes(api.fetch("/health/ready")) == ["database_unavailable"]
        time.sleep(1)
        site.cluster.start()
        for api in site.apis:
            eventually(lambda: api.move("served", 1, alias="staging").is_success)  # noqa: B023
        site.assert_one_version(job)


def test_after_a_long_outage_a_replica_distrusts_what_it_holds_and_a_busy_worker_goes_on(site, name):
    job, busy, pid = site.slow_job(name)
    eventually(lambda: site.one.fetch(f"/v1/jobs/{job}")["progress"])
    failures = len(busy.events("heartbeat_failure"))
    os.kill(pid, signal.SIGSTOP)
    try:
        site.cluster.stop()
        eventually(lambda: site.one.get("/health/ready").status_code == 503)
        refused = site.one.post("/v1/models/served/predict", json={"rows": [ROW]})
        assert "out of date" in problem(refused, 503)["detail"]
        eventually(lambda: len(busy.events("heartbeat_failure")) > failures)
        site.cluster.start()
        beating = "SELECT id FROM procrastinate_workers WHERE last_heartbeat > pg_postmaster_start_time()"
        listening = "SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
        eventually(lambda: len(site.query(beating)) == len(site.query(listening)) == 2)
    finally:
        os.kill(pid, signal.SIGCONT)
    eventually(lambda: all(api.get("/v1/models").is_success for api in site.apis))
    site.assert_one_version(job)
    assert len(site.starts(job)) == 1
    assert site.one.train(name, mixed())["version"] == 2
    assert site.one.predict("served", [ROW])["version"] == 1


def test_no_log_or_message_holds_the_password(site, tmp_path):
    right, wrong = (
        run_command("migrate", database_url=url, data_dir=tmp_path) for url in (site.url, site.url.replace("100", "99"))
    )
    assert "up to date" in right.stdout
    assert "cannot be used" in wrong.stderr
    logs = [server.log.read_text() for server in site.replicas + site.workers]
    assert not [text for text in (*logs, right.stdout, right.stderr, wrong.stderr) if "sesame" in text]
    assert site.query("SELECT DISTINCT schemaname FROM pg_stat_user_tables") == [("own",)]


def test_a_sqlite_installation_moves_whole(site, server):
    folder, url = STORED / "schema-0001", site.cluster.new_database()
    file = server.data_dir / "melonserve.db"
    server.data_dir.mkdir()
    file.write_bytes(gzip.decompress((folder / "melonserve.db.gz").read_bytes()))
    api = server.start().api
    key = api.with_key("admin").key["key"]
    expect(api.move("cart", 2), 200)
    expect(api.patch("/v1/models/id3", json={"logging": {}}), 200)
    expect(api.post("/v1/models/id3/feedback", json={"id": api.predict("id3", [ROW])["id"], "labels": ["yes"]}), 200)
    answers = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
    paths = [*answers["json"], "/v1/keys", "/v1/models/cart/aliases/production/history", "/v1/models/id3/predictions"]
    before = {path: api.get(path).json() for path in paths}
    exact = {name: api.predict(name, RECORDED["rows"], version=1) for name in RECORDED["answers"] if name != "id3"}

    def move():
        return run_command("move-from", file, database_url=url, data_dir=server.folder / "new")

    assert "in use by a server" in move().stderr
    server.stop()
    assert move().returncode == 0
    assert "in use already" in move().stderr
    server.data_dir = server.folder / "new"
    api = server.start(database_url=url).api
    api.headers["Authorization"] = f"Bearer {key}"
    assert {path: api.get(path).json() for path in paths} == before
    assert {path: api.get(path).text for path in answers["files"]} == answers["files"]
    for name, answer in exact.items():
        assert {**api.predict(name, RECORDED["rows"], version=1), "id": answer["id"]} == answer
    assert expect(api.post("/v1/models/cart/aliases/production/rollback"), 200)["version"] == 1
    expect(api.submit("cart", mixed(50), wait=0), 202)
