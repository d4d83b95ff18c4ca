"""Linear models, as the rest of the service knows them."""

from ml.export.formats import onnx_export, sql_export
from ml.models.kind import Algorithm, Kind, Offer, View, lazily
from ml.models.linear import check, plots, sql
from ml.models.linear.coefficients import Coefficients, coefficient_view
from ml.models.linear.explain import LinearExplainer
from ml.models.linear.model import LinearModel, facts_of, specimen
from ml.models.linear.params import LogisticParams
from ml.models.linear.report import LogisticFacts

_NOT_LOGISTIC = "Only a logistic model has coefficients."

LINEAR = Kind(
    algorithms={
        "logistic": Algorithm(
            "Logistic regression: a coefficient and an odds ratio for each feature.",
            LogisticParams,
            lazily("ml.models.linear.logistic:fit"),
            LogisticFacts,
            update=lazily("ml.models.linear.logistic:update"),
            title="logistic regression",
            tasks=("classification",),
            fits_lines=True,
            against_overfitting="Raise l2",
            warm_up={"l1": 1.0},
        )
    },
    load=LinearModel.from_json,
    check=check.check_fitted,
    explainer=LinearExplainer,
    importance_of="the spread of the scores",
    explains="score",
    views={
        "coefficients": View(
            coefficient_view,
            description="A logistic model's coefficients in the columns' own units, with their standard errors "
            "where those are valid.",
            shape=Coefficients,
            if_absent=_NOT_LOGISTIC,
            code_if_absent="not_logistic",
        )
    },
    plots={
        "coefficients": Offer(plots.coefficient_plot, if_absent=_NOT_LOGISTIC),
        "loss": Offer(
            plots.loss_plot,
            applies=lambda outline: outline.facts.convergence is not None,
            if_absent="This version was not fitted by iterations, so it has no loss curve.",
        ),
    },
    exports={"onnx": onnx_export("ml.models.linear.onnx:linear_outputs"), "sql": sql_export(sql.write, sql.fits)},
    terrain=plots.terrain,
    specimen=specimen,
    facts_of=facts_of,
    guess_origin=check.guess_origin,
    check_params=check.check_params,
)
