"""Loading polars and the kernels that read tables, ahead of the first real table."""

import io

import numpy as np

from ml.table.cells.columns import MAX_ROWS
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.inference.sorting import Sorter
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table


def warm_reading() -> None:
    read = ingest(io.BytesIO(b"number,category\n1.5,a\n"), ReadOptions(encoding="utf-8"), ReadLimits())
    load_table(read.parts, read.columns, ["number", "category"])
    Sorter(MAX_ROWS).add(np.zeros(1), 0.0, 0.0, 0)
