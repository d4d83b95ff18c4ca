"""Boosted trees beside LightGBM, XGBoost and onnxruntime, each on all the cores."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import xgboost
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.report import US, figures_of, race, show_cost, show_race, show_row, shown, timed
from benchmarks.servers import load, melonserve
from ml.base.arrays import Floats
from ml.importing.reading import read_any_model
from ml.models.explanations import Explanations

_TESTED_ROWS = 20_000
_OURS = {"trees": 100, "learning_rate": 0.1, "max_leaves": 31, "min_leaf_weight": 20.0, "l2": 1.0}
# The peers draw no rows or columns, and grow every tree to its full size.
_OURS |= {"early_stopping": False, "row_share": 1.0, "max_features": "all", "split_cost": "many_levels"}
_LIGHTGBM = {"n_estimators": 100, "learning_rate": 0.1, "num_leaves": 31, "reg_lambda": 1.0, "verbose": -1}
_XGBOOST = {"n_estimators": 100, "learning_rate": 0.1, "max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}


def _tables() -> Iterator[tuple[str, pl.DataFrame, str]]:
    for rows, features in ((10_000, 20), (200_000, 28), (2_000_000, 20)):
        yield f"{rows:,} × {features}", data.numbers(rows + _TESTED_ROWS, features), "classification"
    rows = 200_000 + _TESTED_ROWS
    yield "200,000 × 20, half categories", data.mixed(rows, gaps=0.0), "classification"
    table = data.numbers(rows, 20)
    yield "200,000 × 20, 30% missing", data.with_gaps(table, 0.3), "classification"
    yield "50,000 × 20, ten classes", data.numbers(50_000 + _TESTED_ROWS, 20, 10), "classification"
    value = 2 * pl.col("y") + pl.col("x0") * pl.col("x1") + (2 * pl.col("x2")).sin()
    yield "200,000 × 20, regression", table.with_columns(y=value), "regression"


def _for_peers(table: pl.DataFrame) -> Floats | pd.DataFrame:
    """With the categories already coded, as ours are."""
    if pl.String not in table.dtypes:
        return np.ascontiguousarray(table.to_numpy())
    frame = pd.DataFrame(table.to_dict(as_series=False))
    return frame.astype({name: "category" for name, kind in table.schema.items() if kind == pl.String})


def _coded(features: Floats | pd.DataFrame) -> Floats:
    if isinstance(features, np.ndarray):
        return features
    return features.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells).to_numpy(np.float64)


def boosting(rounds: int) -> None:
    for label, table, task in _tables():
        features, target = _for_peers(table.drop("y")), table["y"].to_numpy()
        fitting, testing = slice(-_TESTED_ROWS), slice(-_TESTED_ROWS, None)
        has_classes = task == "classification"
        light = lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor
        extreme = xgboost.XGBClassifier if has_classes else xgboost.XGBRegressor
        peers = {
            "LightGBM": light(**_LIGHTGBM),
            "LightGBM, quantised": light(**_LIGHTGBM, use_quantized_grad=True),
            "XGBoost": extreme(**_XGBOOST, enable_categorical=True),
        }
        ours = Ours(table[fitting], "boosted", task, **_OURS)
        fits = {name: timed(partial(peer.fit, features[fitting], target[fitting])) for name, peer in peers.items()}
        figures = figures_of({US: ours, **fits}, rounds)
        show_race(f"100 rounds of 31 leaves, {label}", figures.pop(US), figures, 2)

        loss = partial(log_loss if has_classes else root_mean_squared_error, target[testing])
        answers = (peer.predict_proba if has_classes else peer.predict for peer in peers.values())
        theirs = [loss(answer(features[testing])) for answer in answers]
        own, leaves = loss(ours.outputs(_coded(features[testing]))), ours.trained.facts.size["leaves"]
        each = leaves / ours.trained.facts.boosting["trees"]
        show_row(f"Its test loss, at {each:.0f} leaves", f"{own:.4f}", f"{min(theirs):.4f} to {max(theirs):.4f}")
        if len(table) > 100_000:
            matrix = [8 * table[fitting].drop("y").to_numpy().size / 2**20]
            show_cost("Its memory", [ours.peak_mebibytes()], "the float64 matrix", matrix, 1.5, "MiB")


def boosted_prediction(rounds: int) -> None:
    """We and onnxruntime run LightGBM's own trees. XGBoost grows its own, of the same size."""
    matrix, target = data.classification(150_000, 28)
    (fitting, rows), settings = np.split(matrix, [50_000]), {"n_estimators": 500, "learning_rate": 0.05}
    light = lightgbm.LGBMClassifier(**_LIGHTGBM | settings).fit(fitting, target[:50_000].astype(int))
    extreme = xgboost.XGBClassifier(**_XGBOOST | settings).fit(fitting, target[:50_000]).get_booster()
    model = read_any_model(light.booster_.model_to_string().encode(), 1000).model
    with warnings.catch_warnings(action="ignore"):
        graph = convert_lightgbm(light, initial_types=[("x", FloatTensorType([None, 28]))], zipmap=False)
    session, singles = onnxruntime.InferenceSession(graph.SerializeToString()), rows.astype(np.float32)
    np.testing.assert_allclose(model.outputs(rows)[:, 1], light.booster_.predict(rows), atol=1e-12)

    # Each gets the precision that it reads.
    predictors: dict[str, tuple[Callable[[Any], object], Any]] = {
        US: (model.outputs, rows),
        "LightGBM": (light.booster_.predict, rows),
        "XGBoost": (extreme.inplace_predict, singles),
        "onnxruntime": (lambda batch: session.run(["probabilities"], {"x": batch}), singles),
    }
    one_by_one = {
        name: timed(partial(_row_by_row, predict, own[:10_000])) for name, (predict, own) in predictors.items()
    }
    race("500 trees, 10,000 rows one by one", one_by_one, rounds, 2)
    race("500 trees, 100,000 rows", {name: timed(partial(*pair)) for name, pair in predictors.items()}, rounds, 2)

    explanations, some = Explanations(model), rows[:1000]
    explainers = {
        US: lambda batch: explanations.of(batch, model.outputs(batch)),
        "LightGBM": partial(light.booster_.predict, pred_contrib=True),
    }
    explained, theirs = (explain(some) for explain in explainers.values())
    np.testing.assert_allclose(np.column_stack([explained.contributions, explained.bases]), theirs, 0, 1e-8)
    one_by_one = {name: timed(partial(_row_by_row, explain, some[:100])) for name, explain in explainers.items()}
    race("SHAP values of 500 trees, 100 rows one by one", one_by_one, rounds, 2)
    at_once = {name: timed(partial(explain, some)) for name, explain in explainers.items()}
    race("SHAP values of 500 trees, 1,000 rows", at_once, rounds, 2)


