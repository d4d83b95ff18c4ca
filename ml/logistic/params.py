"""The settings of logistic regression."""

from pydantic import Field

from ml.params import Params


class LogisticParams(Params):
    l2: float = Field(1.0, ge=0, le=1e15)
    """Logistic: the ridge penalty on standardised coefficients. 0 is plain maximum likelihood."""
    max_iterations: int = Field(200, ge=1, le=1_000_000)
    """Logistic: the most iterations of the solver."""
