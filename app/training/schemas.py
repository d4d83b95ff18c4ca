"""The shape of a training request."""

from ml.params import Options
from ml.training.options import TrainingOptions


class _Source(Options):
    dataset: str
    """The id of the data set to learn from."""


class TrainRequest(TrainingOptions, _Source):
    pass
