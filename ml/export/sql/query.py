"""A model as one SELECT that adds its answers to a table's columns."""

from collections.abc import Callable, Sequence

from pydantic import Field

from ml.base.messages import InputError, quote
from ml.export.limits import refusal, too_large
from ml.export.sql.dialect import Dialect, DialectName
from ml.export.sql.expressions import case, identifier
from ml.export.sql.inputs import read_terms
from ml.export.sql.postgresql import Postgresql
from ml.export.sql.sqlite import Sqlite
from ml.export.sql.steps import Steps
from ml.features.labels import Label
from ml.models.model import Model, answer_names
from ml.models.params import QueryOptions

DIALECTS: dict[DialectName, Dialect] = {"sqlite": Sqlite(), "postgresql": Postgresql()}
MOST_CLASSES = 500


class SqlOptions(QueryOptions):
    dialect: DialectName = "sqlite"
    """`sqlite` by default."""
    table: str = Field("data", min_length=1, max_length=300)
    """The table or view to select from, as `name` or `schema.name`; `data` by default."""


def has_room(inputs: int, classes: int) -> bool:
    """In the default dialect, for so many columns."""
    return inputs + classes + 1 <= DIALECTS[SqlOptions().dialect].most_columns


def to_sql(model: Model, options: SqlOptions, terms: Sequence[int], answer: Callable[[Steps, Model], str]) -> str:
    """`answer` is given steps that end with these terms, and selects one row's packed answer."""
    dialect, table, names = DIALECTS[options.dialect], options.table, answer_names(model.classes)
    if "\0" in table or not all(parts := table.split(".")):
        raise InputError("invalid_request", f"{quote(table)} is not a table's name. Write name or schema.name.")
    if len(model.classes) > MOST_CLASSES:
        raise too_large(f"it has {len(model.classes):,} classes, and SQL takes {MOST_CLASSES}")
    inputs = sorted(set(model.terms.input_of[list(terms)].tolist()))
    if max(len(inputs), len(terms)) + len(names) > dialect.most_columns:
        raise too_large(f"its features and answers are more than {dialect.title}'s {dialect.most_columns:,} columns")
    _refuse_namesakes(dialect, [*(model.inputs.names[index] for index in inputs), *names])
    steps = Steps(dialect)
    read_terms(steps, model.terms, inputs)
    query = answer(steps, model)
    values = [dialect.unpacked(position) for position in range(len(names))]
    if model.classes:
        values[0] = case(((str(at), _label(dialect, label)) for at, label in enumerate(model.classes)), of=values[0])
    added = "".join(f",\n  {value} AS {identifier(name)}" for name, value in zip(names, values, strict=True))
    text = f"SELECT\n  t.*{added}\nFROM {'.'.join(map(identifier, parts))} AS t\n{dialect.for_each_row(query)}\n"
    if "\0" in text:
        raise refusal("A name or a category holds a NUL character, which SQL cannot. Remove it and train again.")
    return text


def _refuse_namesakes(dialect: Dialect, names: Sequence[str]) -> None:
    first: dict[bytes, int] = {}
    for position, name in enumerate(names):
        if (earlier := first.setdefault(dialect.column_key(name), position)) != position:
            raise refusal(
                f"{dialect.title} cannot tell the columns {quote(names[earlier])} and {quote(name)} apart. "
                "Rename the feature or the class, and train again."
            )


def _label(dialect: Dialect, label: Label) -> str:
    if isinstance(label, bool):
        return dialect.booleans[label]
    if isinstance(label, str):
        return dialect.text(label)
    return str(label) if isinstance(label, int) else dialect.number(label)
