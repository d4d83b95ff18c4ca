"""A version as a file, and a file as a new version."""

from typing import NamedTuple

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.db.database import Database
from app.exports.schemas import EXPORTS, ExportOptions, ImportOptions
from app.registry import service as registry
from app.registry.aliases import promotion_warnings
from app.registry.cache import ModelCache
from app.registry.loading import LARGE_MODEL_CHARACTERS
from app.registry.offers import kind_of, lacks_words, options_for, outline_of
from app.registry.schemas import Version, VersionMetrics, VersionRecord
from ml.base.isolation import call_isolated
from ml.base.messages import advise
from ml.export.file.portable import Imported, write_model
from ml.export.file.shapes import Origin
from ml.features.words.derivation import cannot_carry_words
from ml.importing.foreign import Naming
from ml.importing.reading import read_any_model
from ml.models.kind import Export
from ml.models.profiles import profiled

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


def import_file(
    database: Database, name: str, body: bytes, options: ImportOptions, most_features: int, caller: Caller
) -> Version:
    dataset = None if options.dataset is None else datasets.get(database, options.dataset, caller)
    arguments = body, most_features, Naming(**options.model_dump(exclude={"dataset"}))
    imported = (
        read_any_model(*arguments) if len(body) < LARGE_MODEL_CHARACTERS else call_isolated(read_any_model, *arguments)
    )
    model, sources = imported.model, [dataset.id] if dataset else []
    if dataset:
        model = profiled(model, datasets.profile_rows(database, dataset, model))
    record, model_json = _record(imported, sources), registry.storable(model)
    with database.write() as session:
        number = registry.publish(session, name, record, model_json, set(sources), caller, None)
        unpromoted = promotion_warnings(session, name, number)
    version = registry.get_version(database, name, str(number))
    version.warnings += unpromoted
    return version


def _record(imported: Imported, sources: list[str]) -> VersionRecord:
    model, origin, notices = imported
    return VersionRecord.of(
        model,
        **origin.model_dump(),
        task="classification" if model.classes else "regression",
        **dict(model.kind.facts_of(model.predictor)),
        dataset=sources[0] if sources else None,
        seen_datasets=sources,
        metrics=VersionMetrics(training=None, evaluation=None, validation=None, out_of_bag=None),
        request=None,
        fit_seconds=None,
        warnings=notices,
    )
