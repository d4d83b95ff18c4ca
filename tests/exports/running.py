"""Running exports as their users would."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import onnx
import onnxruntime

SQLITE_TYPES = {"numeric": "REAL", "categorical": "TEXT", "datetime": "TEXT"}
POSTGRES_TYPES = {"numeric": "float8", "categorical": "text", "datetime": "timestamp"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _definition(types):
    return f"({', '.join(f'{_quoted(name)} {kind}' for name, kind in types.items())})"


def _answers(cursor, columns):
    """The names of the added columns, the predictions and the probabilities."""
    names, rows, own = [column[0] for column in cursor.description], cursor.fetchall(), len(columns)
    assert names[:own] == list(columns)
    return names[own:], [row[own] for row in rows], [row[own + 1 :] for row in rows]


def in_sqlite(query, columns, types, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {_quoted(table)} {_definition(types)}")
        rows = zip(*columns.values(), strict=True)
        database.executemany(f"INSERT INTO {_quoted(table)} VALUES ({','.join('?' * len(columns))})", rows)
        return _answers(database.execute(query), columns)


def in_postgres(connection, query, columns, types, table="data"):
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {_quoted(table)} {_definition(types)}")
        with cursor.copy(f"COPY {_quoted(table)} FROM STDIN") as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
        return _answers(cursor.execute(query), columns)


def _days_since_1970(time):
    return (time - datetime(1970, 1, 1, tzinfo=time.tzinfo and UTC)).total_seconds() / 86400


def in_onnx(file, columns, types):
    """The predictions and the probabilities."""
    onnx.checker.check_model(file, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    feeds = {}
    for name, cells in columns.items():
        if types[name] == "datetime":
            cells = [cell and _days_since_1970(datetime.fromisoformat(cell)) for cell in cells]
        text = types[name] == "categorical"
        feeds[name] = np.array([cell or "" for cell in cells], object) if text else np.array(cells, np.float64)
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))
    return outputs["predictions"].tolist(), outputs.get("probabilities")


def onnxruntime_version():
    return onnxruntime.__version__


def types_of(model, names=None):
    return {feature.name: names[feature.type] if names else feature.type for feature in model.inputs.features}
