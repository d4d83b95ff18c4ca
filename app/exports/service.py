"""A version as a file, and a file as a new version."""

from typing import NamedTuple

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.db.database import Database
from app.exports.schemas import EXPORTS, ExportOptions
from app.registry import service as registry
from app.registry.aliases import promotion_warnings
from app.registry.cache import ModelCache
from app.registry.loading import LARGE_MODEL_CHARACTERS
from app.registry.offers import kind_of, lacks_words, options_for, outline_of
from app.registry.schemas import Version, VersionMetrics, VersionRecord
from ml.base.isolation import call_isolated
from ml.base.messages import advise
from ml.export.file.portable import read_model, write_model
from ml.export.file.shapes import Origin
from ml.features.words.derivation import cannot_carry_words
from ml.models.kind import Export

JSON_TYPE = "application/json"


class File(NamedTuple):
    name: str
    media_type: str
    content: str | bytes
    version: int


def export(database: Database, models: ModelCache, name: str, ref: str, query: ExportOptions) -> File:
    version = registry.get_version(database, name, ref)
    offered = {"json": _as_json(version), **kind_of(version).exports}
    if (chosen := offered.get(query.format)) is None:
        advice = advise(f"Export it as {' or '.join(version.exports)}.", format=version.exports)
        raise ServiceError(422, "not_exportable", EXPORTS[query.format].if_absent, advice)
    if lacks_words(version, chosen):
        raise cannot_carry_words()
    options = options_for(f"format={query.format}", chosen.options, query, "format")
    content = chosen.make(models.get(name, version.version).model, outline_of(version), options)
    return File(f"{name}-v{version.version}.{chosen.extension}", chosen.media_type, content, version.version)


def _as_json(version: Version) -> Export:
    origin = Origin.model_construct(**version.model_dump(include=set(Origin.model_fields)))
    return Export(lambda model, *_: write_model(model, origin), extension="json", media_type=JSON_TYPE, computes=False)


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
        **dict(model.kind.facts_of(model.predictor)),
        dataset=None,
        seen_datasets=[],
        metrics=VersionMetrics(training=None, evaluation=None, validation=None, out_of_bag=None),
        request=None,
        fit_seconds=None,
        warnings=notices,
    )
    return registry.storable(model), record
