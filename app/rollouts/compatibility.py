"""Whether a version can take another's place without its callers noticing anything but the answers."""

import numpy as np

from app.base.errors import ServiceError
from app.base.logs import log_failure
from app.registry.cache import ModelCache
from app.registry.loading import Loaded
from ml.base.messages import quote, quote_some
from ml.models.model import Model
from ml.table.batches.binding import match_names


def tried(models: ModelCache, name: str, number: int) -> Loaded:
    """The version, once it has loaded and answered a row."""
    try:
        loaded = models.get(name, number)
        names = loaded.model.inputs.names
        if np.isfinite(loaded.model.outputs(loaded.decoder.named([dict.fromkeys(names)]))).all():
            return loaded
    except (ValueError, LookupError, TypeError) as error:
        log_failure("version_unusable", error)
    detail = f"Version {number} is damaged and cannot answer, so the alias stays. Train it again, or restore a backup."
    raise ServiceError(409, "version_unusable", detail)


def breakages(old: Model, new: Model, by_position: bool) -> list[str]:
    """What the new model does that callers of the old one are not ready for."""
    found = []
    if not match_names([new.target], [old.target]):
        found.append(f"predicts {quote(new.target)}, not {quote(old.target)}")
    places = match_names(new.inputs.names, old.inputs.names)
    if added := [name for name in new.inputs.names if name not in places]:
        found.append(f"needs the new feature{'s' * (len(added) > 1)} {quote_some(added)}")
    elif by_position and [places[name] for name in new.inputs.names] != list(range(len(old.inputs.names))):
        found.append("has other features or another order of them, and callers have sent rows without names")
    for feature in new.inputs.features:
        if feature.name in places and (before := old.inputs.features[places[feature.name]].type) != feature.type:
            found.append(f"takes {quote(feature.name)} as {feature.type}, not as {before}")
    if list(map(repr, new.classes)) != list(map(repr, old.classes)):
        found.append(f"answers with {_answers(new)}, not with {_answers(old)}")
    return found


def _answers(model: Model) -> str:
    return f"the classes {quote_some(model.classes)}" if model.classes else "numbers"
