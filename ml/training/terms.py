"""Choosing a model's terms, from the rows that it is to learn from."""

from collections.abc import Sequence

from ml.base.arrays import Floats
from ml.features.schema import Feature, Schema
from ml.features.terms import Derivation, Terms
from ml.models.kind import Algorithm
from ml.models.params import Params
from ml.training.calendar.choice import choose_calendars
from ml.training.examples import Examples
from ml.training.options import TrainingOptions
from ml.training.words import learn_words


def choose_terms(
    features: Sequence[Feature], examples: Examples, algorithm: Algorithm, params: Params, request: TrainingOptions
) -> tuple[Terms, list[Floats]]:
    """With each term's values in these rows. A text whose words tell nothing is no input, unless it was asked for."""
    columns = examples.features
    texts = {one.name: learn_words(columns[one.name], examples, request.seed) for one in features if one.type == "text"}
    telling = [one for one in features if one.name not in texts or texts[one.name].is_telling]
    inputs = Schema(features if request.names_its_features or not telling else telling)

    chosen: dict[str, Derivation] = {name: learned.words for name, learned in texts.items()}
    chosen |= choose_calendars(examples.only(list(inputs.names)), algorithm, params, request)
    terms = Terms(inputs, {index: chosen[name] for index, name in enumerate(inputs.names) if name in chosen})
    values: list[Floats] = []
    for index, name in enumerate(inputs.names):
        values += list(texts[name].unseen) if name in texts else terms.of_input(index, columns[name].values)
    return terms, values
