"""What answering a batch will take of a model, known before the work begins."""

import math
import time
from collections.abc import Callable

import numpy as np

from ml.base.arrays import Floats
from ml.features.gaps import has_gaps
from ml.models.asked import Asked
from ml.models.explanations import Explanations
from ml.models.model import Model

_PROBE_ROWS, _PROBE_SECONDS = 64, 0.002
_NUMBER_BYTES, _REASON_BYTES, _WORDS_BYTES = 20, 120, 750
_TRIFLING_SECONDS = 0.001
_SECONDS_PER_WRITTEN_BYTE = 3e-9
_SECONDS_PER_CONTRIBUTION, _SECONDS_PER_REASON, _SECONDS_PER_CHARACTER = 3e-7, 3e-5, 3e-7
# The outputs, their table and its file.
_COPIES_OF_OUTPUTS = 3


class Costs:
    """The model is timed as it loads, so that no kind of model has to say what it costs."""

    def __init__(self, model: Model, explanations: Explanations) -> None:
        self._width, self._outputs = len(model.inputs.names), max(len(model.classes), 1)
        self._schema, self._never_missing = model.inputs, np.zeros(self._width, np.bool_)
        longest_label = max((len(str(label).encode()) for label in model.classes), default=0)
        self._written_bytes = _NUMBER_BYTES * self._outputs + longest_label
        self._texts = list(model.terms.words)
        self._explanation_bytes = 2 * _NUMBER_BYTES * self._width + _WORDS_BYTES * len(self._texts)
        whole, empty = np.zeros((_PROBE_ROWS, self._width)), np.full((_PROBE_ROWS, self._width), np.nan)
        self._whole_row = _seconds_a_row(model.outputs, whole)
        # A tree may send such a row down all its branches.
        self._empty_row = max(_seconds_a_row(model.outputs, empty), self._whole_row)
        self._explained_row = _seconds_a_row(lambda rows: explanations.of(rows, model.outputs(rows)), whole)
        # As it was for the last body of some size. Texts and dates take many times as long as numbers.
        self.seconds_to_read_a_byte = math.inf

    def seconds(self, matrix: Floats, asked: Asked) -> float:
        at_worst = len(matrix) * self._with_answer(self._empty_row, asked)
        if self._texts:
            # A text's cell holds its length.
            return at_worst + _SECONDS_PER_CHARACTER * _walks(asked) * float(np.nansum(matrix[:, self._texts]))
        is_worth_a_look = at_worst >= _TRIFLING_SECONDS and self._empty_row > 2 * self._whole_row
        if not is_worth_a_look or self._may_have_gaps(matrix):
            return at_worst
        return len(matrix) * self._with_answer(self._whole_row, asked)

    def _with_answer(self, in_model: float, asked: Asked) -> float:
        if asked.explain or asked.reasons or asked.interval:
            in_model = _walks(asked) * in_model + _SECONDS_PER_CONTRIBUTION * self._width
            in_model += _SECONDS_PER_REASON * asked.reasons
        if asked.explain or asked.reasons:
            in_model = max(in_model, self._explained_row)
        return in_model + _SECONDS_PER_WRITTEN_BYTE * self._written_bytes

    def _may_have_gaps(self, matrix: Floats) -> bool:
        """The matrix has not been settled: an unseen category, or a marked or wild number, will become a gap."""
        schema = self._schema
        return bool(schema.marked_numbers) or has_gaps(matrix, schema.limits, self._never_missing)

    def written_bytes(self, rows: int, asked: Asked) -> int:
        """About the size of the answer as text."""
        return rows * (self._written_bytes + asked.explain * self._explanation_bytes + asked.reasons * _REASON_BYTES)

    def held_bytes(self, rows: int, asked: Asked) -> int:
        """What is in memory while the answer is made."""
        contributions = self._width if asked.explain or asked.reasons else 0
        numbers = self._width + _COPIES_OF_OUTPUTS * (self._outputs + contributions)
        return rows * (8 * numbers + _COPIES_OF_OUTPUTS * asked.reasons * _REASON_BYTES)


def _walks(asked: Asked) -> int:
    """Explaining walks the model at least twice more, and an interval about once."""
    return 1 + 2 * bool(asked.explain or asked.reasons) + bool(asked.interval)


def _seconds_a_row(answer: Callable[[Floats], object], matrix: Floats) -> float:
    """On as many of these rows as take a moment, since a row may cost far less among others than alone."""
    alone = _seconds(answer, matrix[:1])
    rows = min(int(_PROBE_SECONDS / max(alone, 1e-9)), len(matrix))
    return _seconds(answer, matrix[:rows]) / rows if rows > 1 else alone


def _seconds(answer: Callable[[Floats], object], matrix: Floats) -> float:
    """The less of two runs, in the thread's own time, so that neither a cold start nor other work counts."""
    runs = []
    for _ in range(2):
        started = time.thread_time()
        answer(matrix)
        runs.append(time.thread_time() - started)
    return min(runs)
