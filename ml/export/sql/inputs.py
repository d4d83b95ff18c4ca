"""From a table's cells to terms: doubles and levels, with NULL for all that the service counts as missing."""

from collections.abc import Sequence
from hashlib import sha256
from unicodedata import normalize

from ml.export.sql.dialect import Dialect
from ml.export.sql.expressions import case, identifier, listed
from ml.export.sql.steps import Steps
from ml.features.schema import Feature
from ml.features.terms import Terms
from ml.table.cells.levels import ALWAYS_MISSING
from ml.table.cells.numbers import parse_number
from ml.table.cells.times import MICROSECONDS_A_DAY

_LONGEST_ALIAS = 63


def column(feature: Feature, step: str = "x") -> str:
    return f"{step}.{alias(feature)}"


def alias(feature: Feature) -> str:
    """PostgreSQL cuts long names short, and the terms of one input differ only in their endings."""
    name = feature.name.encode()
    return identifier(feature.name if len(name) <= _LONGEST_ALIAS else sha256(name).hexdigest()[:_LONGEST_ALIAS])


def read_terms(steps: Steps, terms: Terms, inputs: Sequence[int]) -> None:
    """Reads these inputs of the row `t`, and ends with the step `x`, which has their terms."""
    dialect, features = steps.dialect, {index: terms.inputs.features[index] for index in inputs}
    steps.add("cells", {alias(feature): _cell(dialect, feature) for feature in features.values()})
    values: dict[str, str] = {}
    for index, feature in features.items():
        if derivation := terms.derivations.get(index):
            names = map(alias, terms.by_input[index])
            values |= zip(names, derivation.sql(dialect, f"({_value(dialect, feature)})"), strict=True)
        else:
            values[alias(feature)] = _value(dialect, feature)
    steps.add("x", values)


def _cell(dialect: Dialect, feature: Feature) -> str:
    # Qualified, since SQLite takes an unknown name in double quotes for a text.
    cell = f"t.{identifier(feature.name)}"
    if feature.type == "numeric":
        return dialect.read_number(cell)
    if feature.type == "categorical":
        return dialect.read_text(cell, set(feature.levels) <= {"false", "true"})
    markers = listed(map(dialect.text, (*ALWAYS_MISSING, *feature.missing_markers)))
    days = f"{dialect.read_microseconds(cell, feature.spelling == 'time')} / {dialect.number(MICROSECONDS_A_DAY)}"
    return case([(f"CAST({cell} AS TEXT) NOT IN {markers}", days)])


def _value(dialect: Dialect, feature: Feature) -> str:
    return _level(dialect, feature) if feature.type == "categorical" else _number(dialect, feature)


def _number(dialect: Dialect, feature: Feature) -> str:
    cell, known = column(feature, "cells"), []
    if feature.type == "numeric" and feature.missing_numbers:
        known.append(f"{cell} NOT IN {listed(map(dialect.number, feature.missing_numbers))}")
    if feature.range and feature.range.missing_outside:
        lower, upper = map(dialect.number, feature.limits)
        known.append(f"{cell} BETWEEN {lower} AND {upper}")
    return case([(" AND ".join(known), cell)]) if known else cell


def _level(dialect: Dialect, feature: Feature) -> str:
    cell, text, levels = column(feature, "cells"), dialect.text, feature.levels
    clauses = [(f"{cell} IN {listed(map(text, levels))}", cell)]
    clauses += [
        (f"{cell} = {text(other)}", text(level)) for level in levels if (other := normalize("NFD", level)) != level
    ]
    clauses += [(f"lower({cell}) = '{level}'", text(level)) for level in ("false", "true") if level in levels]
    numbers = {number for number in map(parse_number, levels) if number is not None}
    # An odd spelling, to which the service can answer only by its meaning.
    meant = {number: code for number in sorted(numbers) if (code := feature.code(f"{number:+.20e}")) >= 0}
    if meant and feature.missing_markers:
        clauses.append((f"{cell} IN {listed(map(text, feature.missing_markers))}", "NULL"))
    by_meaning = [(dialect.number(number), text(levels[int(code)])) for number, code in meant.items()]
    return case(clauses, case(by_meaning, of=dialect.meaning(cell)))
