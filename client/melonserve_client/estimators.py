"""Models of XGBoost, LightGBM and scikit-learn, as the files that `import` takes. None is ever pickled.

The client depends on none of these libraries. Whoever holds such a model has them.
"""

import json
import math
from typing import Any, NamedTuple

from melonserve_client.errors import InvalidInputError
from melonserve_client.scikit_learn import describe


class ModelFile(NamedTuple):
    """`classes` are those that the content does not name."""

    content: bytes
    classes: list[str] | None = None


def file_of(model: Any) -> ModelFile:
    libraries = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    if "xgboost" in libraries:
        return ModelFile(bytes(_xgboost_booster(model).save_raw("json")))
    if "lightgbm" in libraries:
        booster, classes = getattr(model, "booster_", model), getattr(model, "classes_", None)
        _require_fitted(hasattr(booster, "model_to_string"))
        return ModelFile(booster.model_to_string().encode(), None if classes is None else list(map(str, classes)))
    if "sklearn" in libraries:
        _require_fitted(hasattr(model, "n_features_in_"))
        return ModelFile(json.dumps(describe(model), allow_nan=False).encode())
    wanted = "a model file's path or bytes, or a model of XGBoost, LightGBM or scikit-learn"
    raise InvalidInputError("invalid_request", f"A {type(model).__name__} cannot be imported. Pass {wanted}.")


def _xgboost_booster(model: Any) -> Any:
    """An estimator has settings that its booster does not know of."""
    if not hasattr(model, "get_booster"):
        return model
    _require_fitted(model.__sklearn_is_fitted__())
    if model.missing is not None and not math.isnan(model.missing):
        detail = f"The model takes {model.missing} for a missing value. Put NaN in its place, and train it again."
        raise InvalidInputError("not_importable", detail)
    # The mark of an estimator, which stops at its best round. A slice would lose the names of the categories.
    booster = model.get_booster().copy()
    booster.set_attr(scikit_learn="{}")
    return booster


def _require_fitted(is_fitted: bool) -> None:
    if not is_fitted:
        raise InvalidInputError("not_importable", "The model has not been fitted. Call its fit first.")
