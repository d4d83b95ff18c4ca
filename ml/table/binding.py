"""Finding a model's features among the columns that a caller sent."""

from collections.abc import Sequence

from ml.messages import Fault, InputError, quote_some
from ml.table.schema import Schema, tidy
from ml.table.strict_json import repeated_column

MAX_BATCH_ROWS = 2_000_000


def bind(schema: Schema, names: Sequence[str]) -> list[int]:
    """The position of each feature among the names."""
    positions: dict[str, int] = {}
    for position, name in enumerate(map(tidy, names)):
        if positions.setdefault(name, position) != position and name:
            raise repeated_column(name)
    if absent := [name for name in schema.names if name not in positions]:
        detail = f"The model needs {quote_some(absent)}, which the columns lack. Add them; their values may be missing."
        raise InputError(
            "missing_feature", detail, [Fault(column=name, message="The column is absent.") for name in absent]
        )
    return [positions[name] for name in schema.names]


def check_batch_size(rows: int) -> None:
    if rows > MAX_BATCH_ROWS:
        raise InputError("too_many_rows", f"A batch holds at most {MAX_BATCH_ROWS:,} rows. Send them in several.")
