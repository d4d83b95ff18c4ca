"""Gathering what each plot is drawn from."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.datasets import storage
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.plots.schemas import (
    OPTIONS_OF_PLOTS,
    PLOTS_OF_KINDS,
    Block,
    BoundaryOptions,
    DependenceOptions,
    MetricOptions,
    PlotOptions,
    ScatterOptions,
)
from app.registry.offers import METRIC_PLOTS, kind_of, options_for, outline_of
from app.registry.schemas import Version
from ml.base.messages import counted
from ml.evaluation.metrics import Metrics
from ml.features.gaps import Gaps
from ml.features.schema import Feature
from ml.models.model import Model, target_reading
from ml.models.params import QueryOptions
from ml.plots import dependence
from ml.plots.bars import importance_plot
from ml.plots.boundary import Sample, boundary_plot
from ml.plots.confusion import confusion_plot
from ml.plots.curves import calibration_plot, roc_plot
from ml.plots.plane import choose_axes, ranked_features
from ml.plots.scatter import choose_columns, scatter_plot
from ml.plots.wording import not_applicable, not_in_file
from ml.table.cells.columns import Reading, Table

_METHODS = {
    "loo": "leave-one-out",
    "kfold": "{folds}-fold cross-validation",
    "holdout": "a hold-out",
    "forward": "later periods",
}


class Subject(NamedTuple):
    database: Database
    caller: Caller
    version: Version
    model: Model

    @property
    def name(self) -> str:
        return f"{self.version.model}, version {self.version.version}"


def version_plot(name: str, subject: Subject, query: PlotOptions) -> str:
    version, what = subject.version, f"the {name} plot"
    if own := kind_of(version).plots.get(name):
        drawn: str = own.make(subject.model, outline_of(version, subject.name), options_for(what, own.options, query))
        return drawn
    options = options_for(what, OPTIONS_OF_PLOTS[name], query)
    if name in PLOTS_OF_KINDS:
        raise not_applicable(f"{PLOTS_OF_KINDS[name].if_absent} Its plots are: {', '.join(version.plots) or 'none'}.")
    return _SHARED[name](subject, options)


def dataset_plot(database: Database, dataset_id: str, options: ScatterOptions, caller: Caller) -> str:
    dataset = datasets.get(database, dataset_id, caller)
    x, y, color = choose_columns(dataset.columns, options.x, options.y, options.color)
    sample = _sample(database, dataset, [column.name for column in (x, y, color) if column])
    table = {name: column.as_categories() for name, column in sample.items()}
    colours = table[color.name] if color else None
    return scatter_plot(table[x.name], table[y.name], colours, dataset.rows, dataset.name or dataset.id)


def _sample(database: Database, dataset: Dataset, names: list[str], like: Iterable[Reading] = ()) -> Table:
    from ml.plots.sampling import sample_table  # Loads polars, which a worker that only predicts never needs.

    profiles = [column for column in dataset.columns if column.name in names]
    parts = storage.parts(database, dataset, [column.position for column in profiles])
    return sample_table(parts, dataset.rows, profiles, like)


def _boundary(subject: Subject, options: BoundaryOptions) -> str:
    ranked = ranked_features(subject.model, subject.version.importances)
    axes = choose_axes(subject.model, ranked, options.x, options.y)
    readings = [*(subject.model.inputs.features[index] for index in axes), target_reading(subject.model)]
    return boundary_plot(subject.model, axes, ranked, _training_rows(subject, readings), subject.name)


def _dependence(subject: Subject, options: DependenceOptions) -> str:
    model, name = subject.model, options.feature[0] if options.feature else None
    position = dependence.choose_feature(model, ranked_features(model, subject.version.importances), name)
    if sample := _training_rows(subject, model.inputs.features):
        columns = [one.encode(sample.table[one.name])[: dependence.ROWS] for one in model.inputs.features]
        matrix = np.column_stack(columns)
        Gaps(model.inputs).settle(matrix)
        background = dependence.from_training(matrix)
    else:
        background = dependence.from_profile(model)
    return dependence.dependence_plot(model, background, position, options.label, subject.name)


def _training_rows(subject: Subject, readings: Sequence[Feature]) -> Sample | None:
    """None if the version has no data set with these columns, or that is gone, or the caller may not see it."""
    if not subject.version.dataset:
        return None
    names = [reading.name for reading in readings]
    try:
        dataset = datasets.get(subject.database, subject.version.dataset, subject.caller)
    except ServiceError as error:
        if error.problem["code"] != "dataset_not_found":
            raise
        return None
    dataset = datasets.aligned(dataset, [], names)
    if not {column.name for column in dataset.columns}.issuperset(names):
        return None
    return Sample(_sample(subject.database, dataset, names, readings), dataset.rows)


def _importance(subject: Subject, _: QueryOptions) -> str:
    if not subject.version.importances:
        raise not_in_file("importances")
    return importance_plot(subject.model, subject.version.importances, subject.name)


def _from_metrics(
    field: str, draw: Callable[[Model, Metrics, str], str], subject: Subject, options: MetricOptions
) -> str:
    if not subject.model.classes:
        raise not_applicable("This version predicts a number, and this plot is about classes. Plot its importance.")
    stored, asked = subject.version.metrics, options.metrics
    blocks: dict[str, Metrics] = {name: block for name in get_args(Block) if (block := getattr(stored, name, None))}
    if not blocks:
        raise not_in_file("metrics")
    if asked and asked not in blocks:
        raise not_applicable(f"This version has no {asked} metrics. Use metrics={' or '.join(blocks)}.")
    usable = [name for name, block in blocks.items() if block.get(field)]
    most_honest = (usable or list(blocks))[0]
    name = asked or most_honest
    if name not in usable:
        remedy = f"Use metrics={' or '.join(usable)}." if usable else "See the calibration plot instead."
        raise not_applicable(f"This plot cannot be drawn. {blocks[name]['undefined'].get(field, '')} {remedy}")
    return draw(subject.model, blocks[name], f"{subject.name} · {measured_on(subject.version, name, blocks[name])}")


def measured_on(version: Version, name: str, metrics: Metrics) -> str:
    if metrics.get("method") == "prequential":
        return f"evaluation of version {version.parent} on the {counted(metrics['rows'], 'new row')}"
    if name == "evaluation":
        method = _METHODS.get(metrics["method"], metrics["method"]).format(folds=metrics.get("folds"))
        return f"evaluation by {method}, on {counted(metrics['rows'], 'row')}"
    rows = counted(metrics["rows"], f"{name.replace('_', '-')} row")
    if name == "validation" and (version.request or {}).get("validation_dataset") in version.seen_datasets:
        return f"on {rows}, which it was pruned on"
    return f"on {rows}" + (", which flatter it" if name == "training" else "")


_SHARED: dict[str, Callable[[Subject, Any], str]] = {
    "boundary": _boundary,
    "dependence": _dependence,
    "importance": _importance,
    "roc": partial(_from_metrics, METRIC_PLOTS["roc"], roc_plot),
    "calibration": partial(_from_metrics, METRIC_PLOTS["calibration"], calibration_plot),
    "confusion": partial(_from_metrics, METRIC_PLOTS["confusion"], confusion_plot),
}
