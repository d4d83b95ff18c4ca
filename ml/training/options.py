"""What a training request may say."""

from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import Field

from ml.evaluation.calibration import Method
from ml.features.labels import Label
from ml.models.kinds import algorithms
from ml.models.merging import merged
from ml.models.params import Options, Params
from ml.models.problem import Task

AUTO = "auto"
Positive = Annotated[float, Field(ge=1e-9, le=1e9)]


if TYPE_CHECKING:
    AlgorithmName = str
    AnyParams = Params
else:
    AlgorithmName = Literal[(AUTO, *algorithms())]
    # One flat object for clients; each algorithm then checks its own part.
    AnyParams = merged(
        "Params",
        Params,
        {name: algorithm.params for name, algorithm in algorithms().items()},
        "The settings of all the algorithms. One that the chosen algorithm lacks is an error.",
    )


class Evaluation(Options):
    method: Literal["auto", "loo", "kfold", "holdout", "forward", "none"] = "auto"
    """`auto` is `forward` if a date calls for it. Otherwise it is `loo` up to 50 rows, `kfold` up to 20,000, and
    `holdout` beyond.
    """
    folds: int | None = Field(None, ge=2, le=100)
    """For `kfold`, 5 by default, and for the periods of `forward`, 3 by default."""
    share: float | None = Field(None, gt=0, le=0.9)
    """The share of the rows that `holdout` holds out; 0.2 by default."""
    group_by: str | Literal[False] | None = None
    """A column whose rows stay together in every split, or `false` for none. Left out, the service looks for one."""
    order_by: str | Literal[False] | None = None
    """A column of times or numbers, so that models are tested on later rows than they learn from; or `false` for none.

    Left out, the service looks for a date that calls for it.
    """


class Costs(Options):
    """What each kind of error costs."""

    false_positive: Positive
    false_negative: Positive


class TrainingOptions(Options):
    target: str
    """The column to predict."""
    algorithm: AlgorithmName = AUTO
    """`auto` tries the whole family, and keeps a readable model unless another is clearly better."""
    readable: bool = False
    """`true` keeps `auto` to models that people can read."""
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
    calendar: bool = True
    """Whether dates give terms such as the hour and the weekday. If not, a date is a plain number."""
    seed: int = Field(0, ge=0, lt=2**32)
    evaluation: Evaluation = Evaluation()
    class_weight: Literal["balanced"] | dict[str, Positive] | None = None
    """A factor for each label's rows, or `balanced` to give each class the same total weight."""
    oversample: bool = False
    """Repeat random rows of the rarer classes until the classes are level."""
    calibration: Method | None = None
    """Fitted to out-of-fold probabilities, and applied wherever the version predicts."""
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["f1", "youden"] | Costs | None = None
    """The least probability at which the positive class is predicted, or what to tune it for."""
    params: AnyParams = AnyParams()

    @property
    def fixed_threshold(self) -> float | None:
        return self.threshold if isinstance(self.threshold, float) else None

    @property
    def is_tuned(self) -> bool:
        """Whether a calibration or a threshold is to be fitted to the model's outputs."""
        return self.calibration is not None or not isinstance(self.threshold, float | None)

    @property
    def ordered_features(self) -> set[str]:
        """Those that `monotone` names, for whichever algorithm. Each must reach its learner as a plain number."""
        named = getattr(self.params, "monotone", None)
        return set(named) if isinstance(named, dict) else set()

    @property
    def names_its_features(self) -> bool:
        """Planning fills `features` in. Where it chose them itself, it says so by an empty `ignore`."""
        return self.features is not None and self.ignore is None


Request = TypeVar("Request", bound=TrainingOptions)
