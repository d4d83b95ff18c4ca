"""A linear model in SQL, in the service's order of operations."""

from collections.abc import Iterator

from ml.base.arrays import Floats
from ml.base.moments import EXTREME
from ml.export.limits import too_large, within
from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain
from ml.export.sql.inputs import alias, column
from ml.export.sql.links import linked
from ml.export.sql.query import SqlOptions, has_room, to_sql
from ml.export.sql.steps import Steps
from ml.features.schema import Feature
from ml.models.kind import Outline
from ml.models.linear.basis import CATEGORY, GAP, NUMBER, Basis
from ml.models.linear.model import LinearModel
from ml.models.model import Model

MOST_COEFFICIENTS = 20_000


def fits(outline: Outline) -> bool:
    return (outline.facts.coefficient_count or 0) <= MOST_COEFFICIENTS and has_room(outline.inputs, outline.classes)


def write(model: Model, options: SqlOptions) -> str:
    return to_sql(model, options, range(len(model.terms.schema.names)), _query)


def _query(steps: Steps, model: Model) -> str:
    fitted: LinearModel = model.predictor
    if fitted.coefficients.size > MOST_COEFFICIENTS:
        raise too_large(f"it has {fitted.coefficients.size:,} coefficients, and SQL takes {MOST_COEFFICIENTS:,}")
    steps.add("z", _standardised(steps.dialect, fitted.basis))
    return select_answer(steps, model, linked(steps, fitted.link, _scores(steps.dialect, fitted)))


def _standardised(dialect: Dialect, basis: Basis) -> dict[str, str]:
    """Each feature's column, by its name. A category stays as it is."""
    columns = {}
    for feature, mean, scale in zip(basis.schema.features, basis.means.tolist(), basis.scales.tolist(), strict=True):
        value = column(feature)
        if feature.type != "categorical":
            value = dialect.standardised(value, mean, 1.0 / scale)
        columns[alias(feature)] = value
    return columns


def _scores(dialect: Dialect, fitted: LinearModel) -> list[str]:
    # Smaller coefficients change no answer, and their products could underflow.
    matters = abs(fitted.coefficients) > 1 / EXTREME
    lines = (fitted.coefficients * matters).T
    characters_each = MOST_CHARACTERS // len(lines)
    scores = []
    for line in lines:
        products = within(characters_each, _products(dialect, fitted.basis, line))
        scores.append(chain("\n      + ", list(products)))
    return scores


def _products(dialect: Dialect, basis: Basis, coefficients: Floats) -> Iterator[str]:
    for pair in basis.blocks[["first", "second"]].tolist():
        amounts, categories = [], []
        for kind, index in basis.factors[["kind", "feature"]][list(pair)].tolist():
            feature = basis.schema.features[index]
            if kind == NUMBER:
                amounts.append(f"coalesce({column(feature, 'z')}, 0)")
            elif kind == GAP:
                amounts.append(case([(f"{column(feature, 'z')} IS NULL", "1")], "0"))
            elif kind == CATEGORY:
                categories.append(feature)
        slot_counts = [len(feature.levels) + 1 for feature in categories]
        grid = basis.grid(coefficients, *pair).reshape(slot_counts)
        yield " * ".join([*amounts, _looked_up(dialect, categories, grid)])


def _looked_up(dialect: Dialect, categories: list[Feature], grid: Floats) -> str:
    """The grid has an axis for each category, whose last slot is for a missing value."""
    if not categories:
        return dialect.number(float(grid))
    *known, missing = (_looked_up(dialect, categories[1:], part) for part in grid)
    category = categories[0]
    levels = map(dialect.text, category.levels)
    return case(zip(levels, known, strict=True), missing, column(category, "z"))
