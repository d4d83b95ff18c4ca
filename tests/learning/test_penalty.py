"""`l2: "auto"`. Made-up tables have effects of a known spread, whose best penalty is one over their variance."""

import numpy as np
import orjson
import pytest
from sklearn.metrics import log_loss

from ml.base.messages import InputError
from ml.evaluation.ties import Ties
from ml.export.file.portable import read_model
from tests.support.data import mixed, numbered, watermelon
from tests.support.learn import fit_logistic, learn
from tests.support.oracles import by_hand, converged_scikit_learn


def chosen(table, target="y", **request):
    return learn(table, "logistic", target, **request).facts["chosen_l2"]


def named(codes):
    return [f"level {code}" for code in codes]


def shops(rows=6000):
    """The shops' effects have a standard deviation of 0.5, and the tills have none."""
    random = np.random.default_rng(0)
    (shop, till), x = random.integers(0, 150, (2, rows)), random.normal(size=rows)
    score = x + random.normal(0, 0.5, 150)[shop]
    return {"x": x, "shop": named(shop), "till": named(till), "y": score + random.logistic(size=rows) > 0}


def test_each_category_gets_the_penalty_of_its_own_effects():
    penalties = chosen(shops())["categories"]
    assert 4 / 1.5 < penalties["shop"] < 4 * 1.5
    assert penalties["till"] > 25


@pytest.mark.parametrize(("rows", "columns", "classes"), [(2000, 100, 2), (2000, 40, 5)])
def test_numbers_get_the_penalty_of_their_effects(rows, columns, classes):
    random = np.random.default_rng(0)
    matrix, effects = random.normal(size=(rows, columns)), random.normal(0, 0.2, (columns, classes))
    if classes == 2:
        effects[:, 0] = 0.0
    target = (matrix @ effects + random.gumbel(size=(rows, classes))).argmax(axis=1)
    assert 25 / 2 < chosen(numbered(matrix, target))["numbers"] < 25 * 2


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "gradient"])
@pytest.mark.parametrize("target", ["y", "colour"])
def test_the_model_is_the_optimum_under_the_penalties_that_it_shows(solver, target):
    table = mixed()
    features = {name: table[name] for name in ("age", "size")}
    params = {"solver": solver, "max_iterations": 20_000}
    learned = learn(table, "logistic", target, features=list(features), params=params)
    penalties = learned.facts["chosen_l2"]
    # A column's penalty is the same as a scale for it.
    design = np.hstack(
        [
            by_hand({"age": table["age"]}) / np.sqrt(penalties["numbers"]),
            by_hand({"size": table["size"]}) / np.sqrt(penalties["categories"]["size"]),
        ]
    )
    expected = converged_scikit_learn(design, table[target], 1.0).predict_proba(design)
    np.testing.assert_allclose(learned.outputs(table), expected, atol=1e-6, rtol=0)


def test_a_wide_table_gets_about_the_best_penalty_in_hindsight():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1200, 150))
    target = matrix @ random.normal(0, 0.2, 150) + random.logistic(size=1200) > 0
    table, new = numbered(matrix[:200], target[:200]), numbered(matrix[200:], target[200:])
    automatic, *fixed = (
        log_loss(new["y"], learn(table, "logistic", params={"l2": l2}).outputs(new)) for l2 in ("auto", 1, 10, 50, 250)
    )
    assert automatic < 1.03 * min(fixed) < 0.7 * fixed[0]


def test_a_rare_level_is_shrunk_more_than_a_common_one_with_the_same_share():
    levels = ["usual"] * 400 + ["common"] * 200 + ["rare"] * 4
    ratios = learn({"c": levels, "y": [0, 1] * 200 + [0, 1, 1, 1] * 51}, "logistic").coefficients
    assert 0 < ratios["c=rare"] < 0.8 * ratios["c=common"] < ratios["c=common"] < np.log(3)
    assert ratios["c=common"] > 0.9 * np.log(3)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("spread", [1, 5])
def test_the_unit_of_the_weights_does_not_matter(unit, spread):
    table, weights = mixed(), np.random.default_rng(0).integers(1, spread + 1, 300)
    usual, scaled = (learn({**table, "w": weights * factor}, "logistic", weight="w") for factor in (1, unit))
    np.testing.assert_allclose(scaled.outputs(table), usual.outputs(table), atol=1e-6)


