"""A typed client for Melonserve."""

from melonserve_client.client import Client
from melonserve_client.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    JobFailedError,
    MelonserveError,
    NotFoundError,
    OutcomeUnknownError,
    UnavailableError,
    WaitTimeoutError,
)
from melonserve_client.remedies import worded
from melonserve_client.results import (
    Algorithm,
    Alias,
    Comparison,
    Dataset,
    Drift,
    Job,
    Key,
    Model,
    Move,
    NewKey,
    Performance,
    Prediction,
    Scored,
    Version,
)

__version__ = "0.2.0"
__all__ = [
    "Algorithm",
    "Alias",
    "Client",
    "Comparison",
    "ConflictError",
    "Dataset",
    "Drift",
    "ForbiddenError",
    "InvalidInputError",
    "Job",
    "JobFailedError",
    "Key",
    "MelonserveError",
    "Model",
    "Move",
    "NewKey",
    "NotFoundError",
    "OutcomeUnknownError",
    "Performance",
    "Prediction",
    "Scored",
    "UnavailableError",
    "Version",
    "WaitTimeoutError",
    "worded",
]
