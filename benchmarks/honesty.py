"""Whether the score that a version reports is the one that new rows get, with every default, on made-up tables."""

import argparse
import io
import math
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.worlds import WORLDS, Columns, World
from ml.evaluation.metrics import row_losses
from ml.models.model import Model, target_reading
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import Ingested, ingest
from ml.table.storage.parts import load_table
from ml.training.gathering import gather_unseen
from ml.training.options import TrainingOptions
from ml.training.plan import plan
from ml.training.trainer import train

_TARGET_SHARE = 0.9


class Trial(NamedTuple):
    """The losses are log-loss or RMSE. `standard_error` is the version's own, and `new_error` that of the new rows."""

    algorithm: str
    tied_by: str
    reported: float
    standard_error: float
    shuffled: float | None
    on_new_rows: float
    new_error: float

    @property
    def distance(self) -> float:
        return (self.on_new_rows - self.reported) / math.hypot(self.standard_error, self.new_error)


def _uploaded(columns: Columns) -> Ingested:
    return ingest(io.BytesIO(pl.DataFrame(columns).write_csv().encode()), ReadOptions(), ReadLimits())


def _loss_on(new: Ingested, model: Model, metric: str) -> tuple[float, float]:
    """With its standard error."""
    like = [*model.inputs.features, target_reading(model)]
    table = load_table(new.parts, new.columns, [reading.name for reading in like], like)
    examples = gather_unseen(table, model.target, None, model.classes, [])
    losses = row_losses(metric, examples.target, examples.outputs(model), None)
    mean, error = float(losses.mean()), float(losses.std() / math.sqrt(len(losses)))
    return (math.sqrt(mean), error / (2 * math.sqrt(mean))) if metric == "rmse" else (mean, error)


def run(world: World, seed: int) -> Trial:
    old, new = map(_uploaded, world.tables(seed))
    request, _ = plan(TrainingOptions(target="y"), old.columns, world.rows)
    trained = train(load_table(old.parts, old.columns, [column.name for column in old.columns]), request)
    metric = "rmse" if world.regression else "log_loss"
    evaluation, shuffled = trained.metrics["evaluation"], trained.metrics["shuffled"]
    return Trial(
        trained.algorithm,
        ", ".join(filter(None, [evaluation["group_by"], evaluation["order_by"]])),
        evaluation[metric],
        evaluation["standard_error"][metric],
        shuffled and shuffled[metric],
        *_loss_on(new, trained.model, metric),
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.honesty", description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tables whose names hold one of these")
    parser.add_argument("--draws", type=int, default=5, help="how many tables of each sort")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Table | Model | Tied by | Shuffled | Reported | On new rows | Standard errors apart |")
    print("|---" * 7 + "|")
    distances = []
    for index, world in enumerate(WORLDS):
        if arguments.names and not any(name in world.name for name in arguments.names):
            continue
        for draw in range(arguments.draws):
            with threadpool_limits(1):
                trial = run(world, 1000 * (arguments.seed + draw) + index)
            distances.append(trial.distance)
            shuffled = "" if trial.shuffled is None else f"{trial.shuffled:.3f}"
            scores = f"{shuffled} | {trial.reported:.3f} ± {trial.standard_error:.3f} | {trial.on_new_rows:.3f}"
            print(
                f"| {world.name} | {trial.algorithm} | {trial.tied_by} | {scores} | {trial.distance:+.1f} |", flush=True
            )
    within = int(np.sum(np.abs(distances) <= 2))
    verdict = "met" if within >= _TARGET_SHARE * len(distances) else "**missed**"
    flattered = int(np.sum(np.array(distances) > 2))
    print(f"\n{within} of {len(distances)} are within two standard errors, and {flattered} flatter by more.")
    print(f"The target of {_TARGET_SHARE:.0%} is {verdict}.")


if __name__ == "__main__":
    main()
