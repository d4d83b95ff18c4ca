"""What a version shows of an additive model or a scorecard."""

import numpy as np
from typing_extensions import TypedDict

from ml.models.additive.model import AdditiveModel
from ml.models.problem import Facts, Fit, Problem

_CHARACTERS_A_NUMBER = 20


class Extent(TypedDict):
    """`tables` are of one term each, and `values` counts the numbers in those and in the `pairs`."""

    tables: int
    pairs: int
    values: int


class AdditiveFacts(Facts):
    extent: Extent | None = None
    unused: list[str] | None = None
    """The terms that add nothing, and so are in no table."""


def facts_of(model: AdditiveModel) -> AdditiveFacts:
    tables = model.sum.tables
    pairs, used = sum(len(table.axes) == 2 for table in tables), set(model.used_terms)
    return AdditiveFacts(
        extent=Extent(tables=len(tables) - pairs, pairs=pairs, values=sum(table.values.size for table in tables)),
        unused=[name for term, name in enumerate(model.schema.names) if term not in used],
    )


def fit_of(model: AdditiveModel, problem: Problem) -> Fit:
    if problem.trial:
        return Fit(model)
    variances = np.zeros(len(problem.columns))
    for table, variance in zip(model.sum.tables, model.variances(), strict=True):
        variances[list(table.terms)] += variance / len(table.terms)
    numbers = sum(table.values.size + 3 * support.rows.size for table, support in model.parts())
    return Fit(model, facts_of(model), importances=np.sqrt(variances), stored_characters=_CHARACTERS_A_NUMBER * numbers)
