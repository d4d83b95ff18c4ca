"""Boosted trees, as the rest of the service knows them."""

from ml.export.formats import onnx_export, sql_export
from ml.models.kind import Algorithm, Kind, lazily
from ml.models.params import Shape
from ml.models.trees.boosted.check import check_fitted
from ml.models.trees.boosted.export import sql
from ml.models.trees.boosted.facts import BoostedFacts, facts_of
from ml.models.trees.boosted.model import BoostedModel, specimen
from ml.models.trees.boosted.params import BoostedParams
from ml.models.trees.boosted.shap import ShapExplainer
from ml.models.trees.boosted.terrain import terrain

# For `auto`: fewer rows have none to stop on, and each class has trees of its own.
_FEWEST_ROWS, _MOST_CLASSES = 100, 50


def enters(shape: Shape) -> bool:
    return shape.rows >= _FEWEST_ROWS and shape.classes <= _MOST_CLASSES


BOOSTED = Kind(
    algorithms={
        "boosted": Algorithm(
            "Boosted trees: hundreds of small trees, each correcting those before it. Too many to read.",
            BoostedParams,
            lazily("ml.models.trees.boosted.growing.learner:fit"),
            BoostedFacts,
            readable=False,
            title="boosted trees",
            enters=enters,
            warm_up={"trees": 5},
            warms_late=True,
        )
    },
    load=BoostedModel.from_json,
    check=check_fitted,
    explainer=lambda model: ShapExplainer(model.predictor, model.terms.input_of),
    importance_of="what the trees rely on",
    explains="score",
    means=lambda fitted: fitted.means,
    exports={
        "onnx": onnx_export("ml.models.trees.boosted.export.onnx:boosted_outputs"),
        "sql": sql_export(sql.write, sql.fits),
    },
    terrain=terrain,
    specimen=specimen,
    facts_of=facts_of,
)
