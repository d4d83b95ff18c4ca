"""Learning from a free text: ridge regression on its words' TF-IDF, whose scores become terms of any model.

On its own training rows such a score is far too good, and would crowd out every other term. So the model is given each
row's score from a fit that had not seen the row.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from ml.base.arrays import Flags, Floats, Ints
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.features.labels import label_feature
from ml.features.words.derivation import MOST_SCORES, Words
from ml.features.words.splitting import words_of
from ml.table.cells.columns import Column, WordLists
from ml.training.examples import Examples

_FOLDS = 5
_PENALTIES = (0.7, 2.0, 6.0)
_MOST_WEIGHTS = 100_000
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

    by_penalty = [_unseen_scores(matrix, targets, weights, is_tested, penalty) for penalty in _PENALTIES]
    best = int(np.argmin([weights @ np.square(scores - targets).sum(axis=1) for scores in by_penalty]))
    scores, fit = by_penalty[best], _ridge(matrix, targets, weights[:, None], _PENALTIES[best])[:, 0]

    agreement = ((scores - scores.mean(axis=0)) * targets).sum(axis=1)
    is_telling = np.average(agreement, weights=weights) > _TELLING * ties.standard_error(agreement, weights)
    unseen = np.full((targets.shape[1], len(column.values)), np.nan)
    unseen[:, rows] = scores.T
    return Learned(Words(classes, words, rarities, fit * rarities[:, None]), unseen, bool(is_telling))


def _unseen_scores(matrix: csr_array, targets: Floats, weights: Floats, is_tested: Flags, penalty: float) -> Floats:
    fits = _ridge(matrix, targets, weights[:, None] * ~is_tested, penalty)
    return np.asarray(_scores(matrix, fits)[np.arange(len(targets)), is_tested.argmax(axis=1)])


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
    kept = np.argsort(-counts, kind="stable")[: min(most_words, np.count_nonzero(counts))]
    rarities = 1.0 + np.log((1 + len(rows)) / (1 + counts[kept]))
    present = csr_array((np.ones(len(found)), found, ends), (len(rows), len(vocabulary)))[:, kept]
    unknown = np.diff(ends) - present.sum(axis=1)
    lengths = np.sqrt(present @ rarities**2 + unknown * rarities.max(initial=1.0) ** 2)
    matrix = diags_array(1 / np.maximum(lengths, 1.0)) @ present @ diags_array(rarities)
    return tuple(vocabulary[word] for word in kept), rarities, matrix


def _ridge(matrix: csr_array, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """By word, fit and score. Each column of `weights` makes a fit, and all are solved as one."""
    shape, by_word = (matrix.shape[1], weights.shape[1], targets.shape[1]), matrix.T.tocsr()
    if not shape[0]:
        return np.zeros(shape)

    def to_words(by_row: Floats) -> Floats:
        return np.asarray(by_word @ (weights[..., None] * by_row).reshape(len(targets), -1)).reshape(shape)

    def curvature_times(flat: Floats) -> Floats:
        fits = flat.reshape(shape)
        return (to_words(_scores(matrix, fits)) + penalty * fits).ravel()

    right = to_words(targets[:, None]).ravel()
    curvature = LinearOperator((len(right), len(right)), curvature_times, dtype=np.float64)
    return np.asarray(cg(curvature, right, rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)[0]).reshape(shape)


def _scores(matrix: csr_array, fits: Floats) -> Floats:
    words, count, scores = fits.shape
    return np.asarray(matrix @ fits.reshape(words, count * scores)).reshape(-1, count, scores)
