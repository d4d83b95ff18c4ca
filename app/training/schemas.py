"""The shapes of training and update requests."""

from ml.models.params import Options
from ml.training.options import TrainingOptions

TRAIN, UPDATE = "train", "update"


class _Source(Options):
    dataset: str
    """The id of the data set to learn from."""
    validation_dataset: str | None = None
    """A data set that is scored as `metrics.validation`, and that `pre` and `post` pruning prune on."""


class TrainRequest(TrainingOptions, _Source):
    pass


class UpdateRequest(Options):
    dataset: str
    """The id of a data set of new rows."""
