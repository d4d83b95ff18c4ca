"""`boosted` and `auto` with their defaults, beside CatBoost and the best of four peers.

The folder holds NAME.train.csv.gz, NAME.test.csv.gz and peers.json, with each table's target, task and dates and,
under `loss`, each peer's test loss. CatBoost is also run here, for its time. Ours are whole calls, from the table in
memory to the version; `auto`'s includes its evaluation.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import geometric_mean

from benchmarks.splits import Split, start_table
from ml.warmup import warm_training


def _run(split: Split, algorithm: str, method: str) -> tuple[float, float, str]:
    """Its test loss, its seconds, and the algorithm that it ended with."""
    started = time.perf_counter()
    trained = split.ours(algorithm, method)
    seconds = time.perf_counter() - started
    return split.scores(trained)["log_loss" if trained.model.classes else "rmse"], seconds, trained.algorithm


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warm_training()
    warm_training(late=True)
    start_table(
        "Table", "`boosted` / CatBoost", "`auto` / best peer", "`auto` chose", "`boosted`", "`auto`", "CatBoost"
    )
    ratios, times = [], []
    for name, entry in json.loads((folder / "peers.json").read_text()).items():
        split = Split(folder, name, entry)
        boosted_loss, boosted_seconds, _ = _run(split, "boosted", "none")
        auto_loss, auto_seconds, chosen = _run(split, "auto", "auto")
        catboost = split.peer("catboost")
        ratios.append((boosted_loss / catboost["loss"], auto_loss / min(catboost["loss"], *entry["loss"].values())))
        times.append((boosted_seconds, auto_seconds, catboost["seconds"]))
        print(
            "| {} | {:.3f} | {:.3f} | {} | {:.1f} s | {:.1f} s | {:.1f} s |".format(
                name, *ratios[-1], chosen, *times[-1]
            ),
            flush=True,
        )
    means, totals = map(geometric_mean, zip(*ratios, strict=True)), map(sum, zip(*times, strict=True))
    print(
        "| **geometric mean, and total** | {:.3f} | {:.3f} | | {:.1f} s | {:.1f} s | {:.1f} s |".format(*means, *totals)
    )


if __name__ == "__main__":
    main()
