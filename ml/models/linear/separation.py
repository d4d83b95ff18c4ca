"""Saying what in a column separates the classes."""

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.messages import Notice, advise, notice, quote, quote_some
from ml.features.schema import Feature
from ml.models.problem import Problem


def separation_by(name: str, problem: Problem) -> Notice:
    """Of a column whose coefficients were seen to grow without bound."""
    index = problem.schema.names.index(name)
    feature = problem.schema.features[index]
    has_class = _classes_by_slot(feature, problem.columns[index], problem)
    classes_of_slot = has_class.sum(axis=1)
    has_all = classes_of_slot == problem.classes
    lacks_a_class = (classes_of_slot > 0) & ~has_all
    levels = [level for level, lacks in zip(feature.levels, lacks_a_class, strict=False) if lacks]
    gaps = bool(lacks_a_class[-1])
    how = "are all of one class" if problem.classes == 2 else "lack a class"
    if gaps and not levels:
        cause = f"The gaps of {quote(name)} separate the classes: the rows where it is missing {how}"
        mend = "fill the gaps"
    elif levels and has_all.any():
        where = f"it is {quote_some(levels)}" + (", or missing," if gaps else "")
        cause = f"Levels of {quote(name)} separate the classes: the rows where {where} {how}"
        mend = "merge its rare levels"
    else:
        cause, mend = f"{quote(name)} separates the classes, alone or with other columns", "merge its rare levels"
    words = f"Set l2 above 0, {mend}, or ignore it if it gives the target away."
    advice = advise(words, **{"params.l2": None, "ignore": name})
    return notice("separation", f"{cause}, so its coefficient has no bound.", name, advice=advice)


def _classes_by_slot(feature: Feature, values: Floats, problem: Problem) -> Flags:
    """Which classes each level has, or a number's known values, and last its gaps."""
    known = values if feature.levels else 0
    gap_slot = len(feature.levels) or 1
    has_class = np.zeros((gap_slot + 1, problem.classes), bool)
    has_class[np.where(np.isnan(values), gap_slot, known).astype(np.int64), problem.labels] = True
    return has_class