def test_a_table_of_counts_is_worth_all_that_it_counts():
    counts = {"c": list("aabb"), "n": [1_000_000, 1_000_000, 1_000_000, 1_050_000], "y": [0, 1, 0, 1]}
    assert learn(counts, "logistic", weight="n").coefficients["c=a"] == pytest.approx(-np.log(1.05), rel=0.01)


def test_few_rows_and_separable_ones_give_moderate_models():
    assert 0.25 <= chosen(watermelon("3.0a"), "好瓜")["numbers"] <= 4
    table = {"x": list(range(40)), "y": [0] * 20 + [1] * 20}
    learned = learn(table, "logistic", features=["x"])
    assert (learned.predict(table), learned.facts["convergence"]["status"]) == (table["y"], "converged")
    assert 0.1 < learned.outputs(table)[19, 1] < 0.5


@pytest.mark.parametrize("categories", [False, True])
def test_what_only_tells_entities_apart_is_shrunk(categories):
    random, person = np.random.default_rng(0), np.repeat(np.arange(80), 10)
    traits = random.integers(0, 20, (30, 80))[:, person]
    table = {"town": named(traits[0])} if categories else {f"x{index}": one for index, one in enumerate(traits)}
    table["y"] = random.normal(0, 3, 80)[person] + random.logistic(size=800) > 0

    def spread(ties):
        model, problem = fit_logistic(table, ties)
        return model.predictor.predict(problem.matrix(slice(None)))[:, 1].std()

    assert spread(Ties(person, person)) < 0.5 * spread(Ties())


@pytest.mark.parametrize("lasts", [False, True])
def test_forward_in_time_only_a_lasting_effect_is_kept(lasts):
    random, rows = np.random.default_rng(0), np.arange(6000)
    shop, effects = random.integers(0, 40, len(rows)), random.normal(0, 1.5, (6, 40))
    table = {"shop": named(shop), "y": effects[0 if lasts else rows // 1000, shop] + random.logistic(size=6000) > 0}
    shuffled, forward = (
        fit_logistic(table, ties)[0].facts.chosen_l2["categories"]["shop"] for ties in (Ties(), Ties(times=rows * 1.0))
    )
    assert forward < 3 * shuffled if lasts else forward > 10 * shuffled


@pytest.mark.parametrize(
    "request_",
    [
        {"params": {"interactions": "all"}},
        {"params": {"l1": 1}},
        {"params": {"l1": 1e9}},
        {"class_weight": "balanced"},
        {"target": "colour", "params": {"multiclass": "ovr", "interactions": "all"}},
    ],
)
def test_other_settings_lose_nothing_to_a_fixed_penalty(request_):
    table, new = mixed(1000), mixed(2000, seed=1)
    automatic = learn(table, "logistic", **request_)
    fixed = learn(table, "logistic", **request_ | {"params": {**request_.get("params", {}), "l2": 1}})
    losses = [log_loss(new[automatic.model.target], one.outputs(new)) for one in (automatic, fixed)]
    assert losses[0] < 1.01 * losses[1]


def test_the_penalties_go_through_a_file_and_an_update():
    table = mixed()
    learned = learn({**table, "income": [cell or 1 for cell in table["income"]]}, "logistic")
    assert learned.facts["chosen_l2"]["gaps"] is None
    updated = learned.updated(mixed(seed=1)).model
    assert updated.predictor.penalties.tolist() == learned.model.predictor.penalties.tolist()
    assert read_model(updated.dump(), 100).origin.params["l2"] == "auto"

    file = orjson.loads(updated.dump())
    file["fitted"]["penalties"].pop()
    with pytest.raises(InputError, match=r"fitted\.penalties"):
        read_model(orjson.dumps(file), 100)
    del file["fitted"]["penalties"]
    with pytest.raises(InputError, match=r"origin\.params\.l2"):
        read_model(orjson.dumps(file | {"origin": {"algorithm": "logistic", "params": {"l2": "auto"}}}), 100)
