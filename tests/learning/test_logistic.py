import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.data import TWO_BY_TWO, mixed, numbered, watermelon
from tests.support.learn import learn
from tests.support.oracles import by_hand, converged_scikit_learn


def test_the_watermelon_coefficients():
    learned = learn(watermelon("3.0a"), "logistic", "好瓜", ignore=["编号"], params={"l2": 0})
    assert learned.coefficients == pytest.approx(
        {"密度": 3.158330, "含糖率": 12.521196, "(intercept)": -4.428865}, abs=5e-7
    )
    assert learned.facts["convergence"]["converged"]


@settings(max_examples=30)
@given(st.integers(0, 1000), st.sampled_from([2, 3, 5]), st.sampled_from([0.01, 1.0, 50.0]), st.booleans())
def test_probabilities_equal_scikit_learn_on_mixed_columns(seed, classes, l2, weighted):
    table, random = mixed(200, seed), np.random.default_rng(seed)
    target = (np.array(table.pop("y")) == "yes") + random.integers(0, classes - 1, 200)
    weights = random.uniform(0.1, 5, 200) if weighted else np.ones(200)
    ours = learn({**table, "y": target, "w": weights}, "logistic", weight="w", params={"l2": l2})
    design = by_hand(table, weights)
    expected = converged_scikit_learn(design, target, l2, weights).predict_proba(design)
    np.testing.assert_allclose(ours.outputs(table), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_sampled_hessian_reaches_the_same_optimum(classes):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(40_000, 24)) @ random.normal(size=(24, 24))
    matrix[:, 0] = random.random(len(matrix)) < 0.0002
    target = (matrix @ random.normal(size=(24, classes)) / 10 + random.gumbel(size=(len(matrix), classes))).argmax(
        axis=1
    )
    design = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    table = numbered(matrix, target)
    expected = converged_scikit_learn(design, target, 1.0).predict_proba(design)
    np.testing.assert_allclose(learn(table, "logistic", params={"l2": 1}).outputs(table), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e6, 1e9), (1e-200, 0), (1e300, -1e300), (1, 1e15)])
def test_the_units_of_a_column_do_not_matter(scale, offset):
    learned = learn({**TWO_BY_TWO, "x": [scale * x + offset for x in TWO_BY_TWO["x"]]}, "logistic", params={"l2": 0})
    assert learned.outputs({"x": [offset, scale + offset]})[:, 1] == pytest.approx([0.25, 0.75])
    assert learned.coefficients["x"] * scale == pytest.approx(2.197225, rel=1e-6)
    assert learned.facts["convergence"]["converged"]


@pytest.mark.parametrize("l2", [0, 1, "auto"])
@pytest.mark.parametrize("target", ["y", "colour"])
def test_the_coefficients_give_the_probabilities(l2, target):
    table = mixed()
    learned = learn(table, "logistic", target, params={"l2": l2})
    mean_income = np.nanmean(np.array(table["income"], float))

    def amount(term, row):
        if term.feature is None:
            return 1.0
        cell = table[term.feature][row]
        if term.level is None:
            return mean_income if cell is None else cell
        return term.level == ("(missing)" if cell is None else cell)

    scores = np.zeros((300, len(learned.model.classes)))
    for term in learned.terms:
        scores[:, learned.model.classes.index(term.class_)] += [
            term.coefficient * amount(term, row) for row in range(300)
        ]
    np.testing.assert_allclose(learned.outputs(table), np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))


@pytest.mark.parametrize("l2", [0, 1])
def test_whole_number_weights_equal_repeated_rows(l2):
    table = mixed()
    counts = np.random.default_rng(1).integers(0, 4, 300)
    repeated = {name: np.repeat(np.array(cells, object), counts) for name, cells in table.items()}
    weighted = learn({**table, "w": counts}, "logistic", weight="w", params={"l2": l2})
    assert weighted.coefficients == pytest.approx(learn(repeated, "logistic", params={"l2": l2}).coefficients)


def test_the_reference_level_is_the_commonest_and_then_the_first_by_name():
    table = {"c": list("aabbbbcccc"), "y": [0, 1, 0, 1, 1, 1, 0, 0, 0, 1]}
    expected = {"(intercept)": np.log(3), "c=a": -np.log(3), "c=c": -np.log(9)}
    assert learn(table, "logistic", params={"l2": 0}).coefficients == pytest.approx(expected)


@pytest.mark.parametrize("l2", [0, 1])
def test_an_unknown_category_gets_the_average_level(l2):
    learned = learn({"c": list("aaaaaabbbb"), "y": [0, 0, 0, 0, 0, 1, 0, 1, 1, 1]}, "logistic", params={"l2": l2})
    chances = learned.outputs({"c": ["a", "b", "misspelt", None]})
    a, b, misspelt, missing = np.log(chances[:, 1] / chances[:, 0])
    assert [misspelt, missing] == pytest.approx([0.6 * a + 0.4 * b] * 2)


@pytest.mark.parametrize("target", ["y", "colour"])
def test_huge_inputs_give_certainty_and_never_nan(target):
    learned = learn(mixed(), "logistic", target, features=["age", "income"])
    chances = learned.outputs({"age": [1e300, -1e300, 1.7e308], "income": [1, 1, -1.7e308]})
    assert sorted(chances.ravel()) == [0.0] * (chances.size - 3) + [1.0] * 3


def test_separation_names_its_column():
    learned = learn({"x": [0] * 5 + [1] * 5, "y": ["no"] * 5 + ["yes"] * 5}, "logistic", params={"l2": 0})
    assert [(warning["code"], warning["column"]) for warning in learned.warnings] == [("separation", "x")]
    assert not learned.facts["convergence"]["converged"]
    assert learned.predict({"x": [0, 1]}) == ["no", "yes"]


def test_a_column_that_others_add_up_to_is_named():
    table = mixed()
    plain = learn(table, "logistic", params={"l2": 0})
    learned = learn({**table, "months": [12 * age for age in table["age"]]}, "logistic", params={"l2": 0})
    assert [(warning["code"], warning["column"]) for warning in learned.warnings] == [("collinear", "months")]
    assert learned.coefficients == pytest.approx({**plain.coefficients, "months": 0})


def test_stopping_early_is_reported():
    learned = learn(mixed(), "logistic", params={"max_iterations": 1})
    assert "not_converged" in learned.codes
    assert learned.facts["convergence"]["status"] == "max_iterations"
