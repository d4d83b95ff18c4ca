"""Trees, against the peers' `fit` on a ready matrix."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.report import US, figures_of, race, show_cost, show_row, timed

_WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def tree(rounds: int) -> None:
    table = data.numbers(200_000, 20)
    matrix, target = table.drop("y").to_numpy(), table["y"].to_numpy()
    for depth, label in ((10, "depth 10"), (None, "whole")):
        ours = Ours(table, "cart", criterion="gini", pruning="none", max_depth=depth)
        peer = DecisionTreeClassifier(max_depth=depth, random_state=0)
        race(
            f"CART, 200,000 × 20, {label}",
            {US: ours, "scikit-learn": timed(partial(peer.fit, matrix, target))},
            rounds,
            15,
        )
        assert np.mean(ours.outputs().argmax(axis=1) == peer.predict(matrix)) > 0.999


def tree_shapes(rounds: int) -> None:
    for rows, features, classes in ((17, 5, 2), (10_000, 5, 2), (10_000, 2000, 2), (50_000, 20, 100), (50_000, 20, 0)):
        table = data.numbers(rows, features, classes or 2)
        table = table if classes else table.with_columns(y=pl.col("y") + pl.col("x0") * pl.col("x1"))
        matrix, target = table.drop("y").to_numpy(), table["y"].to_numpy()
        ours = Ours(table, "cart", "classification" if classes else "regression", pruning="none", max_depth=10)
        peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_depth=10, random_state=0)
        label = f"CART of depth 10, {rows:,} × {features:,}, " + (f"{classes} classes" if classes else "regression")
        race(
            label,
            {US: ours, "scikit-learn": timed(partial(peer.fit, matrix, target))},
            rounds if features < 100 else 1,
            2,
        )
        answers = ours.outputs().argmax(axis=1) if classes else ours.outputs()[:, 0]
        assert np.mean(np.isclose(answers, peer.predict(matrix))) > 0.95, label


def forest(rounds: int) -> None:
    table = data.numbers(60_000, 20)
    matrix, target = table.drop("y").to_numpy(), table["y"].to_numpy()
    fitting, testing = slice(0, 50_000), slice(50_000, None)
    ours = Ours(table[fitting], "forest", min_leaf_weight=0, max_features=4)
    peer = RandomForestClassifier(random_state=0, n_jobs=-1)
    contenders = {US: ours, "scikit-learn": timed(partial(peer.fit, matrix[fitting], target[fitting]))}
    race("Forest of 100 whole trees, 50,000 × 20", contenders, rounds, 3)
    accuracy = np.mean(ours.outputs(matrix[testing]).argmax(axis=1) == target[testing])
    assert accuracy > peer.score(matrix[testing], target[testing]) - 0.005


def c45(rounds: int) -> None:
    """On the file in ADULT_CSV, whose last column is the target, or else on a made-up table."""
    if not (_WEKA.exists() and shutil.which("java")):
        return show_row("C4.5", "skipped: needs a JDK, and Debian's weka or WEKA_JAR")
    source = os.environ.get("ADULT_CSV")
    table = pl.read_csv(source, null_values="?") if source else data.mixed(50_000)
    table = table.rename({table.columns[-1]: "y"}).with_columns(y=pl.format("class {}", "y"))
    ours, accuracies = Ours(table, "c45"), []
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(file := Path(folder, "table.csv"), null_value="?")
        command = ["java", "-cp", _WEKA, Path(__file__).with_name("peers") / "J48Timer.java", file]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as java:

            def j48() -> float:
                print(file=java.stdin, flush=True)
                seconds, accuracy = map(float, java.stdout.readline().split())
                accuracies.append(accuracy)
                return seconds

            # Until Java has compiled it.
            for _ in range(3):
                j48()
            race(
                f"C4.5 on {Path(source).name if source else '50,000 mixed rows'}",
                {US: ours, "Weka's J48": j48},
                rounds,
                5,
            )
    assert abs(ours.trained.metrics["training"]["accuracy"] - accuracies[0]) < 0.02
    return None


def gaps(rounds: int) -> None:
    """What fragments of rows cost, beside the complete table."""
    table = data.numbers(200_000, 20)
    holed = data.with_gaps(table, 0.3)
    for algorithm, pruning in (("c45", "pessimistic"), ("id3", "none")):
        pair = {"holed": Ours(holed, algorithm, pruning=pruning), "whole": Ours(table, algorithm, pruning=pruning)}
        memory = {name: [ours.peak_mebibytes()] for name, ours in pair.items()}
        for figures, unit, most in ((figures_of(pair, rounds), "s", 10), (memory, "MiB", 3)):
            work = f"`{algorithm}`, pruning `{pruning}`, 200,000 × 20, 30% missing"
            show_cost(work, figures["holed"], "the complete table", figures["whole"], most, unit)
