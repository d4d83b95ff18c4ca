"""How a file's model was made: as the file says, or else as far as the model shows."""

from ml.base.messages import Notice, notice, quote_some
from ml.export.file.faults import parsed, require
from ml.export.file.shapes import Origin
from ml.models.kind import Guess
from ml.models.model import Model


def checked_origin(origin: Origin, model: Model) -> Origin:
    own, names = model.kind.algorithms, set(model.inputs.names)
    require(origin.algorithm in own, "origin.algorithm", f"must suit the kind of model, as {quote_some(list(own))} do")
    model.kind.check_params(model, parsed(own[origin.algorithm].params, origin.params, "origin", "params"))
    require(origin.weight not in {*names, model.target}, "origin.weight", "must be neither a feature nor the target")
    weights = origin.class_weights
    require(weights is None or len(weights) == len(model.classes), "origin.class_weights", "needs one for each class")
    require(names.issuperset(origin.importances or ()), "origin.importances", "must name features")
    return origin


def inferred_origin(model: Model) -> tuple[Origin, Notice]:
    kind = model.kind
    guess = kind.guess_origin(model.predictor) if kind.guess_origin else Guess(next(iter(kind.algorithms)), {})
    message = f"The file does not say how it was trained; it looks like {guess.algorithm}. Its answers are exact."
    warning = notice("origin_unknown", f"{message} {guess.consequence}".rstrip())
    return Origin(algorithm=guess.algorithm, params=guess.params), warning
