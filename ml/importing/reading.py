"""Any model file, told by its content. Another library's becomes one of ours, and then passes the same checks."""

import codecs
import re
from collections.abc import Callable

from ml.base.json_pieces import dump_json
from ml.base.messages import InputError, advise
from ml.export.file.faults import InvalidModelError
from ml.export.file.portable import Imported, read_model
from ml.importing.faults import not_reproducible
from ml.importing.foreign import Foreign, Naming, model_file
from ml.importing.lightgbm import read_lightgbm
from ml.importing.scikit_learn import read_scikit_learn
from ml.importing.xgboost import read_xgboost

_Reader = Callable[[bytes, int], Foreign]

_FROM_PYTHON = (
    "Load it in Python, and pass the model to the client's import_model; or send what XGBoost's "
    "save_model('model.json') or LightGBM's save_model('model.txt') writes."
)
_SAVE_MODEL = "Send what save_model writes: for XGBoost to a name that ends in .json."
# By how they begin.
_OTHER_FILES = {
    rb"\x80[\x02-\x05]|c(copy_reg|xgboost|lightgbm|sklearn)": (
        "a pickle, which can run any code, and is never opened",
        _FROM_PYTHON,
    ),
    rb"\x1f\x8b|x[\x01^\x9c\xda]|BZh|\xfd7zXZ|PK\x03\x04": ("compressed, as joblib's pickles are", _FROM_PYTHON),
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x3a]": (
        "ONNX, which lacks what explanations need",
        f"Import the model that it was made from. {_FROM_PYTHON}",
    ),
    rb"\{[LUil]|binf": ("in one of XGBoost's binary formats", _SAVE_MODEL),
    rb'\[\s*\{\s*"nodeid"|booster\[0\]:|\{\s*"name":\s*"tree"': (
        "a dump for reading, which is not the whole model",
        _SAVE_MODEL,
    ),
    rb"CBM1": ("CatBoost's, whose categories cannot be reproduced", "Train it here as boosted."),
}


def read_any_model(body: bytes, most_features: int, naming: Naming | None = None) -> Imported:
    body, naming = body.removeprefix(codecs.BOM_UTF8), naming or Naming()
    if (reader := _reader_of(body)) is None:
        _refuse_names(naming)
        return read_model(body, most_features)
    foreign = reader(body, most_features)
    document, notices = model_file(foreign, naming)
    try:
        imported = read_model(dump_json(document), most_features)
    except InvalidModelError as error:
        raise not_reproducible(f"a part beyond the limits of a model file ({error.fault})", "Train one here.") from None
    foreign.verify(imported.model)
    return imported._replace(notices=notices)


def _reader_of(body: bytes) -> _Reader | None:
    """None for one of our own, or for what is not known."""
    for beginning, (what, remedy) in _OTHER_FILES.items():
        if re.match(beginning, body):
            raise InputError("not_importable", f"This file is {what}. {remedy}")
    if re.match(rb"tree\r?\n", body):
        return read_lightgbm
    if re.match(rb'\s*\{\s*"scikit_learn"', body):
        return read_scikit_learn
    # A program that wrote it again may have changed the order of its fields.
    has_a_booster = b'"gradient_booster":' in body and b'"format_version":' not in body
    return read_xgboost if has_a_booster or re.match(rb'\s*\{\s*"learner"', body) else None


def _refuse_names(naming: Naming) -> None:
    if given := naming.model_dump(exclude_none=True):
        cause = f"A file of Melonserve's has its own names, so it takes no {' or '.join(given)}."
        raise InputError("invalid_request", cause, advice=advise("Leave that out.", **dict.fromkeys(given)))
