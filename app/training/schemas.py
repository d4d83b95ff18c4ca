"""The shapes of training and update requests."""

from typing import Literal

from app.registry.schemas import Ref
from ml.evaluation.metrics import Metric
from ml.models.params import Options
from ml.training.options import TrainingOptions

TRAIN, UPDATE = "train", "update"


class Challenge(Options):
    """Hold back the latest rows that a version has not seen, and compare the new version with it on those."""

    version: Ref = "production"
    metric: Metric | None = None
    """As in a comparison."""
    order_by: str | Literal[False] | None = None
    """What tells the latest rows: by default the evaluation's order, or a date. `false` takes the file's last."""


class _Source(Options):
    dataset: str
    """The id of the data set to learn from."""
    validation_dataset: str | None = None
    """A data set that is scored as `metrics.validation`, and that `pre` and `post` pruning prune on."""
    challenge: Challenge | None = None
    """For retraining. The job's result then has the `comparison`."""


class TrainRequest(TrainingOptions, _Source):
    pass


class UpdateRequest(Options):
    dataset: str
    """The id of a data set of new rows."""
