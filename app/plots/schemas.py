"""What a request for a plot may ask."""

from typing import Literal

from pydantic import Field

from ml.models.params import Options

Kind = Literal["tree", "boundary", "coefficients", "importance", "roc", "calibration", "confusion", "loss"]
# From the most honest to the least.
Block = Literal["evaluation", "validation", "out_of_bag", "training"]


class PlotOptions(Options, strict=False):
    depth: int | None = Field(None, ge=0, lt=2**31)
    """For `tree`: the levels below the root. By default, as many as are easy to read."""
    root: int | None = Field(None, ge=0)
    """For `tree`: the id of the node to start from."""
    index: int | None = Field(None, ge=0)
    """For `tree`: which of a forest's trees."""
    x: str | None = None
    """For `boundary`: a numeric feature. By default `x` and `y` are the two most important."""
    y: str | None = None
    """For `boundary`: another numeric feature."""
    metrics: Block | None = None
    """For `roc`, `calibration` and `confusion`: which rows. By default, the first of these that has the figures."""


class ScatterOptions(Options):
    x: str | None = None
    """A column. By default `x` and `y` are the first two that hold measurements."""
    y: str | None = None
    color: str | None = None
    """A column. By default, the last that looks like a class."""
