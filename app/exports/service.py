"""A version as a file, and a file as a new version."""

from collections.abc import Callable
from typing import NamedTuple

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.db.database import Database
from app.exports.schemas import ExportOptions, Format
from app.registry import service as registry
from app.registry.aliases import promotion_warnings
from app.registry.cache import ModelCache
from app.registry.loading import LARGE_MODEL_CHARACTERS
from app.registry.schemas import Version, VersionMetrics, VersionRecord
from ml.base.isolation import call_isolated
from ml.export.file.portable import read_model, write_model
from ml.export.file.shapes import Origin
from ml.export.sql.query import to_sql
from ml.models.model import Model
from ml.models.trees.export.dot import to_dot
from ml.models.trees.export.rules import to_rules
from ml.models.trees.model import TreeModel
from ml.models.trees.tree import size_of


class File(NamedTuple):
    name: str
    media_type: str
    content: str | bytes
    version: int


class Exporter(NamedTuple):
    extension: str
    media_type: str
    options: tuple[str, ...]
    write: Callable[[Model, Version, ExportOptions], str | bytes]


def _json(model: Model, version: Version, _: ExportOptions) -> bytes:
    return write_model(model, Origin.model_construct(**version.model_dump(include=set(Origin.model_fields))))


def _onnx(model: Model, *_: object) -> bytes:
    from ml.export.onnx.model import to_onnx

    return to_onnx(model)


def _sql(model: Model, _: Version, options: ExportOptions) -> str:
    return to_sql(model, options.dialect or "sqlite", options.table or "data")


EXPORTERS: dict[Format, Exporter] = {
    "json": Exporter("json", "application/json", (), _json),
    "onnx": Exporter("onnx", "application/octet-stream", (), _onnx),
    "sql": Exporter("sql", "application/sql", ("dialect", "table"), _sql),
    "rules": Exporter("txt", "text/plain", ("index",), lambda model, _, options: to_rules(model, options.index)),
    "dot": Exporter("dot", "text/vnd.graphviz", ("index",), lambda model, _, options: to_dot(model, options.index)),
}


def export(database: Database, models: ModelCache, name: str, ref: str, options: ExportOptions) -> File:
    exporter = EXPORTERS[options.format]
    if idle := options.model_dump(exclude={"format", *exporter.options}, exclude_none=True):
        detail = f"{next(iter(idle))} does not apply to format={options.format}. Leave it out, or change the format."
        raise ServiceError(422, "invalid_request", detail)
    version = registry.get_version(database, name, ref)
    model = models.get(name, version.version).model
    if isinstance(model.predictor, TreeModel):
        model.predictor.tree_at(options.index or 0)
    content = exporter.write(model, version, options)
    return File(f"{name}-v{version.version}.{exporter.extension}", exporter.media_type, content, version.version)


def import_file(database: Database, name: str, body: bytes, most_features: int, caller: Caller) -> Version:
    if len(body) < LARGE_MODEL_CHARACTERS:
        model_json, record = _examine(body, most_features)
    else:
        model_json, record = call_isolated(_examine, body, most_features)
    with database.write() as session:
        number = registry.publish(session, name, record, model_json, set(), caller, None)
        unpromoted = promotion_warnings(session, name, number)
    version = registry.get_version(database, name, str(number))
    version.warnings += unpromoted
    return version


def _examine(body: bytes, most_features: int) -> tuple[str, VersionRecord]:
    model, origin, notices = read_model(body, most_features)
    record = VersionRecord.of(
        model,
        **origin.model_dump(),
        task="classification" if model.classes else "regression",
        size=size_of(model.predictor.trees) if isinstance(model.predictor, TreeModel) else None,
        dataset=None,
        seen_datasets=[],
        metrics=VersionMetrics(training=None, evaluation=None, validation=None, out_of_bag=None),
        request=None,
        fit_seconds=None,
        warnings=notices,
    )
    return registry.storable(model), record
