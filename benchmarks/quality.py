"""Accuracy and size with default settings, on the fixed folds of a folder of data sets, beside the peers' scores.

The folder holds manifest.json (each set's name, file, target, task and columns to ignore), folds/NAME.txt (a fold
number for each row) and peers.json (each peer's mean score on those folds). Scikit-learn's forest is run here.
"""

import argparse
import io
import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.fitting import scores_on
from ml.models.kind import Algorithm
from ml.models.kinds import algorithms
from ml.table.cells.columns import take_rows
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table
from ml.training.options import AUTO, TrainingOptions
from ml.training.plan import plan
from ml.training.trainer import train

PEER_FOREST = "sklearn_forest"
Scores = dict[str, float]


class DataSet:
    def __init__(self, folder: Path, entry: dict[str, Any]) -> None:
        self.entry, self.regression = entry, entry["task"] == "regression"
        self.task = "regression" if self.regression else "classification"
        read = ingest(io.BytesIO((folder / entry["file"]).read_bytes()), ReadOptions(), ReadLimits())
        self.columns = read.columns
        self.table = load_table(read.parts, read.columns, [column.name for column in read.columns])
        fold_of = np.loadtxt(folder / entry["folds"])
        self.splits = [
            (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)
        ]

    def suits(self, algorithm: Algorithm) -> bool:
        classes = 0 if self.regression else len(np.unique(self.table[self.entry["target"]].values))
        return self.task in algorithm.tasks and classes <= algorithm.most_classes

    def ours(self, algorithm: str, params: dict[str, Any]) -> Scores:
        given = {"target": self.entry["target"], "ignore": self.entry["ignore"], "task": self.task, "params": params}
        request = TrainingOptions.model_validate({**given, "algorithm": algorithm, "evaluation": {"method": "none"}})
        scores = defaultdict(list)
        for fitting, testing in self.splits:
            planned, _ = plan(request, self.columns, len(fitting))
            with threadpool_limits(1):
                trained = train(take_rows(self.table, fitting), planned)
            found = {
                **scores_on(trained.model, take_rows(self.table, testing)),
                **getattr(trained.facts, "size", {}),
                "seconds": trained.fit_seconds,
            }
            for name in {"accuracy", "log_loss", "rmse", "nodes", "seconds"} & found.keys():
                scores[name].append(found[name])
        return {name: statistics.mean(values) for name, values in scores.items()}

    def peer_forest(self) -> Scores:
        """With its defaults; categories one-hot, with missing as a category of its own."""
        parts = []
        for name, column in self.table.items():
            if name not in (self.entry["target"], *self.entry["ignore"]):
                codes = np.nan_to_num(column.values, nan=-1)[:, None]
                parts.append(codes == np.unique(codes) if column.levels else column.values[:, None])
        matrix, target = np.hstack(parts), self.table[self.entry["target"]].values
        kind = RandomForestRegressor if self.regression else RandomForestClassifier
        errors = [
            kind(random_state=0, n_jobs=-1).fit(matrix[fitting], target[fitting]).predict(matrix[testing])
            - target[testing]
            for fitting, testing in self.splits
        ]
        if self.regression:
            return {"rmse": statistics.mean(float(np.sqrt(np.mean(error**2))) for error in errors)}
        return {"accuracy": statistics.mean(float(np.mean(error == 0)) for error in errors)}


def print_table(results: dict[str, dict[str, Scores]], metric: str, form: str, mean: Any = statistics.mean) -> None:
    results = {name: row for name, row in results.items() if any(metric in scores for scores in row.values())}
    learners = [
        name
        for name in next(iter(results.values()), {})
        if all(metric in row.get(name, ()) for row in results.values())
    ]
    print(f"\n| {metric} | {' | '.join(learners)} |\n|{'---|' * (len(learners) + 1)}")
    for name, row in results.items():
        print(f"| {name} | {' | '.join(format(row[learner][metric], form) for learner in learners)} |")
    means = (mean([row[learner][metric] for row in results.values()]) for learner in learners)
    print(f"| **{mean.__name__.replace('_', ' ')}** | {' | '.join(format(value, form) for value in means)} |")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("learners", nargs="*", default=[*algorithms(), AUTO, PEER_FOREST])
    parser.add_argument("--params", type=json.loads, default={}, help="settings to try in place of the defaults")
    arguments = parser.parse_args()
    peers = json.loads((arguments.folder / "peers.json").read_text())["datasets"]
    results: dict[bool, dict[str, dict[str, Scores]]] = {False: {}, True: {}}
    for entry in json.loads((arguments.folder / "manifest.json").read_text()):
        data, row = DataSet(arguments.folder, entry), {}
        for learner in arguments.learners:
            if learner == PEER_FOREST:
                row[learner] = data.peer_forest()
            elif learner == AUTO or data.suits(algorithms()[learner]):
                row[learner] = data.ours(learner, arguments.params)
        theirs = {name: s for name, s in peers[entry["name"]].items() if isinstance(s, dict) and name != "baseline"}
        if not data.regression:
            theirs["best_of_four"] = {"accuracy": max(scores["accuracy"] for scores in theirs.values())}
        results[data.regression][entry["name"]] = row | theirs
    print_table(results[False], "accuracy", ".2%")
    print_table(results[False], "log_loss", ".4f")
    print_table(results[False], "nodes", ",.1f", statistics.geometric_mean)
    print_table(results[True], "rmse", ".3f", statistics.geometric_mean)
    print_table(results[False], "seconds", ".3f", statistics.geometric_mean)


if __name__ == "__main__":
    main()
