"""What a request for a plot may ask."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from app.registry.offers import METRIC_PLOTS
from ml.models.kinds import all_kinds
from ml.models.merging import merged
from ml.models.params import Options, QueryOptions

# From the most honest to the least.
Block = Literal["evaluation", "validation", "out_of_bag", "training"]


class BoundaryOptions(QueryOptions):
    x: str | None = None
    """A numeric feature. By default `x` and `y` are the two most important."""
    y: str | None = None
    """Another numeric feature."""


class DependenceOptions(QueryOptions):
    feature: list[str] | None = Field(None, max_length=1)
    """By default, the most important."""
    label: str | None = None
    """The class whose probability is drawn. By default the positive one, or those that move most."""


class MetricOptions(QueryOptions):
    metrics: Block | None = None
    """Which rows. By default, the first of these that has the figures."""


PLOTS_OF_KINDS = {name: plot for kind in all_kinds() for name, plot in kind.plots.items()}
OPTIONS_OF_PLOTS: dict[str, type[QueryOptions]] = {
    **{name: plot.options for name, plot in PLOTS_OF_KINDS.items()},
    "boundary": BoundaryOptions,
    "dependence": DependenceOptions,
    "importance": QueryOptions,
    **dict.fromkeys(METRIC_PLOTS, MetricOptions),
}

if TYPE_CHECKING:
    PlotName = str
    PlotOptions = QueryOptions
else:
    PlotName = Literal[tuple(OPTIONS_OF_PLOTS)]
    PlotOptions = merged("PlotOptions", QueryOptions, OPTIONS_OF_PLOTS)


class ScatterOptions(Options):
    x: str | None = None
    """A column. By default `x` and `y` are the first two that hold measurements."""
    y: str | None = None
    color: str | None = None
    """A column. By default, the last that looks like a class."""
