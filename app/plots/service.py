"""Gathering what each plot is drawn from."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, get_args

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.plots.schemas import Block, Kind, PlotOptions, ScatterOptions
from app.registry.schemas import Version
from ml.base.messages import counted, quote
from ml.evaluation.metrics import Metrics
from ml.models.linear.model import LogisticModel
from ml.models.model import Model, target_reading
from ml.models.trees.model import TreeModel
from ml.models.trees.plots.tree import tree_plot
from ml.plots.bars import coefficient_plot, importance_plot
from ml.plots.boundary import Sample, boundary_plot
from ml.plots.confusion import confusion_plot
from ml.plots.curves import calibration_plot, loss_plot, roc_plot
from ml.plots.plane import choose_axes, ranked_features
from ml.plots.scatter import choose_columns, scatter_plot
from ml.plots.wording import not_applicable
from ml.table.cells.columns import Reading, Table

_IMPORTED = "This version was imported from a file that holds no {}. Train a version here to see this plot."
_METHODS = {"loo": "leave-one-out", "kfold": "{folds}-fold cross-validation", "holdout": "a hold-out"}


class Subject(NamedTuple):
    database: Database
    caller: Caller
    version: Version
    model: Model
    options: PlotOptions

    @property
    def name(self) -> str:
        return f"{self.version.model}, version {self.version.version}"


def version_plot(kind: Kind, subject: Subject) -> str:
    draw, known = _PLOTS[kind]
    for name in subject.options.model_dump(exclude_none=True):
        if name not in known:
            remedy = f"Use {', '.join(known)}." if known else "It takes none."
            raise ServiceError(422, "invalid_request", f"{quote(name)} is not an option of the {kind} plot. {remedy}")
    return draw(subject)


def dataset_plot(database: Database, dataset_id: str, options: ScatterOptions, caller: Caller) -> str:
    dataset = datasets.get(database, dataset_id, caller)
    x, y, color = choose_columns(dataset.columns, options.x, options.y, options.color)
    table = _sample(database, dataset, [column.name for column in (x, y, color) if column])
    colours = table[color.name] if color else None
    return scatter_plot(table[x.name], table[y.name], colours, dataset.rows, dataset.name or dataset.id)


def _sample(database: Database, dataset: Dataset, names: list[str], like: Iterable[Reading] = ()) -> Table:
    from ml.plots.sampling import sample_table  # Loads polars, which a worker that only predicts never needs.

    profiles = [column for column in dataset.columns if column.name in names]
    return sample_table(datasets.parts(database, dataset), dataset.rows, profiles, like)


def _tree(subject: Subject) -> str:
    fitted, index, root = subject.model.predictor, subject.options.index or 0, subject.options.root or 0
    if not isinstance(fitted, TreeModel):
        raise not_applicable("This version is not a tree. Plot its coefficients.")
    if root >= (size := len(fitted.tree_at(index).nodes)):
        raise ServiceError(404, "node_not_found", f"This tree has no such node. Use a root below {size}.")
    return tree_plot(subject.model, fitted, index, root, subject.options.depth, subject.name)


def _boundary(subject: Subject) -> str:
    ranked = ranked_features(subject.model, subject.version.importances)
    axes = choose_axes(subject.model, ranked, subject.options.x, subject.options.y)
    return boundary_plot(subject.model, axes, ranked, _training_rows(subject, axes), subject.name)


def _training_rows(subject: Subject, axes: tuple[int, int]) -> Sample | None:
    """None if the version has no data set, or that is gone, or the caller may not see it."""
    if not subject.version.dataset:
        return None
    readings = [*(subject.model.schema.features[index] for index in axes), target_reading(subject.model)]
    names = [reading.name for reading in readings]
    try:
        dataset = datasets.aligned(datasets.get(subject.database, subject.version.dataset, subject.caller), names)
        return Sample(_sample(subject.database, dataset, names, readings), dataset.rows)
    except ServiceError as error:
        if error.problem["code"] != "dataset_not_found":
            raise
        return None


def _coefficients(subject: Subject) -> str:
    if not isinstance(subject.model.predictor, LogisticModel):
        raise not_applicable("Only a logistic model has coefficients. Plot this version's tree or importance.")
    return coefficient_plot(subject.model, subject.model.predictor, subject.version.inference, subject.name)


def _importance(subject: Subject) -> str:
    if not subject.version.importances:
        raise not_applicable(_IMPORTED.format("importances"))
    return importance_plot(subject.model, subject.version.importances, subject.name)


def _loss(subject: Subject) -> str:
    if not isinstance(subject.model.predictor, LogisticModel):
        raise not_applicable("A tree is not fitted by iterations, so it has no loss curve. Plot the tree itself.")
    if not subject.version.convergence:
        raise not_applicable(_IMPORTED.format("losses"))
    return loss_plot(subject.version.convergence, subject.name)


def _from_metrics(field: str, draw: Callable[[Model, Metrics, str], str], subject: Subject) -> str:
    if not subject.model.classes:
        raise not_applicable("This version predicts a number, and this plot is about classes. Plot its importance.")
    stored, asked = subject.version.metrics, subject.options.metrics
    blocks: dict[str, Metrics] = {name: block for name in get_args(Block) if (block := getattr(stored, name, None))}
    if not blocks:
        raise not_applicable(_IMPORTED.format("metrics"))
    if asked and asked not in blocks:
        raise not_applicable(f"This version has no {asked} metrics. Use metrics={' or '.join(blocks)}.")
    usable = [name for name, block in blocks.items() if block.get(field)]
    name = asked or (usable or list(blocks))[0]
    if name not in usable:
        remedy = f"Use metrics={' or '.join(usable)}." if usable else "See the calibration plot instead."
        raise not_applicable(f"This plot cannot be drawn. {blocks[name]['undefined'].get(field, '')} {remedy}")
    return draw(subject.model, blocks[name], f"{subject.name} · {_measured_on(subject.version, name, blocks[name])}")


def _measured_on(version: Version, name: str, metrics: Metrics) -> str:
    if metrics.get("method") == "prequential":
        return f"evaluation of version {version.parent} on the {counted(metrics['rows'], 'new row')}"
    if name == "evaluation":
        method = _METHODS.get(metrics["method"], metrics["method"]).format(folds=metrics.get("folds"))
        return f"evaluation by {method}, on {counted(metrics['rows'], 'row')}"
    rows = counted(metrics["rows"], f"{name.replace('_', '-')} row")
    if name == "validation" and version.pruning and version.pruning["measured_on"] == "validation":
        return f"on {rows}, which it was pruned on"
    return f"on {rows}" + (", which flatter it" if name == "training" else "")


_PLOTS: dict[Kind, tuple[Callable[[Subject], str], tuple[str, ...]]] = {
    "tree": (_tree, ("depth", "root", "index")),
    "boundary": (_boundary, ("x", "y")),
    "coefficients": (_coefficients, ()),
    "importance": (_importance, ()),
    "roc": (partial(_from_metrics, "roc", roc_plot), ("metrics",)),
    "calibration": (partial(_from_metrics, "calibration", calibration_plot), ("metrics",)),
    "confusion": (partial(_from_metrics, "confusion_matrix", confusion_plot), ("metrics",)),
    "loss": (_loss, ()),
}
