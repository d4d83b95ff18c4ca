"""How often drift is reported where there is none, and missed where there is some: python -m benchmarks.alarms"""

import argparse
from typing import Any

import numpy as np

from ml.models.kinds import algorithms
from ml.models.profiles import Origin, Tally
from tests.support.learn import Learned, learn

_TRAINING_ROWS = (300, 1000, 3000)
_NEW_ROWS = (200, 2000, 10_000)
_SHIFTED_ROWS = 2000
_NUMBERS = ("normal", "skewed", "flat")


def draw(random: np.random.Generator, rows: int, with_shops: bool, is_regression: bool) -> dict[str, Any]:
    """Numbers of three shapes, a count, gaps, a small category, perhaps a large one, and a noisy target."""
    normal, skewed, flat = random.normal(size=rows), random.lognormal(0, 0.7, rows), random.random(rows)
    count, colour, shop = (
        random.poisson(1, rows),
        random.choice(4, rows, p=[0.6, 0.3, 0.08, 0.02]),
        random.zipf(1.3, rows) % 500,
    )
    score = normal - np.log(skewed) + 2 * (flat > 0.7) * (colour == 1) + np.sin(shop) + random.logistic(size=rows)
    table = {"normal": normal, "skewed": skewed, "flat": flat, "count": count}
    table |= {"gappy": np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows))}
    table |= {"colour": np.char.add("c", colour.astype(str))}
    table |= {"shop": np.char.add("s", shop.astype(str))} if with_shops else {}
    table["y"] = score if is_regression else np.where(score > 2.5, "yes", "no")
    return {name: column.tolist() for name, column in table.items()}


def drifted(learned: Learned, table: dict[str, Any]) -> list[str]:
    matrix, tally, trained = learned.matrix(table), Tally(learned.model), learned.trained
    tally.add(matrix, learned.model.outputs(matrix))
    origin = Origin(trained.metrics["training"]["rows"], None, algorithms()[trained.algorithm].readable)
    features, score = tally.shifts(origin)
    return [shift["name"] for shift in (*features, score) if shift["drifted"]]


def trial(algorithm: str, seed: int) -> tuple[bool, bool]:
    """Whether new rows from the same source raised an alarm, and whether a shift was missed."""
    random, tasks = np.random.default_rng(seed), algorithms()[algorithm].tasks
    source = seed % 2 == 0, "classification" not in tasks or ("regression" in tasks and seed % 5 == 0)
    learned = learn(draw(random, random.choice(_TRAINING_ROWS), *source), algorithm, evaluation="holdout")
    same, shifted = draw(random, random.choice(_NEW_ROWS), *source), draw(random, _SHIFTED_ROWS, *source)
    name = _NUMBERS[seed % len(_NUMBERS)]
    shifted[name] = (np.array(shifted[name]) + random.choice([-0.5, 0.5]) * np.std(shifted[name])).tolist()
    return bool(drifted(learned, same)), name not in drifted(learned, shifted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("algorithms", nargs="*", default=list(algorithms()))
    arguments = parser.parse_args()
    pairs = arguments.pairs
    print(f"| Algorithm | False alarms in {pairs} | Shifts missed in {pairs} |\n|---|---|---|")
    for algorithm in arguments.algorithms:
        false_alarms, missed = np.sum([trial(algorithm, seed) for seed in range(pairs)], axis=0)
        print(f"| `{algorithm}` | {false_alarms} | {missed} |", flush=True)
