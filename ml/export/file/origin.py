"""How a file's model was made: as the file says, or else as far as the model shows."""

import numpy as np

from ml.base.messages import Notice, notice, quote_some
from ml.export.file.faults import parsed, require
from ml.export.file.shapes import Origin
from ml.models.algorithms import ALGORITHMS
from ml.models.linear.model import LogisticModel
from ml.models.linear.params import LogisticParams
from ml.models.model import Model
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.model import TreeModel


def checked_origin(origin: Origin, model: Model) -> Origin:
    fitted, names = model.predictor, set(model.schema.names)
    require(origin.algorithm in ALGORITHMS, "origin.algorithm", f"must be one of {quote_some(list(ALGORITHMS))}")
    params = parsed(ALGORITHMS[origin.algorithm].params, origin.params, "origin", "params")
    logistic = isinstance(fitted, LogisticModel)
    require(isinstance(params, LogisticParams) == logistic, "origin.algorithm", "must suit the kind of model")
    if isinstance(params, LogisticParams) and isinstance(fitted, LogisticModel):
        one_vs_rest = params.multiclass == "ovr" and len(model.classes) > 2
        require(one_vs_rest == fitted.one_vs_rest, "origin.params.multiclass", "must agree with the model")
        paired = params.interactions == "all" or all(names.issuperset(pair) for pair in params.interactions)
        require(paired, "origin.params.interactions", "must name features")
    require(origin.weight not in {*names, model.target}, "origin.weight", "must be neither a feature nor the target")
    weights = origin.class_weights
    require(weights is None or len(weights) == len(model.classes), "origin.class_weights", "needs one for each class")
    require(names.issuperset(origin.importances or ()), "origin.importances", "must name features")
    return origin


def inferred_origin(model: Model) -> tuple[Origin, Notice]:
    fitted, more = model.predictor, ""
    if isinstance(fitted, LogisticModel):
        unpenalised = fitted.references or fitted.has_reference_class or fitted.standard_errors is not None
        params = {"l2": 0.0 if unpenalised else 1.0, "multiclass": "ovr" if fitted.one_vs_rest else "softmax"}
        origin = Origin(algorithm="logistic", params=params)
        more = f" An update would use l2 = {params['l2']}, and no row or class weights."
    else:
        assert isinstance(fitted, TreeModel)
        origin = Origin(algorithm=_tree_algorithm(fitted), params={})
    message = f"The file does not say how it was trained; it looks like {origin.algorithm}. Its answers are exact."
    return origin, notice("origin_unknown", message + more)


def _tree_algorithm(fitted: TreeModel) -> str:
    tree, *others = fitted.trees
    if others:
        return "forest"
    if OBLIQUE in tree.nodes["feature"] or OBLIQUE in tree.candidates["feature"]:
        return "oblique"
    if max(tree.nodes["children"].max(), tree.candidates["branches"].max(initial=0)) <= 2:
        return "cart"
    # A node's first candidate is its choice. ID3 takes the best score, and C4.5 need not.
    chosen = np.repeat(tree.nodes["first_candidate"], tree.nodes["candidates"])
    return "c45" if np.any(tree.candidates["score"] > tree.candidates["score"][chosen] + 1e-9) else "id3"
