"""A table that is split into a file to learn from and one to test on, and how we and the peers do on it."""

import io
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.fitting import scores_on
from ml.evaluation.metrics import Metrics
from ml.features.gaps import Gaps
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table
from ml.training.options import TrainingOptions
from ml.training.outcome import Trained
from ml.training.plan import plan
from ml.training.trainer import train

_UV = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable]
# Each peer's packages, and the script that runs it in an environment of its own.
_READABLE = ("interpret-core,optbinning", "readable.py")
_PEERS = {"ebm": _READABLE, "optbinning": _READABLE, "catboost": ("catboost,scikit-learn", "cat_boost.py")}


class Split:
    def __init__(self, folder: Path, name: str, entry: dict[str, Any]) -> None:
        self._files = [folder / f"{name}.{part}.csv.gz" for part in ("train", "test")]
        self._request = {"target": entry["target"], "task": entry["task"]}
        self._dates = entry.get("dates", [])
        fitting, testing = (ingest(io.BytesIO(file.read_bytes()), ReadOptions(), ReadLimits()) for file in self._files)
        self._columns, self._rows = fitting.columns, sum(part.rows for part in fitting.parts)
        self._fitting = load_table(fitting.parts, fitting.columns, [column.name for column in fitting.columns])
        self._testing = load_table(testing.parts, testing.columns, self._fitting, self._fitting.values())

    def ours(self, algorithm: str, method: str = "none") -> Trained[TrainingOptions]:
        request = {**self._request, "algorithm": algorithm, "evaluation": {"method": method}}
        planned, _ = plan(TrainingOptions.model_validate(request), self._columns, self._rows)
        with threadpool_limits(1):
            return train(self._fitting, planned)

    def scores(self, trained: Trained[TrainingOptions]) -> Metrics:
        return scores_on(trained.model, self._testing)

    def peer(self, name: str) -> dict[str, float]:
        packages, script = _PEERS[name]
        command = [*_UV, "--with", packages, Path(__file__).with_name("peers") / script, name, *self._files]
        return json.loads(subprocess.check_output([*command, *self._request.values(), *self._dates]).splitlines()[-1])

    def coverage(self, level: float) -> tuple[float, int]:
        model = self.ours("additive", "auto").model
        matrix = np.column_stack([feature.encode(self._testing[feature.name]) for feature in model.inputs.features])
        Gaps(model.inputs).settle(matrix)
        low, high = model.bounds(matrix, model.outputs(matrix), level).T
        truth = self._testing[model.target].values
        return float(np.mean((low <= truth) & (truth <= high))), len(truth)


def start_table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
