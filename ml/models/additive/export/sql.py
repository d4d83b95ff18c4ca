"""An additive model or a scorecard in SQL."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from ml.base.arrays import Floats
from ml.export.limits import too_large, within
from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain, listed
from ml.export.sql.inputs import column
from ml.export.sql.links import linked
from ml.export.sql.query import SqlOptions, has_room, to_sql
from ml.export.sql.steps import Steps
from ml.features.schema import Feature
from ml.features.stretches import by_stretch_in_sql
from ml.models.additive.model import AdditiveModel
from ml.models.additive.wording import levels_by_slot
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.tables import Axis

MOST_VALUES = 50_000
# Smaller values change no answer, and their products could underflow.
_NEGLIGIBLE = 1e-200


def fits(outline: Outline) -> bool:
    extent = outline.facts.extent
    axes = extent["tables"] + 2 * extent["pairs"]
    return bool(extent["values"] <= MOST_VALUES and has_room(axes, outline.classes))


def write(model: Model, options: SqlOptions) -> str:
    fitted: AdditiveModel = model.predictor
    return to_sql(model, options, fitted.used_terms, _query)


def _query(steps: Steps, model: Model) -> str:
    return select_answer(steps, model, linked(steps, model.predictor.link, additive_scores(steps, model.predictor)))


def additive_scores(steps: Steps, fitted: AdditiveModel, others: Mapping[str, str] | None = None) -> list[str]:
    """An expression for each score. `others` are further columns to make of the terms, while those are at hand."""
    dialect, tables = steps.dialect, fitted.sum.tables
    if (values := sum(table.values.size for table in tables)) > MOST_VALUES:
        raise too_large(f"its tables hold {values:,} values, and SQL takes {MOST_VALUES:,}")
    axes = [axis for table in tables for axis in table.axes]
    places = (_place(dialect, axis, fitted.schema.features[axis.term]) for axis in axes)
    columns = {f"a{index}": place for index, place in enumerate(places)}
    steps.add("places", columns | dict(others or {}))
    names = iter(columns)
    placed = [[(axis, next(names)) for axis in table.axes] for table in tables]

    def parts(line: int) -> Iterator[str]:
        yield dialect.number(0.0)
        for table, own in zip(tables, placed, strict=True):
            yield _value(dialect, own, table.values[..., line])

    scores, characters_each = [], MOST_CHARACTERS // len(fitted.sum.base)
    for line, base in enumerate(fitted.sum.base.tolist()):
        total = chain("\n      + ", list(within(characters_each, parts(line))))
        scores.append(f"{dialect.number(base)} + {dialect.number(fitted.sum.unit)} * {total}")
    return scores


def _place(dialect: Dialect, axis: Axis, feature: Feature) -> str:
    """The slot, counted from 1, plus its share of the next. The 1 keeps a tiny share from underflowing."""
    value, number, gap = column(feature), dialect.number, str(axis.size)
    if axis.kind == "groups":
        groups = (listed(map(dialect.text, levels)) for levels in levels_by_slot(axis, feature))
        return case(((f"{value} IN {group}", str(slot)) for slot, group in enumerate(groups, 1)), gap)
    points = axis.points.tolist()
    slots = [str(slot) for slot in range(1, axis.size)]
    if axis.kind == "curve":
        widths = (number(high - low) for low, high in pairwise(points))
        between = [
            f"({value} - {number(low)} + {width}) / {width} + {slot}"
            for slot, (low, width) in enumerate(zip(points, widths, strict=False))
        ]
        slots = [slots[0], *between, slots[-1]]
    return case([(f"{value} IS NULL", gap)], by_stretch_in_sql(list(map(number, points)), slots, value))


def _value(dialect: Dialect, placed: list[tuple[Axis, str]], values: Floats) -> str:
    """Looked up along the first of these axes, and within each of its slots along the others."""
    if not placed:
        return dialect.number(float(values) if abs(values) > _NEGLIGIBLE else 0.0)
    (axis, place), *others = placed
    return _along(axis, place, lambda part: _value(dialect, others, part), values)


def _along(axis: Axis, place: str, written: Callable[[Floats], str], values: Floats) -> str:
    slots = list(map(written, values))
    for slot in range(axis.size - 2 if axis.kind == "curve" else 0):
        slots[slot] += f" + ({place} - {slot + 1}) * ({written(values[slot + 1] - values[slot])})"
    return by_stretch_in_sql([str(slot) for slot in range(2, axis.size + 1)], slots, place)
