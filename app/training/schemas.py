"""The shape of a training request."""

from ml.params import Options
from ml.training.options import TrainingOptions


class _Source(Options):
    dataset: str
    """The id of the data set to learn from."""
    validation_dataset: str | None = None
    """A data set that is scored as `metrics.validation`, and that `pre` and `post` pruning prune on."""


class TrainRequest(TrainingOptions, _Source):
    pass
