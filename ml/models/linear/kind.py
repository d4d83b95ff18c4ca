"""Logistic and linear regression, as the rest of the service knows them. They differ only in the loss and the link."""

from dataclasses import replace
from functools import partial

from ml.export.formats import onnx_export, sql_export
from ml.models.kind import Algorithm, Kind, Offer, View, lazily
from ml.models.linear import check, plots, sql
from ml.models.linear.coefficients import Coefficients, coefficient_view
from ml.models.linear.explain import LinearExplainer
from ml.models.linear.model import LinearModel, facts_of, specimen
from ml.models.linear.params import LinearParams, LogisticParams
from ml.models.linear.report import LinearFacts

_NO_COEFFICIENTS = "Only a logistic or a linear model has coefficients."

_regression = partial(
    Algorithm,
    fit=lazily("ml.models.linear.learner:fit"),
    facts=LinearFacts,
    update=lazily("ml.models.linear.learner:update"),
    fits_lines=True,
    against_overfitting="Raise l2",
)

LOGISTIC = Kind(
    algorithms={
        "logistic": _regression(
            "Logistic regression: a coefficient and an odds ratio for each feature.",
            LogisticParams,
            title="logistic regression",
            tasks=("classification",),
            warm_up={"l1": 1.0},
        )
    },
    load=LinearModel.from_json,
    check=check.check_logistic,
    explainer=lambda model: LinearExplainer(model.predictor),
    importance_of="the spread of the scores",
    explains="score",
    means=lambda fitted: fitted.basis.means,
    views={
        "coefficients": View(
            coefficient_view,
            description="A logistic or linear model's coefficients in the columns' own units, with their standard "
            "errors where those are valid.",
            shape=Coefficients,
            if_absent=_NO_COEFFICIENTS,
            code_if_absent="not_logistic",
        )
    },
    plots={
        "coefficients": Offer(plots.coefficient_plot, if_absent=_NO_COEFFICIENTS),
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

LINEAR = replace(
    LOGISTIC,
    algorithms={
        "linear": _regression(
            "Linear regression: a coefficient for each feature, by least squares, ridge or lasso.",
            LinearParams,
            title="linear regression",
            tasks=("regression",),
        )
    },
    check=check.check_linear,
    specimen=None,
)
