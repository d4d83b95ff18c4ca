import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from ml.base.messages import InputError
from tests.support.data import mixed, numbered, watermelon
from tests.support.learn import learn
from tests.support.oracles import by_hand, converged_scikit_learn


def split_off(target, rows=300):
    table = mixed(rows)
    return table, {name: cells for name, cells in table.items() if name != target}


def convergence(learned):
    return learned.facts["convergence"]


@pytest.mark.parametrize("target", ["y", "colour"])
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gradient"])
def test_the_exact_solvers_reach_scikit_learns_optimum(solver, target):
    table, features = split_off(target)
    learned = learn(table, "logistic", target, params={"l2": 1, "solver": solver, "max_iterations": 20_000})
    expected = converged_scikit_learn(by_hand(features), table[target], 1.0).predict_proba(by_hand(features))
    np.testing.assert_allclose(learned.outputs(table), expected, atol=1e-6, rtol=0)
    report = convergence(learned)
    assert (report["converged"], report["solver"], len(report["losses"])) == (True, solver, report["iterations"] + 1)
    assert np.all(np.diff(report["losses"]) < 1e-9)


def test_the_textbooks_gradient_ascent_reaches_the_maximum():
    params = {"l2": 0, "solver": "gradient", "learning_rate": 0.1, "max_iterations": 1000}
    learned = learn(watermelon("3.0a"), "logistic", "好瓜", params=params)
    assert learned.coefficients == pytest.approx(
        {"密度": 3.158330, "含糖率": 12.521196, "(intercept)": -4.428865}, abs=5e-7
    )
    assert convergence(learned)["losses"][-1] == pytest.approx(8.683661)


@pytest.mark.parametrize("target", ["y", "colour"])
@pytest.mark.parametrize("rows", [60, 3000])
def test_sgd_stops_early_near_the_optimum(target, rows):
    table = mixed(rows)
    best, report = (convergence(learn(table, "logistic", target, params={"solver": s})) for s in ("newton", "sgd"))
    assert min(report["losses"]) < (1.02 if rows < 100 else 1.001) * best["losses"][-1]
    assert rows < 100 or report["status"] == "early_stopped"


@pytest.mark.parametrize(("solver", "rate"), [("gradient", 0.1), ("gradient", 1e9), ("sgd", 1e4)])
def test_a_diverging_rate_is_named_and_gives_finite_answers(solver, rate):
    table = mixed(2000)
    learned = learn(table, "logistic", params={"solver": solver, "learning_rate": rate})
    assert "diverging_learning_rate" in learned.codes
    assert np.isfinite([*convergence(learned)["losses"], *learned.outputs(table).ravel()]).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l2", [0.0, 5.0])
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gradient", "sgd"])
def test_l1_gives_scikit_learns_exact_zeros(solver, l2, classes):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(500, 12))
    target = (2 * matrix[:, :classes] + random.gumbel(size=(500, classes))).argmax(axis=1)
    learned = learn(numbered(matrix, target), "logistic", params={"l1": 25, "l2": l2, "solver": solver})
    design = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    theirs = LogisticRegression(
        C=1 / (25 + l2), l1_ratio=25 / (25 + l2), solver="saga", tol=1e-10, max_iter=10_000, random_state=0
    )
    expected = theirs.fit(design, target).coef_.ravel()
    ours = np.array([term.standardized for term in learned.terms if term.feature])
    assert (ours == 0).tolist() == (expected == 0).tolist()
    assert 0 < np.count_nonzero(ours) < len(ours) / 2
    np.testing.assert_allclose(ours, expected, atol=0.03 if solver == "sgd" else 1e-5)


@pytest.mark.parametrize("target", ["y", "colour"])
def test_l1_on_categories_has_one_optimum_for_both_exact_solvers(target):
    reports = [
        convergence(learn(mixed(), "logistic", target, params={"l1": 2, "l2": 0, "solver": s}))
        for s in ("newton", "lbfgs")
    ]
    assert [report["status"] for report in reports] == ["converged"] * 2
    assert reports[0]["losses"][-1] == pytest.approx(reports[1]["losses"][-1], rel=1e-9)


def test_one_vs_rest_equals_scikit_learn():
    table, features = split_off("colour")
    theirs = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", tol=1e-12)).fit(
        by_hand(features), table["colour"]
    )
    learned = learn(table, "logistic", "colour", params={"l2": 1, "multiclass": "ovr"})
    np.testing.assert_allclose(learned.outputs(table), theirs.predict_proba(by_hand(features)), atol=1e-6)


def test_interactions_are_computed_from_the_raw_columns():
    matrix = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    table = numbered(matrix + 5, matrix[:, 0] * matrix[:, 1] > 0)
    for interactions, count in (("all", 7), ([["x1", "x0"], ["x0", "x1"]], 5)):
        learned = learn(table, "logistic", params={"interactions": interactions})
        assert len(learned.terms) == count
        assert np.mean(np.array(learned.predict(table)) == table["y"]) > 0.95


