"""Settling what ties a table's rows together: by the columns that a request names, or else by those that are found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.base.messages import InputError, Notice, advise, notice, quote
from ml.evaluation.ties import Ties
from ml.table.cells.columns import Column, Table
from ml.table.inference.profile import ColumnProfile
from ml.training.evaluation_plan import SHUFFLING, invalid_order, most_gaps_in_order, settle_evaluation
from ml.training.examples import Examples
from ml.training.options import Evaluation, TrainingOptions
from ml.training.twins import mark_copies
from ml.training.tying.entities import find_entities, names_of
from ml.training.tying.order import find_order, times_of
from ml.training.tying.repeats import entities_of

# Fewer rows cannot show that a split flatters.
_FEWEST_ROWS = 40
_MOST_CLUES = 50


@dataclass(frozen=True)
class Tied:
    """`evaluation` has its method, and names the columns that tie the `examples`."""

    examples: Examples
    evaluation: Evaluation
    # A date that flatters, but by which the method that was asked for cannot order.
    unheeded_date: str | None = None


def clues(request: TrainingOptions, profiles: Sequence[ColumnProfile]) -> list[str]:
    """The columns besides the features that may tie the rows."""
    asked, taken = request.evaluation, {request.target, request.weight, *(request.features or ())}
    named = [name for name in (asked.group_by, asked.order_by) if name]
    others = [column for column in profiles if column.name not in taken]
    dates = [column.name for column in others if column.type == "datetime"]
    labels = [column for column in others if column.type == "categorical" or column.whole_numbers]
    repeating = [column.name for column in sorted(labels, key=lambda column: -column.distinct) if not column.identifier]
    sought = [*dates, *repeating] if asked.group_by is None else dates if asked.order_by is None else []
    return [*named, *sought[:_MOST_CLUES]]


def tie(examples: Examples, columns: Table, request: TrainingOptions, rows: int, notices: list[Notice]) -> Tied:
    """`columns` are the features and the clues. The examples come back without the features that name entities.

    A table of counts has more examples than `rows`. They are copies that are meant to be parted.
    """
    asked, is_unfolded = request.evaluation, len(examples.target) > rows
    about_copies: list[Notice] = []
    if not is_unfolded:
        examples = mark_copies(examples, about_copies)
    can_probe = rows >= _FEWEST_ROWS and not is_unfolded

    group_by, is_label = asked.group_by or None, True
    plain = {name: column for name, column in columns.items() if column.type != "text"}
    if asked.group_by is None and can_probe and (found := find_entities(examples.without_texts(), plain, request.seed)):
        group_by, is_label = found.column.name, found.are_labels
    if group_by:
        examples = _grouped(examples, columns[group_by])
        if is_label and not request.names_its_features:
            examples = _without_names_of(columns[group_by], examples, notices)

    order_by, unheeded_date = asked.order_by or None, None
    if asked.order_by is None and can_probe:
        order_by = find_order(examples.without_texts(), plain, most_gaps_in_order(asked), request.seed)
        if asked.method in SHUFFLING:
            order_by, unheeded_date = None, order_by
    if order_by:
        examples = _ordered(examples, columns[order_by], asked)

    if not group_by and not order_by:
        notices += about_copies
    return Tied(examples, settle_evaluation(asked, rows, group_by, order_by), unheeded_date)


def _grouped(examples: Examples, entity: Column) -> Examples:
    entities = entities_of(entity)
    if entities.max() == 0:
        advice = advise("Group by another column.", **{"evaluation.group_by": None})
        raise InputError("invalid_evaluation", f"{quote(entity.name)} is the same in every row.", advice=advice)
    return replace(examples, ties=Ties.of_entities(entities))


def _without_names_of(entity: Column, examples: Examples, notices: list[Notice]) -> Examples:
    """A new entity has a new name, so nothing that was learned of the old ones will hold for it."""
    names = names_of(entity, examples.features)
    kept = [name for name in examples.features if name not in names]
    if not kept:
        return examples
    for name in names:
        if name != entity.name:
            cause = f"Left out {quote(name)}, which has a value for each {quote(entity.name)}."
            notices.append(
                notice("id_column", cause, name, advice=advise("To use it, name it in features.", features=None))
            )
    return examples.only(kept)


def _ordered(examples: Examples, column: Column, asked: Evaluation) -> Examples:
    name, missing = quote(column.name), np.isnan(column.values)
    if missing.mean() > most_gaps_in_order(asked):
        raise invalid_order(f"{name} is missing in {missing.sum():,} rows.", "Fill it in, or order by another.")
    if np.nanmin(column.values) == np.nanmax(column.values):
        raise invalid_order(f"{name} is the same in every row.", "Order by another column.")
    return replace(examples, ties=examples.ties.in_order_of(times_of(column)))
