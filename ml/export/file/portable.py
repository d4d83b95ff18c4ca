"""A model file: the JSON that a version stores, with its origin. One that comes in is trusted in nothing."""

from typing import NamedTuple

import orjson

from ml.base.messages import InputError, Notice, quote_some
from ml.export.file.check_model import check_model, checked_terms
from ml.export.file.check_tables import check_intervals
from ml.export.file.faults import parsed, require
from ml.export.file.origin import checked_origin, inferred_origin
from ml.export.file.shapes import Origin, StoredModel
from ml.models.kinds import KINDS, kind_named
from ml.models.model import FORMAT_VERSION, Model
from ml.table.formats.strict_json import parse_json


class Imported(NamedTuple):
    model: Model
    origin: Origin
    notices: list[Notice]


def write_model(model: Model, origin: Origin) -> bytes:
    return model.dump().removesuffix(b"}") + b',"origin":' + orjson.dumps(origin.model_dump()) + b"}"


def read_model(body: bytes, most_features: int) -> Imported:
    checked, origin = _checked(body, most_features)
    model = Model.load(checked)
    if origin:
        return Imported(model, checked_origin(origin, model), [])
    origin, warning = inferred_origin(model)
    return Imported(model, origin, [warning])


def _checked(body: bytes, most_features: int) -> tuple[bytes, Origin | None]:
    document = parse_json(body)
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError("newer_format", "The model was saved by a newer Melonserve. Upgrade this one to use it.")
    file = parsed(StoredModel, document)
    check_model(file, most_features)
    require(file.kind in KINDS, "kind", f"must be one of {quote_some(list(KINDS))}")
    terms = checked_terms(file).schema
    kind_named(file.kind).check(file.fitted, terms, len(file.classes))
    if file.intervals:
        check_intervals(file.intervals, terms, len(file.classes))
    # Some JSON writers leave out a null.
    return orjson.dumps({"calibration": None, "threshold": None, **document}), file.origin