def test_many_levels_need_no_dense_matrix():
    random = np.random.default_rng(0)
    shop, effects = random.integers(0, 10_000, 60_000), random.normal(0, 2, 10_000)
    table = {"shop": [f"s{code}" for code in shop], "y": effects[shop] + random.logistic(size=len(shop)) > 0}
    tracemalloc.start()
    learned = learn(table, "logistic")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (convergence(learned)["solver"], convergence(learned)["converged"]) == ("lbfgs", True)
    # At the optimum, each level's summed residual equals its penalty's pull.
    residuals = np.bincount(shop, table["y"] - learned.outputs(table)[:, 1])
    coefficients = learned.coefficients
    effects = np.array([coefficients.get(f"shop=s{code}", 0.0) for code in shop])
    pulls = residuals[shop] / learned.facts["chosen_l2"]["categories"]["shop"]
    np.testing.assert_allclose(pulls - pulls.mean(), effects - effects.mean(), atol=1e-5)


@pytest.mark.parametrize(
    "params",
    [
        {"learning_rate": 0.1},
        {"solver": "gradient", "patience": 2},
        {"interactions": [["age", "y"]]},
        {"interactions": [["age", "age"]]},
    ],
)
def test_settings_that_would_do_nothing_are_refused(params):
    with pytest.raises(InputError):
        learn(mixed(), "logistic", params=params)


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("y", {}),
        ("y", {"l2": 0}),
        ("y", {"l1": 3, "solver": "sgd"}),
        ("y", {"interactions": "all"}),
        ("colour", {}),
        ("colour", {"solver": "lbfgs"}),
        ("colour", {"l2": 0}),
        ("colour", {"multiclass": "ovr"}),
    ],
)
def test_a_stream_of_updates_ends_near_a_full_refit(target, params):
    table, test = mixed(3000), mixed(3000, seed=1)
    # The first batch has neither the gaps nor the level that come later.
    first = [
        row
        for row in range(300)
        if (table["size"][row] and table["income"][row] and table["colour"][row] != "blue") or target == "colour"
    ]
    learned = learn(
        {name: [cells[row] for row in first] for name, cells in table.items()}, "logistic", target, params=params
    )
    rest = [row for row in range(3000) if row not in set(first)]
    for batch in np.array_split(rest, 15):
        learned = learned.updated({name: [cells[row] for row in batch] for name, cells in table.items()})
    refit = learn(table, "logistic", target, params=params)
    for ours, theirs in zip(learned.model.inputs.features, refit.model.inputs.features, strict=True):
        assert (ours.levels, ours.had_missing) == (theirs.levels, theirs.had_missing)
        assert ours.levels or (ours.range.least, ours.range.greatest) == (theirs.range.least, theirs.range.greatest)
    for rows in (table, test):
        assert log_loss(rows[target], learned.outputs(rows)) == pytest.approx(
            log_loss(rows[target], refit.outputs(rows)), rel=0.003
        )


def test_updates_of_a_wide_model_keep_only_the_diagonal_and_still_keep_up():
    random = np.random.default_rng(0)
    shop, x = random.integers(0, 1500, 30_000), random.normal(size=30_000)
    table = {
        "shop": np.char.add("s", shop.astype(str)),
        "x": x,
        "y": random.normal(size=1500)[shop] + x + random.logistic(size=30_000) > 0,
    }
    learned = learn({name: cells[:6000] for name, cells in table.items()}, "logistic")
    (remembered,) = learned.model.predictor.stored_memory["quadratics"]
    assert remembered["diagonal"].shape == (learned.model.predictor.coefficients.size,)
    for start in range(6000, 30_000, 4000):
        learned = learned.updated({name: cells[start : start + 4000] for name, cells in table.items()})
    table["shop"] = table["shop"].tolist()
    refit = learn(table, "logistic")
    assert log_loss(table["y"], learned.outputs(table)) == pytest.approx(
        log_loss(table["y"], refit.outputs(table)), rel=0.01
    )


def test_an_update_takes_one_row_but_no_new_class():
    row = {"age": [40], "income": [20_000], "colour": ["pink"], "size": ["S"]}
    learned = learn(mixed(), "logistic")
    updated = learned.updated({**row, "y": ["yes"]})
    assert updated.codes == ["new_categories"]
    # The one row draws its level up from the middle of the others.
    assert updated.coefficients["colour=pink"] > sum(updated.coefficients[f"colour={c}"] for c in ("blue", "green")) / 3
    with pytest.raises(InputError, match="cannot add a class"):
        learned.updated({**{name: cells * 2 for name, cells in row.items()}, "y": ["yes", "maybe"]})
