"""The base of every algorithm's settings."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from ml.base.messages import InputError, quote, unknown_column
from ml.features.schema import Feature
from ml.models.problem import Task


class Options(BaseModel):
    """Settings from a request: a misspelt field or a value of the wrong type is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)


class QueryOptions(Options, strict=False):
    """Settings from a query string, where every value is text."""


class Shape(NamedTuple):
    """What a default may depend on."""

    task: Task
    rows: int
    features: list[str]
    # The same features with their types and levels, once the rows have been read.
    inputs: Sequence[Feature] = ()
    classes: int = 0


class Params(Options):
    def filled(self, shape: Shape) -> Self:
        """These settings with every default made explicit. Raises InputError if they do not suit the table."""
        return self

    def narrowed(self, features: list[str]) -> Self:
        """These settings once only these features are left."""
        return self

    def for_terms(self, inputs: int, terms: int) -> Self:
        """These filled settings, which speak of so many inputs, for a learner that sees so many terms."""
        return self

    def depends_on(self, feature: str) -> bool:
        """Whether these settings need this input to be a term as it is."""
        return False


def check_pairs(pairs: Sequence[Sequence[str]], shape: Shape) -> None:
    """Of a setting `interactions`."""
    named = {name for pair in pairs for name in pair}
    if unknown := named.difference(shape.features):
        raise unknown_column(min(unknown), "interactions", shape.features, "feature")
    if any(first == second for first, second in pairs):
        raise InputError("invalid_params", "An interaction needs two different features. Change the pair.")
    if texts := [feature.name for feature in shape.inputs if feature.type == "text" and feature.name in named]:
        raise InputError("invalid_params", f"{quote(texts[0])} is free text, which takes no interaction. Take it out.")
