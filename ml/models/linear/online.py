"""What an update, which sees only the new rows, takes over from its parent."""

import numpy as np

from ml.base.arrays import Ints
from ml.base.messages import InputError
from ml.features.schema import Schema
from ml.models.linear.basis import CATEGORY, Basis
from ml.models.linear.estimation import Outset
from ml.models.linear.memory import Memory
from ml.models.linear.model import LinearModel
from ml.models.linear.references import named_references, reference_levels


def carried_over(parent: LinearModel, schema: Schema) -> Outset:
    """The schema is the parent's, with any new levels and gaps. The standardisation stays the parent's."""
    if not parent.stored_memory:
        detail = "This version came from another library, and remembers nothing of its rows. Train on all the rows."
        raise InputError("not_updatable", detail)
    old = parent.basis
    new = Basis(schema, old.means, old.scales, old.pairs)
    references = named_references(schema, reference_levels(parent))
    memory = _widened(Memory.from_json(parent.stored_memory), old, new)
    return Outset(new, memory, references, parent.target_unit, parent.penalties)


def _widened(memory: Memory, old: Basis, new: Basis) -> Memory:
    places = _places(old, new)
    support = np.zeros(new.count)
    support[places] = memory.support
    lines = len(memory.quadratics[0].centre) // old.count
    line_starts = np.arange(lines) * new.count
    places_in_all_lines = (line_starts[:, None] + places).ravel()
    quadratics = [quadratic.widened(places_in_all_lines, lines * new.count) for quadratic in memory.quadratics]
    return Memory(support, quadratics)


def _places(old: Basis, new: Basis) -> Ints:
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