def _row_by_row(answer: Callable[[Any], object], rows: Floats) -> None:
    for row in range(len(rows)):
        answer(rows[row : row + 1])


def boosted_serving(rounds: int) -> None:
    """Over HTTP, with the defaults, beside the cheapest model."""
    table = data.mixed(20_000)
    requests = {
        "One row": ("", {"rows": table.head(1).to_dicts()}, 16),
        "1,000 rows": ("", {"rows": table.head(1000).to_dicts()}, 4),
        "One row with `reasons=3`": ("?reasons=3", {"rows": table.head(1).to_dicts()}, 16),
    }
    with melonserve(one_core=True) as server:
        for model in ("boosted", "logistic"):
            server.train(model, data.to_csv(table), algorithm=model, evaluation={"method": "none"})
        trees = server.get("/v1/models/boosted/versions/1").json()["boosting"]["trees"]

        def rate(model: str, query: str, body: object, connections: int) -> float:
            request = server.send_to(f"/v1/models/{model}/predict{query}", body).request
            return load(request, connections, 2).requests_per_second

        for work, request in requests.items():
            figures = figures_of({model: partial(rate, model, *request) for model in ("boosted", "logistic")}, rounds)
            ours, plain = (shown(median(own), "requests/s") for own in figures.values())
            show_row(f"{work} over HTTP, {trees} trees on 20 mixed columns", ours, f"`logistic`: {plain}")
