"""Additive models beside InterpretML's EBM, scorecards beside optbinning, and how many test rows intervals hold.

The folder holds NAME.train.csv.gz, NAME.test.csv.gz and peers.json, with each table's target and task and, under
`loss`, EBM's test loss. That takes minutes a table, so EBM is run only on those that --race names.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ml.features.gaps import Gaps
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table
from ml.training.options import TrainingOptions
from ml.training.outcome import Trained
from ml.training.plan import plan
from ml.training.trainer import train

_PEER = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable]
_PEER += ["--with", "interpret-core,optbinning", str(Path(__file__).with_name("peers") / "readable.py")]


class Split:
    def __init__(self, folder: Path, name: str, entry: dict[str, Any]) -> None:
        self._files = [folder / f"{name}.{part}.csv.gz" for part in ("train", "test")]
        self._request = {"target": entry["target"], "task": entry["task"]}
        fitting, testing = (ingest(file.read_bytes(), ReadOptions(), ReadLimits()) for file in self._files)
        self._columns, self._rows = fitting.columns, sum(part.rows for part in fitting.parts)
        self._fitting = load_table(fitting.parts, fitting.columns, [column.name for column in fitting.columns])
        self._testing = load_table(testing.parts, testing.columns, self._fitting, self._fitting.values())

    def ours(self, algorithm: str, method: str = "none") -> Trained[TrainingOptions]:
        """The test rows are its validation rows, which these algorithms never learn from."""
        request = {**self._request, "algorithm": algorithm, "evaluation": {"method": method}}
        planned, _ = plan(TrainingOptions.model_validate(request), self._columns, self._rows)
        with threadpool_limits(1):
            return train(self._fitting, planned, validation=self._testing)

    def peer(self, name: str) -> dict[str, float]:
        return json.loads(
            subprocess.check_output([*_PEER, name, *self._files, *self._request.values()]).splitlines()[-1]
        )

    def coverage(self, level: float) -> tuple[float, int]:
        model = self.ours("additive", "auto").model
        matrix = np.column_stack([feature.encode(self._testing[feature.name]) for feature in model.inputs.features])
        Gaps(model.inputs).settle(matrix)
        low, high = model.bounds(matrix, model.outputs(matrix), level).T
        truth = self._testing[model.target].values
        return float(np.mean((low <= truth) & (truth <= high))), len(truth)


def _start_table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")


def losses(splits: dict[str, Split], entries: dict[str, Any]) -> dict[str, int]:
    """Gives each table's number of classes."""
    _start_table("Table", "`additive`", "EBM", "Ratio", "Pairs", "Fit")
    ratios, classes = [], {}
    for name, split in splits.items():
        trained, theirs = split.ours("additive"), entries[name]["loss"]["ebm"]
        classes[name] = len(trained.model.classes)
        ours = trained.metrics["validation"]["log_loss" if classes[name] else "rmse"]
        ratios.append(ours / theirs)
        pairs, seconds = trained.facts.extent["pairs"], trained.fit_seconds
        print(f"| {name} | {ours:.5g} | {theirs:.5g} | {ratios[-1]:.3f} | {pairs} | {seconds:.2f} s |", flush=True)
    print(f"| **geometric mean** | | | {geometric_mean(ratios):.3f} | | |")
    return classes


def race(splits: dict[str, Split]) -> None:
    _start_table("Table", "`additive`", "EBM", "Ratio", "EBM's loss")
    for name, split in splits.items():
        ours, theirs = median(split.ours("additive").fit_seconds for _ in range(3)), split.peer("ebm")
        seconds = theirs["seconds"]
        print(f"| {name} | {ours:.2f} s | {seconds:.1f} s | {seconds / ours:.0f}x | {theirs['loss']:.5g} |", flush=True)


def scorecards(splits: dict[str, Split]) -> None:
    _start_table("AUC", "`scorecard`", "optbinning")
    scores = []
    for name, split in splits.items():
        scores.append((split.ours("scorecard").metrics["validation"]["auc"], split.peer("optbinning")["auc"]))
        print("| {} | {:.4f} | {:.4f} |".format(name, *scores[-1]), flush=True)
    print("| **mean** | {:.4f} | {:.4f} |".format(*map(mean, zip(*scores, strict=True))))


def intervals(splits: dict[str, Split]) -> None:
    _start_table("Table", "In the 90% interval", "Test rows")
    for name, split in splits.items():
        print("| {} | {:.1%} | {:,} |".format(name, *split.coverage(0.9)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.readable", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--race", nargs="*", default=[], metavar="TABLE")
    arguments = parser.parse_args()
    entries = json.loads((arguments.folder / "peers.json").read_text())
    splits = {name: Split(arguments.folder, name, entry) for name, entry in entries.items()}
    classes = losses(splits, entries)
    intervals({name: split for name, split in splits.items() if not classes[name]})
    scorecards({name: split for name, split in splits.items() if classes[name] == 2})
    race({name: splits[name] for name in arguments.race})


if __name__ == "__main__":
    main()
