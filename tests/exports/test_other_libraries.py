"""Models of XGBoost, LightGBM and scikit-learn, each held to its own library's answers."""

import json
import pickle
import re
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from melonserve_client import Client, MelonserveError
from melonserve_client.estimators import file_of
from ml.base.messages import InputError
from ml.importing.linked import at_most_single, below_single
from ml.importing.reading import read_any_model
from ml.models.explanations import Explanations
from tests.exports.running import SQLITE_TYPES, in_onnx, in_sqlite
from tests.support.data import mixed, to_csv
from tests.support.server import KEY, expect, problem

LIGHT = {
    "n_estimators": 12,
    "num_leaves": 12,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "verbose": -1,
    "n_jobs": 1,
}
EXTREME = {"n_estimators": 12, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}


@cache
def frame(seed=0, rows=700):
    """The order of the categories is not that of their names, and `whole` has no gap in training."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "shop": pd.Categorical(random.choice([*"zyxwvuts", None], rows), categories=[*"zyxwvuts"]),
            "whole": random.integers(-3, 4, rows) * 0.1,
            "zone": pd.Categorical(random.integers(5, 80, rows), categories=range(5, 80)),
        }
    )
    score = (
        data["size"].fillna(1) * (data["whole"] > 0) + data["shop"].isin(["z", "v"]) + (data["zone"].cat.codes % 3 == 0)
    )
    return data, (score + 0.3 * random.normal(size=rows)).to_numpy()


def target(classes):
    score = frame()[1]
    return np.digitize(score, np.quantile(score, np.arange(1, classes) / classes)) if classes else score


def coded(data):
    return data.apply(
        lambda cells: cells.cat.codes.replace(-1, np.nan) if cells.dtype == "category" else cells
    ).to_numpy(float)


def imported(model):
    return read_any_model(file_of(model).content, 100).model


def matrix_for(model, rows):
    cells = rows.astype(object).to_numpy() if isinstance(rows, pd.DataFrame) else rows
    columns = [
        [feature.code(None if cell != cell else cell) for cell in own] if feature.levels else own
        for feature, own in zip(model.inputs.features, cells.T, strict=True)
    ]
    matrix = np.array(columns, float).T.copy()
    matrix[(matrix < 0) & model.inputs.categorical] = np.nan
    return matrix


def hard_rows(model):
    """New rows with gaps, whose numbers lie on our thresholds or on the next double above."""
    rows, random = frame(1)[0].copy(), np.random.default_rng(0)
    fitted = model.predictor
    features, numbers = (
        (fitted.grove.feature, fitted.grove.number)
        if fitted.kind == "boosted"
        else (fitted.nodes["feature"], fitted.nodes["threshold"])
    )
    for position, name in ((0, "size"), (2, "whole")):
        cuts = numbers[(features == position) & (np.abs(numbers) < 1e30)]
        near = random.choice([*cuts, *np.nextafter(cuts, np.inf), np.nan, 0.0, float(np.float32(-1e-35))], 500)
        rows.loc[:499, name] = near
    return rows


def answers(estimator, rows):
    return estimator.predict_proba(rows) if hasattr(estimator, "classes_") else estimator.predict(rows)[:, None]


@pytest.mark.parametrize("as_codes", [False, True], ids=["pandas", "codes"])
@pytest.mark.parametrize(
    ("classes", "params"),
    [
        (0, {}),
        (2, {"sigmoid": 0.7}),
        (3, {"subsample": 0.7, "subsample_freq": 1}),
        (0, {"objective": "quantile", "boosting_type": "dart"}),
        (0, {"min_child_samples": 600}),
    ],
)
def test_lightgbms_answers_and_shap_values_are_reproduced(classes, params, as_codes):
    kind, form = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor, coded if as_codes else pd.DataFrame
    estimator = kind(**LIGHT | params).fit(
        form(frame()[0]), target(classes), categorical_feature=[1, 3] if as_codes else "auto"
    )
    model = imported(estimator)
    rows = form(hard_rows(model))
    matrix = matrix_for(model, rows)
    expected = estimator.booster_.predict(rows).reshape(len(rows), -1)
    np.testing.assert_allclose(model.outputs(matrix)[:, -expected.shape[1] :], expected, atol=1e-13)

    explained = Explanations(model).of(matrix, model.outputs(matrix))
    theirs = estimator.booster_.predict(rows, pred_contrib=True).reshape(len(rows), -1, 5)
    own_class = theirs[np.arange(len(rows)), explained.classes if classes > 2 else 0] * params.get("sigmoid", 1)
    np.testing.assert_allclose(np.column_stack([explained.contributions, explained.bases]), own_class, 0, 1e-8)


@pytest.mark.parametrize(
    "params",
    [{"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1}, {"objective": "multiclass", "num_class": 2}],
)
def test_lightgbms_forest_and_its_two_scores_for_two_classes(params):
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1} | params, lightgbm.Dataset(frame()[0], target(2)), 5
    )
    model, rows = imported(booster), frame(1)[0]
    np.testing.assert_allclose(
        model.outputs(matrix_for(model, rows))[:, 1], booster.predict(rows).reshape(700, -1)[:, -1]
    )


@pytest.mark.parametrize("as_codes", [False, True], ids=["pandas", "codes"])
@pytest.mark.parametrize(
    ("classes", "params"),
    [
        (0, {}),
        (2, {"max_cat_to_onehot": 20}),
        (3, {"num_parallel_tree": 2}),
        (2, {"booster": "dart", "rate_drop": 0.3}),
        (0, {"objective": "reg:absoluteerror", "tree_method": "approx", "gamma": 5.0}),
    ],
)
def test_xgboosts_answers_are_reproduced_with_its_thresholds_to_the_bit(classes, params, as_codes):
    kind, form = xgboost.XGBClassifier if classes else xgboost.XGBRegressor, coded if as_codes else pd.DataFrame
    types = {"feature_types": ["q", "c", "q", "c"]} if as_codes else {}
    estimator = kind(**EXTREME | params | types).fit(form(frame()[0]), target(classes))
    model, _, notices = read_any_model(file_of(estimator).content, 100)
    assert ("categories_as_codes" in [notice["code"] for notice in notices]) == as_codes
    rows = form(hard_rows(model))
    np.testing.assert_allclose(model.outputs(matrix_for(model, rows)), answers(estimator, rows), atol=2e-6)


def test_xgboosts_shap_values_and_its_pruned_trees():
    data = coded(frame()[0])
    estimator = xgboost.XGBRegressor(n_estimators=8, tree_method="exact", gamma=3.0, n_jobs=1).fit(data, target(0))
    model = imported(estimator)
    explained = Explanations(model).of(data.copy(), model.outputs(data.copy()))
    theirs = estimator.get_booster().predict(xgboost.DMatrix(data), pred_contribs=True)
    np.testing.assert_allclose(np.column_stack([explained.contributions, explained.bases]), theirs, atol=1e-5)


def test_after_early_stopping_each_of_xgboosts_interfaces_keeps_its_own_trees(tmp_path):
    (data, score), (rows, _) = frame(), frame(1)
    estimator = xgboost.XGBRegressor(**EXTREME | {"n_estimators": 60, "early_stopping_rounds": 5, "learning_rate": 0.9})
    estimator.fit(data, score, eval_set=[frame(1)], verbose=False)
    estimator.save_model(tmp_path / "model.json")
    of_estimator = read_any_model((tmp_path / "model.json").read_bytes(), 100)
    of_booster = read_any_model(file_of(estimator.get_booster()).content, 100)
    with_all_trees = estimator.get_booster().inplace_predict(rows)
    for model, expected in (
        (of_estimator.model, estimator.predict(rows)),
        (imported(estimator), estimator.predict(rows)),
        (of_booster.model, with_all_trees),
    ):
        np.testing.assert_allclose(model.outputs(matrix_for(model, rows))[:, 0], expected, atol=1e-5)
    assert "trees_after_best" in [notice["code"] for notice in of_booster.notices]


@given(st.floats(width=32, allow_infinity=False, allow_nan=False), st.floats(-1, 1))
def test_thresholds_part_the_doubles_just_where_single_precision_does(single, nudge):
    with np.errstate(over="ignore"):
        [below] = below_single(np.array([single]))
        assert np.float32(below) < np.float32(single) <= np.float32(np.nextafter(below, np.inf))
        double = single * (1 + 1e-7 * nudge)
        [at_most] = at_most_single(np.array([double]))
        assert float(np.float32(at_most)) <= double < float(np.float32(np.nextafter(at_most, np.inf)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "classes", "kind"),
    [
        (linear_model.LogisticRegression(), 2, "logistic"),
        (linear_model.LogisticRegression(), 3, "logistic"),
        (linear_model.SGDClassifier(loss="log_loss", alpha=1, random_state=0), 3, "logistic"),
        (linear_model.Lasso(0.01), 0, "linear"),
        (linear_model.LinearRegression(fit_intercept=False), 0, "linear"),
        (tree.DecisionTreeClassifier(class_weight="balanced", random_state=0), 3, "trees"),
        (tree.DecisionTreeRegressor(min_samples_leaf=3, random_state=0), 0, "trees"),
        (ensemble.RandomForestClassifier(5, random_state=0), 2, "trees"),
        (ensemble.ExtraTreesRegressor(5, random_state=0), 0, "trees"),
        (ensemble.GradientBoostingClassifier(n_estimators=8), 3, "boosted"),
        (ensemble.GradientBoostingClassifier(n_estimators=8, loss="exponential"), 2, "boosted"),
        (ensemble.GradientBoostingRegressor(n_estimators=8, loss="huber"), 0, "boosted"),
        (ensemble.HistGradientBoostingClassifier(max_iter=8), 3, "boosted"),
        (ensemble.HistGradientBoostingRegressor(max_iter=8), 0, "boosted"),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else None,
)
def test_scikit_learns_answers_are_reproduced(estimator, classes, kind):
    def form(data):
        if type(estimator).__name__.startswith("Hist"):
            return data
        return coded(data) if kind == "trees" else np.nan_to_num(coded(data))

    model = imported(estimator.fit(form(frame()[0]), target(classes)))
    rows = form(hard_rows(model) if kind in ("trees", "boosted") else frame(1)[0])
    assert model.predictor.kind == kind
    np.testing.assert_allclose(model.outputs(matrix_for(model, rows)), answers(estimator, rows), atol=1e-12)


class Clipped(linear_model.LinearRegression):
    def predict(self, rows):
        return super().predict(rows).clip(0.5, 0.6)


def with_level(name):
    return frame()[0].assign(shop=frame()[0]["shop"].cat.rename_categories({"z": name}))


NUMBERS = np.nan_to_num(coded(frame()[0]))


@pytest.mark.parametrize(
    ("estimator", "rows", "labels", "named"),
    [
        (lightgbm.LGBMRegressor(**LIGHT, objective="poisson"), NUMBERS, target(3), "'poisson'"),
        (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), NUMBERS, target(3), "regression sqrt"),
        (lightgbm.LGBMClassifier(**LIGHT, objective="multiclassova"), NUMBERS, target(3), "multiclassova"),
        (lightgbm.LGBMRegressor(**LIGHT, linear_tree=True), NUMBERS, target(0), "linear_tree"),
        (lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True), NUMBERS, target(0), "zero_as_missing"),
        (lightgbm.LGBMRegressor(**LIGHT), with_level("?"), target(0), "'\\?'.*'shop'"),
        (lightgbm.LGBMRegressor(**LIGHT), with_level(" y"), target(0), "'shop'.*spaces"),
        (
            lightgbm.LGBMRegressor(**LIGHT),
            frame()[0].assign(shop=frame()[0]["shop"].cat.as_ordered()),
            target(0),
            "unordered",
        ),
        (xgboost.XGBRegressor(**EXTREME, objective="count:poisson"), NUMBERS, target(3), "count:poisson"),
        (xgboost.XGBRegressor(n_estimators=2, booster="gblinear", n_jobs=1), NUMBERS, target(0), "gblinear"),
        (xgboost.XGBRegressor(**EXTREME), NUMBERS, NUMBERS[:, :2], "several targets"),
        (xgboost.XGBRegressor(**EXTREME, missing=-999), NUMBERS, target(0), "-999"),
        (make_pipeline(StandardScaler(), linear_model.Ridge()), NUMBERS, target(0), "Pipeline"),
        (linear_model.PoissonRegressor(), NUMBERS, target(3), "PoissonRegressor"),
        (linear_model.RidgeClassifier(), NUMBERS, target(2), "no probabilities"),
        (linear_model.Ridge(), NUMBERS, NUMBERS[:, :2], "several targets"),
        (ensemble.IsolationForest(n_estimators=2), NUMBERS, None, "IsolationForest"),
        (Clipped(), NUMBERS, target(0), "Clipped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_reproduced_is_refused_by_name(estimator, rows, labels, named):
    with pytest.raises((InputError, MelonserveError), match=named) as refused:
        imported(estimator.fit(rows, labels))
    assert refused.value.code == "not_importable"


def test_names_that_xgboost_may_have_cut_short_are_never_guessed():
    data = with_level("é1")
    estimator = xgboost.XGBRegressor(**EXTREME).fit(data, target(0))
    if tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 4):
        assert "é1" in imported(estimator).inputs.features[1].levels
    else:
        with pytest.raises(InputError, match="not ASCII"):
            imported(estimator)


@cache
def sound_file(library):
    small = {"n_estimators": 2, "max_depth": 3}
    if library == "scikit-learn":
        return file_of(
            ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=3).fit(frame()[0], target(2))
        ).content
    estimator = (
        lightgbm.LGBMClassifier(**LIGHT | small) if library == "LightGBM" else xgboost.XGBClassifier(**EXTREME | small)
    )
    return file_of(estimator.fit(frame()[0], target(3))).content


@settings(max_examples=300)
@given(
    library=st.sampled_from(["LightGBM", "XGBoost", "scikit-learn"]),
    seed=st.integers(0, 10**6),
    new=st.sampled_from(
        [
            b"",
            b"0",
            b"1",
            b"2",
            b"-1",
            b"-7",
            b"31",
            b"1e308",
            b"4294967295",
            b"1e-320",
            b"NaN",
            b"1,1",
            b"1 1",
            b"9" * 30,
        ]
    ),
)
def test_a_damaged_file_is_refused_or_gives_a_model_that_answers(library, seed, new):
    file, random = sound_file(library), np.random.default_rng(seed)
    head, settings_of_lightgbm, tail = file.partition(b"\nparameters:")
    numbers = list(re.finditer(rb"-?\d[\d.eE+-]*", head))
    chosen = numbers[random.integers(len(numbers))]
    try:
        model = read_any_model(
            head[: chosen.start()] + new + head[chosen.end() :] + settings_of_lightgbm + tail, 100
        ).model
    except InputError:
        return
    matrix = np.zeros((40, len(model.inputs.names)))
    matrix[::2] = np.nan
    assert np.isfinite(model.outputs(matrix)).all()
    assert np.isfinite(Explanations(model).of(matrix, model.outputs(matrix)).contributions).all()


@pytest.mark.parametrize("library", ["LightGBM", "XGBoost"])
def test_a_file_is_read_as_windows_saves_it_and_refused_when_cut_short(library):
    file = sound_file(library)
    on_windows = (
        file.replace(b"\n", b"\r\n") if library == "LightGBM" else json.dumps(json.loads(file), indent=2).encode()
    )
    assert read_any_model(b"\xef\xbb\xbf" + on_windows, 100).model.dump() == read_any_model(file, 100).model.dump()
    for length in (len(file) // 3, len(file) - 700, len(file) - 20):
        with pytest.raises(InputError, match="cut short"):
            read_any_model(file[:length], 100)


def test_a_short_file_cannot_ask_for_broken_names_or_millions_of_levels():
    with pytest.raises(InputError, match="names of its categories"):
        read_any_model(sound_file("LightGBM").replace(b'[["z"', b'[["\\ud800"'), 100)
    estimator = lightgbm.LGBMRegressor(**LIGHT).fit(coded(frame()[0]), target(0), categorical_feature=[1])
    with pytest.raises(InputError, match="highest codes"):
        read_any_model(file_of(estimator).content.replace(b" -1:", b" -1:2000000000:", 1), 100)


def test_other_files_are_told_what_to_do_instead(api, name):
    api.train(name, mixed(), algorithm="logistic", evaluation={"method": "none"})
    booster = xgboost.XGBRegressor(**EXTREME).fit(NUMBERS, target(0)).get_booster()
    files = {
        "pickle": pickle.dumps(booster),
        "ONNX": api.get(f"/v1/models/{name}/versions/1/export?format=onnx").content,
        "binary": bytes(booster.save_raw("ubj")),
        "dump": f"[{booster.get_dump(dump_format='json')[0]}]".encode(),
    }
    for word, file in files.items():
        detail = problem(api.post(f"/v1/models/{name}/import", content=file), 422, "not_importable")["detail"]
        assert word in detail
        assert "save_model" in detail
    own = api.get(f"/v1/models/{name}/versions/1/export").content
    problem(api.post(f"/v1/models/{name}/import?target=z", content=own), 422, "invalid_request")
    problem(
        api.post(f"/v1/models/{name}/import?classes=a&classes=b", content=sound_file("XGBoost")), 422, "invalid_request"
    )
    assert len(api.fetch(f"/v1/models/{name}/versions")["items"]) == 1


def test_an_imported_model_is_a_version_like_any_other(api, name):
    data, new = (pd.DataFrame(mixed(500, seed)).astype({"colour": "category", "size": "category"}) for seed in (0, 1))
    rows = new.drop(columns="y")
    estimator = lightgbm.LGBMClassifier(**LIGHT).fit(data.drop(columns="y"), data["y"])
    with Client(str(api.base_url), KEY) as client:
        client.train(name, data, "y", algorithm="logistic", positive_class="yes", evaluation={"method": "none"})
        unnamed = client.import_model(f"{name}-unnamed", estimator.booster_)
        version = client.import_model(name, estimator, target="y", data=data)
        assert (version.imported_from, version.classes, version.boosting["trees"]) == ("LightGBM", ["no", "yes"], 12)
        assert (unnamed.target, unnamed.classes, unnamed.warnings[0]["code"]) == ("target", [0, 1], "names_assumed")
        assert {"dependence", "importance", "boundary"} <= set(version.plots)
        for model, found in ((name, version), (unnamed.model, unnamed)):
            assert all(client.plot(model, plot, version=found.version).startswith("<svg") for plot in found.plots)
        assert client.compare(name, new, (1, 2))["rows"] == 500
        expect(api.move(name, 1, canary={"version": 2, "share": 0.5}), 200)

    columns = {column: cells for column, cells in mixed(500, 1).items() if column != "y"}
    answer = expect(api.post(f"/v1/models/{name}/predict?version=2&reasons=2", content=to_csv(columns)), 200)
    np.testing.assert_allclose(answer["probabilities"], estimator.predict_proba(rows), atol=1e-13)
    assert not any("average" in reason["text"] for reasons in answer["reasons"] for reason in reasons)
    path, types = f"/v1/models/{name}/versions/2/export", {one["name"]: one["type"] for one in version.features}
    by_onnx = in_onnx(api.get(f"{path}?format=onnx").content, columns, types)[1]
    by_sql = in_sqlite(
        api.get(f"{path}?format=sql").text, columns, {key: SQLITE_TYPES[kind] for key, kind in types.items()}
    )[2]
    np.testing.assert_allclose([by_onnx, by_sql], [answer["probabilities"]] * 2, atol=1e-12)

    same, older = (api.upload(table)["id"] for table in (columns, {**columns, "age": np.array(columns["age"]) + 15}))
    assert [api.fetch(f"/v1/models/{name}/drift", version=2, dataset=one)["drifted"] for one in (same, older)] == [
        False,
        True,
    ]
    problem(api.get(f"/v1/models/{name}-unnamed/drift?dataset={same}"), 409, "no_profile")


def test_an_imported_linear_model_shows_its_coefficients_and_cannot_be_updated(api, name):
    data = pd.DataFrame(NUMBERS[:, [0, 2]], columns=["a", "b"])
    estimator = linear_model.LogisticRegression().fit(data, target(2) == 1)
    with Client(str(api.base_url), KEY) as client:
        assert client.import_model(name, estimator, target="y").classes == [False, True]
        terms = client.coefficients(name)["terms"]
        np.testing.assert_allclose(
            [term["coefficient"] for term in terms], [*estimator.intercept_, *estimator.coef_[0]]
        )
        with pytest.raises(MelonserveError, match="another library"):
            client.update(name, data.assign(y=target(2) == 1))
