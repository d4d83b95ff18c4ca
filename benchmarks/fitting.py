"""Our side of a fit: `fit_seconds`, which includes encoding and sorting, and the memory that it takes."""

import tracemalloc
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from ml.base.arrays import Floats
from ml.evaluation.metrics import Metrics
from ml.models.model import Model
from ml.table.cells.columns import Column, Table
from ml.training.codes import with_codes_like
from ml.training.gathering import gather_unseen
from ml.training.options import TrainingOptions
from ml.training.outcome import Trained
from ml.training.trainer import train


def _column(cells: pl.Series) -> Column:
    if cells.dtype != pl.String:
        return Column(cells.name, "numeric", cells.cast(pl.Float64).to_numpy(writable=True))
    levels = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy(writable=True)
    return Column(cells.name, "categorical", codes, tuple(levels))


def scores_on(model: Model, table: Table) -> Metrics:
    """For rows that training was never shown, not even as its validation set."""
    return gather_unseen(with_codes_like(table, model.inputs.features), model.target, None, model.classes, []).score(
        model
    )[0]


class Ours:
    def __init__(self, table: pl.DataFrame, algorithm: str, task: str = "classification", **params: Any) -> None:
        self._table = {cells.name: _column(cells) for cells in table}
        request = {"algorithm": algorithm, "params": params, "evaluation": {"method": "none"}}
        self._request = TrainingOptions.model_validate(
            {"target": "y", "task": task, "features": table.drop("y").columns, **request}
        )
        self.trained = self._train()

    def _train(self) -> Trained[TrainingOptions]:
        # As in the job process.
        with threadpool_limits(1):
            return train(self._table, self._request)

    def outputs(self, matrix: Floats | None = None) -> Floats:
        """For the training rows by default."""
        model = self.trained.model
        own = (self._table[name].values for name in model.inputs.names)
        return model.outputs(np.column_stack(list(own)) if matrix is None else np.ascontiguousarray(matrix))

    def peak_mebibytes(self) -> float:
        """What the training allocates, on top of the table itself."""
        tracemalloc.start()
        self._train()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 2**20

    def __call__(self) -> float:
        return self._train().fit_seconds
