"""A model as one SELECT that adds its answers to a table's columns."""

from collections.abc import Sequence

from ml.base.messages import InputError, quote
from ml.export.limits import refusal, too_large
from ml.export.sql.dialect import Dialect, DialectName
from ml.export.sql.expressions import case, identifier
from ml.export.sql.postgresql import Postgresql
from ml.export.sql.sqlite import Sqlite
from ml.features.labels import Label
from ml.models.linear.model import LogisticModel
from ml.models.linear.sql import logistic_query
from ml.models.model import Model, answer_names
from ml.models.trees.export.sql import TreeQuery, used_features
from ml.models.trees.model import TreeModel

DIALECTS: dict[DialectName, Dialect] = {"sqlite": Sqlite(), "postgresql": Postgresql()}
MOST_CLASSES = 500


def to_sql(model: Model, dialect_name: DialectName, table: str) -> str:
    dialect, fitted, names = DIALECTS[dialect_name], model.predictor, answer_names(model.classes)
    if "\0" in table or not all(parts := table.split(".")):
        raise InputError("invalid_request", f"{quote(table)} is not a table's name. Write name or schema.name.")
    if len(model.classes) > MOST_CLASSES:
        raise too_large(f"it has {len(model.classes):,} classes, and SQL takes {MOST_CLASSES}")
    features = used_features(model, fitted) if isinstance(fitted, TreeModel) else model.schema.features
    if len(features) + len(names) > dialect.most_columns:
        raise too_large(f"its features and answers are more than {dialect.title}'s {dialect.most_columns:,} columns")
    _refuse_namesakes(dialect, [*(feature.name for feature in features), *names])
    if isinstance(fitted, TreeModel):
        query = TreeQuery(dialect, model, fitted).text()
    else:
        assert isinstance(fitted, LogisticModel)
        query = logistic_query(dialect, model, fitted)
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
