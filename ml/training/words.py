"""Learning from a free text: ridge regression on its words' TF-IDF, whose scores become terms of any model.

On its own training rows such a score is far too good, and would crowd out every other term. So the model is given each
row's score from a fit that had not seen the row.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.features.labels import label_feature
from ml.features.words.derivation import MOST_SCORES, Words
from ml.features.words.splitting import words_of
from ml.table.cells.columns import Column, WordLists
from ml.training.examples import Examples

_FOLDS = 5
_PENALTIES = np.array([0.5, 2.0, 8.0])
# A word in one text alone teaches nothing, and may be somebody's name.
_FEWEST_TEXTS, _MOST_WEIGHTS = 2, 100_000
_TOLERANCE, _MOST_ITERATIONS = 0.01, 40
# In standard errors.
_TELLING = 2.5
_NUMBERS_A_CHARACTER = 2


class Learned(NamedTuple):
    """`unseen` has a row for each score, and NaN where the text is missing."""

    words: Words
    unseen: Floats
    is_telling: bool


def with_words(column: Column) -> Column:
    """Texts are split once, for all the folds."""
    if column.type != "text":
        return column
    require_memory(_NUMBERS_A_CHARACTER * sum(map(len, column.levels)) * NUMBER, "Splitting the texts", FEWER_CELLS)
    numbers: dict[str, int] = {}
    lists = np.empty(len(column.levels), object)
    for place, text in enumerate(column.levels):
        lists[place] = np.array([numbers.setdefault(word, len(numbers)) for word in words_of(text)], np.int32)
    return replace(column, words=WordLists(lists, list(numbers)))


def learn_words(column: Column, examples: Examples, seed: int) -> Learned:
    rows = np.flatnonzero(~np.isnan(column.values))
    classes, targets = _targets(examples)
    targets, weights = targets[rows], examples.weights[rows] / examples.weights[rows].mean()
    words, rarities, matrix = _tf_idf(column, rows, _MOST_WEIGHTS // targets.shape[1])
    ties = replace(examples.ties.take(rows), times=None)
    is_tested = np.zeros((len(rows), _FOLDS), bool)
    for fold, tested in enumerate(ties.folds(examples.target[rows], _FOLDS, seed)):
        is_tested[tested, fold] = True
    targets = targets - np.average(targets, axis=0, weights=weights)

    on_first_fold = _ridge(matrix, targets, (weights * ~is_tested[:, 0])[:, None], _PENALTIES)
    misses = _scores(matrix, on_first_fold)[is_tested[:, 0]] - targets[is_tested[:, 0], None]
    penalty = _PENALTIES[[np.square(misses).sum(axis=(0, 2)).argmin()]]
    fits = _ridge(matrix, targets, weights[:, None] * np.column_stack([~is_tested, np.ones(len(rows))]), penalty)
    scores = _scores(matrix, fits)[np.arange(len(rows)), is_tested.argmax(axis=1)]

    agreement = ((scores - scores.mean(axis=0)) * targets).sum(axis=1)
    is_telling = np.average(agreement, weights=weights) > _TELLING * ties.standard_error(agreement, weights)
    unseen = np.full((targets.shape[1], len(column.values)), np.nan)
    unseen[:, rows] = scores.T
    return Learned(Words(classes, words, rarities, fits[:, -1] * rarities[:, None]), unseen, bool(is_telling))


def _targets(examples: Examples) -> tuple[tuple[str, ...], Floats]:
    """A column for each score, and their classes if there are more than two."""
    target = examples.target
    if not examples.classes:
        least, most = np.quantile(target, [0.005, 0.995])
        tamed = np.clip(target, least, most) if least < most else target
        return (), ((tamed - tamed.mean()) / (tamed.std() or 1.0))[:, None]
    if len(examples.classes) == 2:
        return (), target[:, None]
    commonest = np.sort(np.argsort(-np.bincount(examples.labels), kind="stable")[:MOST_SCORES])
    names = label_feature("", examples.classes).levels
    return tuple(names[label] for label in commonest), (target[:, None] == commonest).astype(np.float64)


def _tf_idf(column: Column, rows: Ints, most_words: int) -> tuple[tuple[str, ...], Floats, csr_array]:
    """The commonest words, their rarities, and a row of unit length for each text."""
    assert column.words
    lists, vocabulary = column.words.lists[column.values[rows].astype(np.int64)], column.words.vocabulary
    found, ends = np.concatenate(lists), np.cumsum([0, *map(len, lists)])
    counts = np.bincount(found, minlength=len(vocabulary))
    kept = np.argsort(-counts, kind="stable")[: min(most_words, np.count_nonzero(counts >= _FEWEST_TEXTS))]
    rarities = 1.0 + np.log((1 + len(rows)) / (1 + counts[kept]))
    matrix = csr_array((np.ones(len(found)), found, ends), (len(rows), len(vocabulary)))[:, kept] @ diags_array(
        rarities
    )
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return tuple(vocabulary[word] for word in kept), rarities, diags_array(1 / np.maximum(lengths, 1.0)) @ matrix


def _ridge(matrix: csr_array, targets: Floats, weights: Floats, penalties: Floats) -> Floats:
    """By word, fit and score. The fits differ in their column of `weights` or their penalty, and are solved as one."""
    shape = matrix.shape[1], max(weights.shape[1], len(penalties)), targets.shape[1]
    weights, by_word = np.broadcast_to(weights, (len(targets), shape[1]))[..., None], matrix.T.tocsr()
    if not shape[0]:
        return np.zeros(shape)

    def to_words(by_row: Floats) -> Floats:
        return np.asarray(by_word @ (weights * by_row).reshape(len(targets), -1)).reshape(shape)

    def curvature_times(flat: Floats) -> Floats:
        fits = flat.reshape(shape)
        return (to_words(_scores(matrix, fits)) + penalties[:, None] * fits).ravel()

    right = to_words(targets[:, None]).ravel()
    curvature = LinearOperator((len(right), len(right)), curvature_times, dtype=np.float64)
    return np.asarray(cg(curvature, right, rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)[0]).reshape(shape)


def _scores(matrix: csr_array, fits: Floats) -> Floats:
    words, count, scores = fits.shape
    return np.asarray(matrix @ fits.reshape(words, count * scores)).reshape(-1, count, scores)
