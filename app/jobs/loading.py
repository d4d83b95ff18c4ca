"""Reading a table or a model into a job's process, if there is the memory for it."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select

from app.datasets import service as datasets
from app.datasets import storage
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.db.tables import VersionRow
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.base.messages import counted
from ml.base.threads import thread_count
from ml.models.model import Model
from ml.table.cells.columns import LEVELLED, Reading, Table

# The bytes of a cell while its column is read as text, and of a level as a Python string with its place in a dict.
_TEXT_CELL, _LEVEL = 80, 200
# The bytes of one of the JSON's values: in the parser, in a list, and then in the model's arrays.
_PARSED_VALUE = 32


def load_table(database: Database, dataset: Dataset, names: Sequence[str], like: Iterable[Reading] = ()) -> Table:
    wanted = set(names)
    columns = [column for column in dataset.columns if column.name in wanted]
    stored = storage.stored_bytes(database, dataset, [column.position for column in columns])
    text = [column for column in columns if column.type != "numeric"]
    # Each thread also holds the column that it is joining.
    cells = dataset.rows * (len(columns) + 2 * min(thread_count(), len(columns))) * NUMBER
    reading = dataset.rows * min(thread_count(), len(text)) * _TEXT_CELL
    levels = sum(column.distinct for column in text if column.type in LEVELLED) * _LEVEL
    step = f"Loading {counted(dataset.rows, 'row')} of {counted(len(columns), 'column')}"
    require_memory(stored + cells + reading + levels, step, FEWER_CELLS)
    return datasets.load(database, dataset, names, like)


def load_model(database: Database, name: str, number: int) -> Model:
    """Of a version that the caller has found."""
    with database.read() as session:
        text = session.scalars(select(VersionRow.model_json).filter_by(model=name, number=number)).one()
    require_memory(len(text) + text.count(",") * _PARSED_VALUE, f"Loading version {number}", "Use a smaller model")
    return Model.load(text)
