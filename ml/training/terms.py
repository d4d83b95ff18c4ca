"""Choosing a model's terms, from the rows that it is to learn from."""

from collections.abc import Callable, Mapping

from ml.features.schema import Schema
from ml.features.terms import Derivation, Terms
from ml.models.kind import Algorithm
from ml.models.params import Params
from ml.training.calendar.choice import choose_calendars
from ml.training.examples import Examples
from ml.training.options import TrainingOptions

# Gives a derivation for each input that it takes, by the input's name.
Chooser = Callable[[Examples, Algorithm, Params, TrainingOptions], Mapping[str, Derivation]]

CHOOSERS: list[Chooser] = [choose_calendars]


def choose_terms(
    inputs: Schema, examples: Examples, algorithm: Algorithm, params: Params, request: TrainingOptions
) -> Terms:
    examples, chosen = examples.only(list(inputs.names)), dict[str, Derivation]()
    for choose in CHOOSERS:
        chosen |= choose(examples, algorithm, params, request)
    return Terms(inputs, {index: chosen[name] for index, name in enumerate(inputs.names) if name in chosen})
