"""Trees and forests, as the rest of the service knows them."""

from functools import partial

from ml.export.formats import onnx_export, sql_export
from ml.models.kind import Algorithm, Export, Kind, Offer, View, lazily
from ml.models.params import Shape
from ml.models.trees import check
from ml.models.trees.explain import TreeExplainer
from ml.models.trees.export import sql
from ml.models.trees.export.dot import to_dot
from ml.models.trees.export.rules import to_rules
from ml.models.trees.facts import ForestFacts, SizeFacts, TreeFacts, is_one_tree, size_of
from ml.models.trees.model import TreeModel, WhichTree, specimen
from ml.models.trees.params import C45Params, ForestParams, Id3Params, ObliqueParams, TreeParams
from ml.models.trees.plots.terrain import terrain
from ml.models.trees.plots.tree import TreePlotOptions, tree_plot
from ml.models.trees.readable import TreeNodes, tree_view
from ml.models.trees.stretches import stretches_of

_NOT_A_TREE = "This version is not a tree."
_NO_RULES = "Only a tree has rules and a graph."
# For `auto`.
_FEWEST_FOREST_ROWS, _MOST_FOREST_CELLS = 100, 1_000_000

_one_tree = partial(
    Algorithm,
    fit=lazily("ml.models.trees.exact.learner:fit"),
    facts=TreeFacts,
    against_overfitting="Prune more, raise min_leaf_weight",
)


def _forest_enters(shape: Shape) -> bool:
    return shape.rows >= _FEWEST_FOREST_ROWS and shape.rows * len(shape.features) <= _MOST_FOREST_CELLS


TREES = Kind(
    algorithms={
        "id3": _one_tree(
            "ID3: one tree, split by information gain, with a branch for each category.",
            Id3Params,
            tasks=("classification",),
            enters=lambda shape: False,
        ),
        "c45": _one_tree(
            "C4.5: one tree, split by gain ratio, with a branch for each category.",
            C45Params,
            tasks=("classification",),
        ),
        "cart": _one_tree(
            "CART: one tree of two-way splits, pruned by cross-validation.",
            TreeParams,
            featureless={"pruning": "none", "max_depth": 0},
        ),
        "oblique": _one_tree(
            "An oblique tree, whose splits may weigh several numbers at once.",
            ObliqueParams,
            # The linear and additive models do its work better, at a fraction of its cost.
            enters=lambda shape: False,
            warm_up={},
        ),
        # Its trees are meant to fit their rows, so a gap to unseen ones is no sign of overfitting.
        "forest": Algorithm(
            "A random forest: the average of many trees, too many to read.",
            ForestParams,
            lazily("ml.models.trees.exact.forest:fit"),
            ForestFacts,
            readable=False,
            enters=_forest_enters,
            warm_up={"trees": 1},
            probe={"trees": 10, "min_leaf_weight": 2.0, "max_features": 0.5, "max_depth": 12},
        ),
    },
    load=TreeModel.from_json,
    check=check.check_fitted,
    explainer=lambda model: TreeExplainer(model.predictor),
    importance_of="what the splits gain",
    stretches=stretches_of,
    means=lambda fitted: fitted.means,
    views={
        "tree": View(
            tree_view,
            WhichTree,
            description="A tree's nodes, as a flat list, with the splits that lost at each.",
            shape=TreeNodes,
            if_absent=_NOT_A_TREE,
            code_if_absent="not_a_tree",
        )
    },
    plots={"tree": Offer(tree_plot, TreePlotOptions, if_absent=_NOT_A_TREE)},
    exports={
        "onnx": onnx_export("ml.models.trees.export.onnx:tree_outputs"),
        "sql": sql_export(sql.write, sql.fits),
        "rules": Export(to_rules, WhichTree, is_one_tree, _NO_RULES, extension="txt", media_type="text/plain"),
        "dot": Export(
            to_dot, WhichTree, is_one_tree, _NO_RULES, extension="dot", media_type="text/vnd.graphviz", computes=False
        ),
    },
    terrain=terrain,
    specimen=specimen,
    facts_of=lambda fitted: SizeFacts(size=size_of(fitted.trees)),
    guess_origin=check.guess_origin,
    check_params=check.check_params,
)
