"""Logistic regression in SQL, in the service's order of operations."""

from collections.abc import Iterator

from ml.base.arrays import Floats
from ml.base.moments import EXTREME
from ml.export.limits import too_large, within
from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.expressions import case, chain, identifier
from ml.export.sql.inputs import column
from ml.export.sql.links import linked
from ml.export.sql.query import SqlOptions, has_room, to_sql
from ml.export.sql.steps import Steps
from ml.features.schema import Feature
from ml.models.kind import Outline
from ml.models.linear.basis import CATEGORY, GAP, NUMBER, Terms
from ml.models.linear.model import LogisticModel
from ml.models.model import Model

MOST_COEFFICIENTS = 20_000


def fits(outline: Outline) -> bool:
    return (outline.facts.coefficient_count or 0) <= MOST_COEFFICIENTS and has_room(outline.inputs, outline.classes)


def write(model: Model, options: SqlOptions) -> str:
    return to_sql(model, options, range(len(model.terms.schema.names)), _query)


def _query(steps: Steps, model: Model) -> str:
    dialect = steps.dialect
    fitted: LogisticModel = model.predictor
    if fitted.coefficients.size > MOST_COEFFICIENTS:
        raise too_large(f"it has {fitted.coefficients.size:,} coefficients, and SQL takes {MOST_COEFFICIENTS:,}")
    terms, features = fitted.terms, model.terms.schema.features
    standardised = {
        identifier(feature.name): column(feature)
        if feature.type == "categorical"
        else dialect.standardised(column(feature), mean, inverse_scale)
        for feature, (mean, inverse_scale) in zip(
            features, terms.factors[["mean", "inverse_scale"]][1:].tolist(), strict=False
        )
    }
    steps.add("z", standardised)
    # Smaller coefficients change no answer, and their products could underflow.
    lines = (fitted.coefficients * (abs(fitted.coefficients) > 1 / EXTREME)).T
    most = MOST_CHARACTERS // len(lines)
    sums = [chain("\n      + ", list(within(most, _products(dialect, terms, line)))) for line in lines]
    return select_answer(steps, model, linked(steps, fitted.link, sums))


def _products(dialect: Dialect, terms: Terms, coefficients: Floats) -> Iterator[str]:
    for pair in terms.blocks[["first", "second"]].tolist():
        amounts, categories = [], []
        for kind, index in terms.factors[["kind", "feature"]][list(pair)].tolist():
            feature = terms.schema.features[index]
            if kind == NUMBER:
                amounts.append(f"coalesce({column(feature, 'z')}, 0)")
            elif kind == GAP:
                amounts.append(case([(f"{column(feature, 'z')} IS NULL", "1")], "0"))
            elif kind == CATEGORY:
                categories.append(feature)
        grid = terms.grid(coefficients, *pair).reshape([len(feature.levels) + 1 for feature in categories])
        yield " * ".join([*amounts, _looked_up(dialect, categories, grid)])


def _looked_up(dialect: Dialect, categories: list[Feature], grid: Floats) -> str:
    """The grid has an axis for each category, whose last slot is for a missing value."""
    if not categories:
        return dialect.number(float(grid))
    *known, missing = (_looked_up(dialect, categories[1:], part) for part in grid)
    return case(zip(map(dialect.text, categories[0].levels), known, strict=True), missing, column(categories[0], "z"))
