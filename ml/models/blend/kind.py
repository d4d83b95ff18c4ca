"""A blend, as the rest of the service knows it."""

from ml.export.formats import onnx_export, sql_export
from ml.models.additive.kind import ADDITIVE
from ml.models.blend import sql
from ml.models.blend.check import check_fitted
from ml.models.blend.facts import BlendFacts, facts_of
from ml.models.blend.model import BlendExplainer, BlendModel
from ml.models.blend.params import BlendParams
from ml.models.kind import Algorithm, Kind, lazily
from ml.models.trees.boosted.kind import BOOSTED
from ml.models.trees.boosted.terrain import terrain

_HALVES = {**ADDITIVE.algorithms, **BOOSTED.algorithms}

BLEND = Kind(
    algorithms={
        "blend": Algorithm(
            "The mean of an additive model and boosted trees: as a rule the most accurate, and not readable.",
            BlendParams,
            lazily("ml.models.blend.learner:fit"),
            BlendFacts,
            readable=False,
            title="a blend",
            enters=lambda shape: _HALVES["additive"].enters(shape) and _HALVES["boosted"].enters(shape),
            mean_of=("additive", "boosted"),
        )
    },
    load=BlendModel.from_json,
    check=check_fitted,
    explainer=BlendExplainer,
    importance_of="what its two models rely on",
    explains="score",
    means=lambda fitted: fitted.boosted.means,
    exports={"onnx": onnx_export("ml.models.blend.onnx:blend_outputs"), "sql": sql_export(sql.write, sql.fits)},
    terrain=lambda fitted: terrain(fitted.boosted)._replace(cuts=None, has_upright_regions=False),
    facts_of=facts_of,
)
