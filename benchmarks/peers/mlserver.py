"""MLServer, in an environment of its own, with its fastest settings."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmarks.servers import Running, free_port, running

_HOME = Path(sys.prefix, "mlserver")
_QUIET = {"parallel_workers": 0, "metrics_endpoint": None, "debug": False, "gzip_enabled": False, "host": "127.0.0.1"}


@cache
def _installed() -> Path:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    wanted = [
        "mlserver==1.7.1",
        "mlserver-sklearn==1.7.1",
        "uvloop==0.21.0",
        f"scikit-learn=={version('scikit-learn')}",
    ]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, _HOME], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", _HOME, *wanted], check=True)
    return _HOME / "bin/mlserver"


@contextmanager
def mlserver(folder: Path, models: list[str], one_core: bool = True) -> Iterator[Running]:
    """Serves each `NAME.joblib` of the folder as NAME, and with adaptive batching as NAME-batched."""
    port, home = free_port(), folder / "mlserver"
    for name in models:
        for suffix, batching in (("", {}), ("-batched", {"max_batch_size": 16, "max_batch_time": 0.002})):
            (home / f"{name}{suffix}").mkdir(parents=True, exist_ok=True)
            model = {
                "implementation": "mlserver_sklearn.SKLearnModel",
                "parameters": {"uri": str(folder / f"{name}.joblib")},
            }
            (home / f"{name}{suffix}/model-settings.json").write_text(
                json.dumps({"name": name + suffix, **model, **batching})
            )
    (home / "settings.json").write_text(json.dumps({**_QUIET, "http_port": port, "grpc_port": free_port()}))
    with running([_installed(), "start", home], port, f"/v2/models/{models[-1]}/ready", one_core, quiet=True) as server:
        yield server
