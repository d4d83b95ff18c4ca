"""The demo: the watermelon models of Zhou Zhihua's Machine Learning, and a request to try."""

import hashlib
import io
import shlex
import socket
import time
from importlib.resources import files
from typing import Any

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.base.settings import Settings
from app.datasets import service as datasets
from app.datasets.schemas import UploadOptions
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import UNFINISHED
from app.registry import service as registry
from app.training import service as training
from app.training.schemas import TrainRequest

# Each model's table, and how it is trained.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "melon": ("3.0a", {"algorithm": "logistic", "params": {"l2": 0}}),
    "melon-tree": ("3.0", {"algorithm": "id3", "params": {"pruning": "none"}}),
}


def run_demo(database: Database, settings: Settings) -> None:
    print("Training the watermelon models. The very first start also compiles the kernels.", flush=True)
    submitted = [_submit(database, settings, name) for name in MODELS if not _exists(database, name)]
    for job_id in submitted:
        while (job := jobs.get(database, job_id, ADMIN)).status in UNFINISHED:
            time.sleep(0.05)
        if job.status != "succeeded":
            print(f"The demo's model {job.model} was not trained: {job.error and job.error['detail']}", flush=True)
            return
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    while not _listening(host, settings.port):
        time.sleep(0.05)
    in_url = f"[{host}]" if ":" in host else host
    print(_invitation(settings, f"http://{in_url}:{settings.port}"), flush=True)


def _exists(database: Database, name: str) -> bool:
    try:
        registry.get_model(database, name)
    except ServiceError:
        return False
    return True


def _submit(database: Database, settings: Settings, name: str) -> str:
    table, how = MODELS[name]
    data = (files("app") / f"demo/data/watermelon_{table}.csv").read_bytes()
    upload = datasets.Upload(io.BytesIO(data), hashlib.sha256(data).hexdigest())
    dataset = datasets.create(database, upload, UploadOptions(name=f"watermelon-{table}"), settings.read_limits, ADMIN)
    request = TrainRequest(dataset=dataset.id, target="好瓜", ignore=["编号"], **how)
    return training.submit(database, jobs.Sender(ADMIN), name, request).id


def _listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), 1).close()
    except OSError:
        return False
    return True


def _invitation(settings: Settings, url: str) -> str:
    """The command reads the key, so that no log of this output holds it."""
    key = "$MELONSERVE_ADMIN_KEY" if settings.admin_key else f"$(cat {shlex.quote(str(settings.key_file.resolve()))})"
    header = f' -H "Authorization: Bearer {key}"' if settings.auth == "on" else ""
    body = """'{"rows": [{"密度": 0.697, "含糖率": 0.46}]}'"""
    return (
        f"\nThe models {' and '.join(MODELS)} are ready. Is this melon good?\n\n"
        f"curl {url}/v1/models/melon/predict{header} -H 'Content-Type: application/json' -d {body}\n\n"
        f"The console is at {url}/ui, and the API is described at {url}/docs\n"
    )
