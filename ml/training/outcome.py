"""What training and updating both give."""

from dataclasses import dataclass
from typing import Any

from ml.base.messages import Notice
from ml.evaluation.metrics import Metrics
from ml.models.model import Model


@dataclass(frozen=True)
class Outcome:
    model: Model
    metrics: dict[str, Metrics | None]
    facts: dict[str, Any]
    fit_seconds: float
    notices: list[Notice]
