"""Updating a logistic model from new rows alone."""

import numpy as np

from ml.base.arrays import Ints
from ml.models.linear.basis import CATEGORY, Terms
from ml.models.linear.learner import fit_terms
from ml.models.linear.memory import Memory
from ml.models.linear.model import LogisticModel
from ml.models.linear.params import LogisticParams
from ml.models.problem import Fit, Problem


def update(parent: LogisticModel, problem: Problem, params: LogisticParams) -> Fit:
    """The problem's schema is the parent's, with any new levels and gaps. The standardisation stays the parent's."""
    old, terms = parent.terms, Terms(problem.schema, parent.terms.means, parent.terms.scales, parent.terms.pairs)
    places, memory = _places(old, terms), Memory.from_json(parent.stored_memory)
    lines = len(memory.quadratics[0].centre) // old.count
    flat_places = (np.arange(lines)[:, None] * terms.count + places).ravel()
    support = np.zeros(terms.count)
    support[places] = memory.support
    past = Memory(support, [quadratic.widened(flat_places, lines * terms.count) for quadratic in memory.quadratics])
    references = {
        new.name: new.levels.index(feature.levels[parent.references[new.name]])
        for feature, new in zip(old.schema.features, problem.schema.features, strict=True)
        if new.name in parent.references
    }
    # The textbook's step sizes do not carry over from one batch to the next.
    exact = LogisticParams(l2=params.l2, l1=params.l1, multiclass=params.multiclass, max_iterations=2000)
    return fit_terms(problem, exact, terms, past, references)


def _places(old: Terms, new: Terms) -> Ints:
    """Where each of the old terms is among the new ones."""
    factor_of = {factor: index for index, factor in enumerate(new.factors[["kind", "feature"]].tolist())}

    def moved(factor: int) -> tuple[int, list[int]]:
        kind, feature = old.factors[["kind", "feature"]][factor].tolist()
        if kind != CATEGORY:
            return factor_of[kind, feature], [0]
        wider = new.schema.features[feature]
        slots = [int(wider.codes[level]) for level in old.schema.features[feature].levels]
        return factor_of[kind, feature], [*slots, len(wider.levels)]

    places, numbers = np.empty(old.count, np.int64), np.arange(new.count)
    for first, second in old.blocks[["first", "second"]].tolist():
        (new_first, rows), (new_second, columns) = moved(first), moved(second)
        old.grid(places, first, second)[:] = new.grid(numbers, new_first, new_second)[np.ix_(rows, columns)]
    return places
