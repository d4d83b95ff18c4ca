"""What a training request may say."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from ml.algorithms import ALGORITHMS
from ml.params import Options, Params
from ml.problem import Label, Task


def _optional(field: FieldInfo) -> tuple[Any, Any]:
    return field.rebuild_annotation() | None, Field(None, description=field.description)


if TYPE_CHECKING:
    AlgorithmName = str
    AnyParams = Params
else:
    AlgorithmName = Literal[tuple(ALGORITHMS)]
    # One flat object for clients; each algorithm then checks its own part.
    AnyParams = create_model(
        "Params",
        __base__=Params,
        __doc__="The settings of all the algorithms. One that the chosen algorithm lacks is an error.",
        **{
            name: _optional(field) for entry in ALGORITHMS.values() for name, field in entry.params.model_fields.items()
        },
    )


class Evaluation(Options):
    method: Literal["none"] = "none"


class TrainingOptions(Options):
    target: str
    """The column to predict."""
    algorithm: AlgorithmName = "logistic"
    features: list[str] | None = Field(None, min_length=1)
    """The columns to use. The earlier one wins a tie."""
    ignore: list[str] | None = None
    """The columns to leave out, if `features` is not given."""
    task: Task | None = None
    """By default, a numeric target is regression unless it has two values or at most 10 whole numbers."""
    weight: str | None = None
    """A column of row weights. A weight of 2 is the same as the row twice."""
    positive_class: Label | None = None
    """Of two classes, the one that comes last and that binary metrics speak of."""
    seed: int = Field(0, ge=0, lt=2**32)
    evaluation: Evaluation = Evaluation()
    params: AnyParams = AnyParams()
