"""Additive models and scorecards, as the rest of the service knows them."""

from ml.export.formats import onnx_export, sql_export
from ml.models.additive import check
from ml.models.additive.export import sql
from ml.models.additive.export.card import NOT_A_SCORECARD, to_csv
from ml.models.additive.facts import AdditiveFacts, facts_of
from ml.models.additive.model import AdditiveExplainer, AdditiveModel, specimen
from ml.models.additive.params import AdditiveParams, ScorecardParams
from ml.models.additive.plots.shape import ShapeOptions, shape_plot
from ml.models.additive.plots.terrain import terrain
from ml.models.additive.shapes import Shapes, shapes_view
from ml.models.additive.stretches import stretches_of
from ml.models.kind import Algorithm, Export, Kind, Offer, Outline, View, lazily
from ml.models.params import Shape

_NO_SHAPES = "Only an additive model or a scorecard has shapes."
# For `auto`: fewer rows cannot show a curve, and each class has curves of its own, and very many are slow to fit.
_FEWEST_ROWS, _MOST_FEATURES, _MOST_CURVES = 100, 200, 1000


def _enters(shape: Shape) -> bool:
    curves = len(shape.features) * max(shape.classes - 1, 1)
    return shape.rows >= _FEWEST_ROWS and len(shape.features) <= _MOST_FEATURES and curves <= _MOST_CURVES


def _has_tables(outline: Outline) -> bool:
    return bool(outline.facts.extent["values"])


ADDITIVE = Kind(
    algorithms={
        "additive": Algorithm(
            "An additive model: a curve for each feature, and a table for a few pairs.",
            AdditiveParams,
            lazily("ml.models.additive.smoothing.learner:fit"),
            AdditiveFacts,
            title="an additive model",
            enters=_enters,
            warm_up={},
        ),
        "scorecard": Algorithm(
            "A scorecard: a few bins for each feature, each worth whole points.",
            ScorecardParams,
            lazily("ml.models.additive.scorecard.learner:fit"),
            AdditiveFacts,
            tasks=("classification",),
            most_classes=2,
            gives_points=True,
            title="a scorecard",
            enters=lambda shape: False,
            against_overfitting="Raise min_bin_share",
        ),
    },
    load=AdditiveModel.from_json,
    check=check.check_fitted,
    explainer=lambda model: AdditiveExplainer(model.predictor),
    importance_of="the spread of the scores",
    explains="score",
    stretches=stretches_of,
    points=lambda fitted: fitted.points if fitted.scale else None,
    views={
        "shapes": View(
            shapes_view,
            description="An additive model's curves and pairs, or a scorecard's bins and points.",
            shape=Shapes,
            if_absent=_NO_SHAPES,
        )
    },
    plots={"shape": Offer(shape_plot, ShapeOptions, _has_tables, _NO_SHAPES)},
    exports={
        "onnx": onnx_export("ml.models.additive.export.onnx:additive_outputs"),
        "sql": sql_export(sql.write, sql.fits),
        "csv": Export(
            to_csv,
            applies=lambda outline: isinstance(outline.params, ScorecardParams),
            if_absent=NOT_A_SCORECARD,
            extension="csv",
            media_type="text/csv",
        ),
    },
    terrain=terrain,
    specimen=specimen,
    facts_of=facts_of,
    guess_origin=check.guess_origin,
    check_params=check.check_params,
)
