"""The level of each category that its other levels are measured against."""

from collections.abc import Mapping

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Cell, Schema
from ml.models.linear.basis import Basis
from ml.models.linear.model import LinearModel


def named_references(schema: Schema, levels: Mapping[str, Cell]) -> dict[str, int]:
    """The codes of those levels that the schema has. A fold may lack the others."""
    codes = {feature.name: feature.code(levels[feature.name]) for feature in schema.features if feature.name in levels}
    return {name: int(code) for name, code in codes.items() if code >= 0}


def settled_references(basis: Basis, support: Floats, chosen: Mapping[str, int]) -> dict[str, int]:
    """For each category its chosen level, if that has rows, or else the commonest and then the first by name."""
    references = {}
    for index in np.flatnonzero(basis.schema.categorical).tolist():
        name, weights = basis.schema.names[index], basis.grid(support, index + 1)[:-1, 0]
        references[name] = chosen[name] if name in chosen and weights[chosen[name]] > 0 else int(np.argmax(weights))
    return references


def references_of(model: LinearModel) -> dict[str, int]:
    """A stored model need not name them all."""
    return settled_references(model.basis, model.support, {}) | model.references


def reference_levels(model: LinearModel) -> dict[str, str]:
    codes, features = references_of(model), model.basis.schema.features
    return {feature.name: feature.levels[codes[feature.name]] for feature in features if feature.name in codes}


def by_factor(basis: Basis, references: Mapping[str, int]) -> dict[int, int]:
    return {index + 1: references[name] for index, name in enumerate(basis.schema.names) if name in references}


def measured_coefficients(model: LinearModel) -> Floats:
    """Coefficients that give the same scores, and are 0 for each reference level."""
    basis, values = model.basis, model.coefficients.copy()
    level_of = by_factor(basis, references_of(model))
    # Products come first, since what they give up goes to their factors' own blocks, and from there to the intercept.
    for first, second in sorted(basis.blocks[["first", "second"]].tolist(), key=lambda pair: not pair[1]):
        grid = basis.grid(values, first, second)
        for factor, other, slots in ((first, second, grid), (second, first, grid.swapaxes(0, 1))):
            if factor in level_of:
                at_reference = slots[level_of[factor]].copy()
                slots -= at_reference
                basis.grid(values, other)[:, 0] += at_reference
    return values
