"""Finding the column of entities, such as patients, whose repeats flatter a shuffled split.

Two cheap looks leave few columns for the probe: an entity's rows are alike in the target, and alike in their features.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.evaluation.ties import Ties
from ml.table.cells.columns import Column, Table
from ml.training.examples import Examples
from ml.training.tying.likeness import likeness, ranks, telling_classes
from ml.training.tying.probe import Probe
from ml.training.tying.repeats import Repeats, entities_of

_SAMPLE_ROWS, _ROWS_OF_ONE = 5000, 25
_MOST_LOOKED_AT, _MOST_PROBED, _MOST_FEATURES = 8, 2, 200
_CHANCE = 0.01
# A feature belongs to an entity if it varies this much less within one than between neighbours.
_BELONGS = 0.7
_LEAST_RATIO, _LEAST_BITS = 0.05, 1.0
# Shares of the loss. Equal measurements often mark rows that are somewhat alike, so those must flatter grossly.
_LEAST_BY_LABELS, _LEAST_BY_MEASUREMENTS = 0.03, 1 / 3
_DIFFERENT_ROWS_OF_ONE = 1.5


@dataclass(frozen=True)
class _Suspect:
    """`rows` are a sample, sorted by the column, and `entities` number them from 0."""

    repeats: Repeats
    rows: Ints
    entities: Ints


def find_entities(examples: Examples, columns: Table, seed: int) -> Repeats | None:
    """`columns` are all that might hold them, whether features or not."""
    found: Repeats | None = None
    ties = examples.ties
    for suspect in _likeliest(examples, columns, seed)[:_MOST_PROBED]:
        # A second column can only take over as the larger whole, such as the household of a member.
        is_eligible = found is None or _is_whole_of(found, suspect.repeats)
        if is_eligible and _flatters(suspect, replace(examples, ties=ties), seed):
            found, ties = suspect.repeats, Ties.of_entities(entities_of(suspect.repeats.column))
    return found


def _is_whole_of(part: Repeats, whole: Repeats) -> bool:
    return whole.are_labels and len(whole.sizes) < len(part.sizes) and _is_within(part.column, whole.column)


def _is_within(part: Column, whole: Column) -> bool:
    """Whether all the rows of each value of `part` have one value of `whole`."""
    known = ~np.isnan(part.values)
    pairs = part.values[known] + 1j * np.nan_to_num(whole.values[known], nan=-1.0)
    return bool(known.any()) and len(np.unique(pairs)) == len(np.unique(pairs.real))


def names_of(entity: Column, features: Table) -> list[str]:
    """The features that name the entities: the column itself, and any text that goes with it one to one."""
    count = len(np.unique(entity.values[~np.isnan(entity.values)]))
    return [
        name
        for name, column in features.items()
        if name == entity.name or (len(column.levels) == count and _is_within(entity, column))
    ]


def _likeliest(examples: Examples, columns: Table, seed: int) -> list[_Suspect]:
    suspects = [_without_copies(_sampled(repeats, seed), examples.ties) for repeats in _repeating(columns)]
    strengths = [_likeness_of_targets(suspect, examples) for suspect in suspects]
    alike = [suspects[index] for index in np.argsort(strengths)[::-1][:_MOST_LOOKED_AT] if strengths[index] > 0]
    ranked = []
    for suspect in alike:
        repeats, ratios = suspect.repeats, _variation_within(suspect, examples.features)
        own = ratios[ratios < _BELONGS]
        bits = float(-np.log2(np.maximum(own, _LEAST_RATIO)).sum())
        is_given_away = bits >= _LEAST_BITS and len(own) >= _share_to_own(repeats) * len(ratios)
        if is_given_away or (repeats.is_of_individuals and repeats.column.name in examples.features):
            ranked.append(((repeats.are_labels, repeats.is_of_individuals, bits), suspect))
    return [suspect for _, suspect in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _share_to_own(repeats: Repeats) -> float:
    """Of the features. A category may bring some facts of its own along, as a postcode does its latitude."""
    if repeats.is_of_individuals:
        return 0.0
    if repeats.is_named_as_place or repeats.is_drawn_from_few:
        return 1.0
    return 0.0 if repeats.are_labels else 0.5


def _repeating(columns: Table) -> Iterator[Repeats]:
    dates = [column for column in columns.values() if column.type == "datetime"]
    for repeats in filter(None, map(Repeats.of, columns.values())):
        if repeats.is_named_as_individual or not any(map(repeats.is_series_over, dates)):
            yield repeats


def _sampled(repeats: Repeats, seed: int) -> _Suspect:
    """Whole entities, since a sample of rows would hardly hold two of one. Of a large entity a part will do."""
    random, values = np.random.default_rng(seed), repeats.column.values
    drawn = random.permutation(len(repeats.sizes))
    rows_before = np.cumsum(np.minimum(repeats.sizes[drawn], _ROWS_OF_ONE))
    chosen = np.sort(drawn[rows_before <= _SAMPLE_ROWS])
    rows = np.flatnonzero(np.isin(values, repeats.values[chosen]))
    entities = np.searchsorted(repeats.values[chosen], values[rows])
    kept = random.random(len(rows)) < _ROWS_OF_ONE / repeats.sizes[chosen][entities]
    order = random.permutation(np.flatnonzero(kept))
    order = order[np.argsort(entities[order], kind="stable")]
    return _Suspect(repeats, rows[order], entities[order])


def _without_copies(suspect: _Suspect, ties: Ties) -> _Suspect:
    """Copies share every column, so they speak only for one that tells them from all the other rows."""
    if ties.groups is None:
        return suspect
    _, firsts = np.unique(ties.groups[suspect.rows] + 1j * suspect.entities, return_index=True)
    if len(firsts) < _DIFFERENT_ROWS_OF_ONE * (suspect.entities[-1] + 1):
        return suspect
    kept = np.sort(firsts)
    return replace(suspect, rows=suspect.rows[kept], entities=suspect.entities[kept])


def _likeness_of_targets(suspect: _Suspect, examples: Examples) -> float:
    target = examples.target[suspect.rows]
    if examples.classes:
        outcomes = [(target == label).astype(np.float64) for label in telling_classes(target.astype(np.int64))]
    else:
        outcomes = [ranks(target)]
    return max(likeness(outcome, suspect.entities, _CHANCE / len(outcomes)) for outcome in outcomes)


def _variation_within(suspect: _Suspect, features: Table) -> Floats:
    """For each other feature, how much it varies within an entity, as a share of how much between neighbouring ones.

    Rows of neighbouring ages are about as alike as rows of one age, so a quantity gets shares near 1.
    """
    is_same = suspect.entities[1:] == suspect.entities[:-1]
    others = [column for name, column in features.items() if name != suspect.repeats.column.name]
    ratios = []
    for column in others[:: len(others) // _MOST_FEATURES + 1]:
        values = np.nan_to_num(column.values[suspect.rows], nan=-np.inf)
        steps = values[1:] != values[:-1] if column.type == "categorical" else np.abs(np.diff(ranks(values)))
        between = steps[~is_same].mean()
        ratios.append(steps[is_same].mean() / between if between else 1.0)
    return np.array(ratios)


def _flatters(suspect: _Suspect, examples: Examples, seed: int) -> bool:
    column = suspect.repeats.column
    # Any useful category is worth more on rows that share its values. Only of individuals is that flattery.
    left_out = [] if suspect.repeats.is_of_individuals else names_of(column, examples.features)
    features = [name for name in examples.features if name not in left_out]
    if not features:
        return False
    sample = examples.only(features).take(suspect.rows)
    probe, grouped = Probe(sample, seed), Ties(suspect.entities)
    if suspect.repeats.are_labels:
        return probe.flattery(Ties(sample.ties.entities), grouped) > _LEAST_BY_LABELS
    # Copies share every measurement, and are held out together already.
    return probe.flattery(sample.ties, grouped) > _LEAST_BY_MEASUREMENTS
