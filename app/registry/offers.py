"""The documents, plots and files that can be had of a version. Its record tells which, without its model."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from app.base.errors import ServiceError
from app.registry.schemas import VersionRecord
from ml.base.messages import quote
from ml.models.kind import Export, Kind, Offer, Outline
from ml.models.kinds import algorithms, kind_name_of, kind_named
from ml.models.merging import own_part
from ml.models.params import QueryOptions
from ml.table.cells.columns import LEVELLED

Chosen = TypeVar("Chosen", bound=QueryOptions)

# The plots of classes, and the figure of the metrics that each is drawn from.
METRIC_PLOTS = {"roc": "roc", "calibration": "calibration", "confusion": "confusion_matrix"}


def kind_of(record: VersionRecord) -> Kind:
    return kind_named(kind_name_of(record.algorithm))


def outline_of(record: VersionRecord, title: str = "") -> Outline:
    algorithm = algorithms()[record.algorithm]
    facts = algorithm.facts.model_construct(**{name: getattr(record, name) for name in algorithm.facts.model_fields})
    params = algorithm.params.model_construct(**record.params)
    is_weighted = bool(record.weight or record.class_weights)
    return Outline(title, params, facts, len(record.features), len(record.classes or ()), is_weighted)


def on_offer(record: VersionRecord) -> dict[str, Any]:
    """The fields of a version that follow from its kind."""
    kind, outline = kind_of(record), outline_of(record)

    def applicable(offers: Mapping[str, Offer]) -> list[str]:
        return [name for name, offer in offers.items() if offer.applies(outline)]

    exports = [name for name in applicable(kind.exports) if not lacks_words(record, kind.exports[name])]
    return {
        "kind": kind_name_of(record.algorithm),
        "explains": kind.explains if record.classes else "output",
        "views": applicable(kind.views),
        "plots": applicable(kind.plots) + _shared_plots(record),
        "exports": ["json", *exports],
    }


def lacks_words(record: VersionRecord, export: Export) -> bool:
    return export.computes and bool(record.texts)


def _shared_plots(record: VersionRecord) -> list[str]:
    numbers = sum(feature.type not in LEVELLED for feature in record.features)
    plots = ["boundary"] if record.classes and numbers >= 2 else []
    knows_its_rows = record.dataset or not record.imported_from
    plots += ["dependence"] if knows_its_rows and len(record.features) > len(record.texts) else []
    plots += ["importance"] if record.importances else []
    measured = [metrics for _, metrics in record.metrics if metrics and record.classes]
    return plots + [plot for plot, figure in METRIC_PLOTS.items() if any(metrics.get(figure) for metrics in measured)]


def options_for(what: str, own: type[Chosen], query: BaseModel, *leaving_out: str) -> Chosen:
    """One route has the options of all that it makes. These are the ones of `what`."""
    given = query.model_dump(exclude_none=True, exclude=set(leaving_out))
    for name in given:
        if name not in own.model_fields:
            remedy = f"Use {', '.join(own.model_fields)}." if own.model_fields else "It takes none."
            raise ServiceError(422, "invalid_request", f"{quote(name)} is not an option of {what}. {remedy}")
    return own_part(own, given, "invalid_request", what)
