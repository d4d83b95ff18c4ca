"""Loading polars ahead of the first real table."""

from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table


def warm_reading() -> None:
    read = ingest(b"number,category\n1.5,a\n", ReadOptions(encoding="utf-8"), ReadLimits())
    load_table(read.parts, read.columns, ["number", "category"])
