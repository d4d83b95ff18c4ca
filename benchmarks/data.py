"""The tables of the benchmarks."""

import io

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from ml.base.arrays import Floats


def classification(rows: int, features: int, classes: int = 2) -> tuple[Floats, Floats]:
    """Standardised, so that every contender minimises the same objective, and rounded as scikit-learn's trees round."""
    informative = max(features // 2, 3)
    matrix, target = make_classification(
        rows, features, n_informative=informative, n_classes=classes, flip_y=0.05, random_state=0
    )
    matrix = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    return matrix.astype(np.float32).astype(np.float64), target.astype(np.float64)


def numbers(rows: int, features: int, classes: int = 2) -> pl.DataFrame:
    matrix, target = classification(rows, features, classes)
    return pl.DataFrame(matrix, [f"x{index}" for index in range(features)], orient="row").with_columns(y=target)


def mixed(rows: int, gaps: float = 0.05) -> pl.DataFrame:
    """Ten numbers and ten categories of 3 to 60 levels, half of each with gaps."""
    random, columns, score = np.random.default_rng(0), [], np.zeros(rows)
    for index, levels in enumerate((3, 4, 5, 6, 8, 12, 16, 24, 40, 60)):
        number, code = random.normal(size=rows), (levels * random.random(rows) ** 2).astype(int)
        score += number * random.normal() + random.normal(size=levels)[code]
        words = pl.Series(f"c{index}", [f"level {level}" for level in range(levels)])[code]
        for column in (pl.Series(f"x{index}", (50 + 10 * number).round(3)), words):
            columns.append(column.scatter(np.flatnonzero(random.random(rows) < gaps * (index % 2)), None))
    return pl.DataFrame(columns).with_columns(y=(score - score.mean() + 2 * random.logistic(size=rows) > 0).astype(int))


def with_gaps(table: pl.DataFrame, share: float) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return table.with_columns(
        cells.clone().scatter(np.flatnonzero(random.random(len(table)) < share), None) for cells in table.drop("y")
    )


def to_csv(frame: pl.DataFrame) -> bytes:
    return frame.write_csv().encode()


def to_arrow(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None).getvalue()


def to_parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
