"""Boosted trees in ONNX."""

from ml.export.onnx.graph import Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.links import linked
from ml.models.trees.boosted.export.ensembles import ensembles_by_score
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.export.onnx import tree_outputs


def boosted_outputs(op: Graph, fitted: BoostedModel, inputs: Inputs) -> str:
    return linked(op, fitted.link, boosted_scores(op, fitted, inputs))


def boosted_scores(op: Graph, fitted: BoostedModel, inputs: Inputs) -> str:
    return op("Concat", *(tree_outputs(op, ensemble, inputs) for ensemble in ensembles_by_score(fitted)), axis=1)
