"""The shape of an algorithm in the API."""

from typing import Any

from pydantic import BaseModel

from ml.models.problem import Task


class Algorithm(BaseModel, use_attribute_docstrings=True):
    name: str
    kind: str
    description: str
    tasks: list[Task]
    readable: bool
    """Whether people can read the models that it makes."""
    updatable: bool
    """Whether its versions can learn from new rows alone."""
    params: dict[str, Any]
    """The JSON Schema of its `params`."""


class AlgorithmList(BaseModel):
    items: list[Algorithm]
