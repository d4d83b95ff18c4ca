import numpy as np
import orjson
import pytest

from ml.base.messages import InputError
from ml.export.file.portable import read_model
from ml.models.linear.coefficients import coefficient_table
from ml.models.model import Model
from tests.support.data import mixed
from tests.support.learn import learn


def references(model):
    return coefficient_table(model.predictor, model.classes).reference_levels


@pytest.mark.parametrize("target", ["y", "grade"])
@pytest.mark.parametrize("penalty", [{}, {"l2": 3}, {"l1": 0.5}, {"l2": 0}])
def test_an_odds_ratio_is_the_ratio_of_the_models_odds_to_the_references(penalty, target):
    table = mixed(600) | {"grade": list("abc") * 200}
    params = {**penalty, "interactions": [["colour", "size"], ["age", "colour"]]}
    usual = learn(table, "logistic", target, params=params)
    named = learn(table, "logistic", target, params=params | {"reference": {"colour": "blue", "size": "S"}})
    assert references(usual.model)["colour"] == "red"
    assert {"colour": "blue", "size": "S"}.items() <= references(named.model).items()
    np.testing.assert_allclose(named.outputs(table), usual.outputs(table), rtol=0, atol=1e-6 * (penalty == {"l2": 0}))

    def log_odds(colour, size, age):
        row = {"age": [age], "income": [20_000], "colour": [colour], "size": [size]}
        chances = named.outputs(row | ({"grade": ["a"]} if target == "y" else {"y": ["no"]}))[0]
        return np.log(chances[-1] / chances[-2])

    def shown(name):
        by_class = {term.class_: np.log(term.odds_ratio) for term in named.terms if term.term == name}
        return by_class[named.model.classes[-1]] - by_class.get(named.model.classes[-2], 0.0)

    assert not [name for name in named.coefficients if "blue" in name or "size=S" in name]
    base = log_odds("blue", "S", 0)
    assert shown("colour=red") == pytest.approx(log_odds("red", "S", 0) - base)
    assert shown("size=(missing)") == pytest.approx(log_odds("blue", None, 0) - base)
    assert shown("age") == pytest.approx(log_odds("blue", "S", 1) - base)
    together = log_odds("red", "L", 0) - log_odds("red", "S", 0) - log_odds("blue", "L", 0) + base
    assert shown("colour=red:size=L") == pytest.approx(together, abs=1e-9)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ({"color": "red"}, "Did you mean 'colour'?"),
        ({"colour": "pink"}, "Use one of 'blue', 'green', 'red'."),
        ({"size": ""}, "Use one of 'L', 'S'."),
        ({"age": 40}, "has no levels"),
    ],
)
def test_an_unknown_column_or_level_is_refused(reference, words):
    with pytest.raises(InputError) as refusal:
        learn(mixed(), "auto", params={"reference": reference})
    assert words in refusal.value.detail


@pytest.mark.parametrize("l2", [0, "auto"])
def test_a_reference_that_a_fold_lacks_is_no_fault_and_lasts_through_updates(l2):
    table = mixed() | {"constant": ["c"] * 300}
    table["colour"][0] = "teal"
    params = {"l2": l2, "reference": {"colour": "teal", "constant": "c"}}
    learned = learn(table, "logistic", params=params, evaluation="auto")
    assert learned.evaluation["auc"] > 0.7
    updated = learned.updated(mixed(seed=1) | {"colour": ["amber"] * 300})
    assert references(learned.model)["colour"] == references(updated.model)["colour"] == "teal"


@pytest.mark.parametrize("l2", [0, 1])
def test_a_files_references_are_shown_and_do_not_pass_for_no_penalty(l2):
    learned = learn(mixed(), "logistic", params={"l2": l2, "reference": {"colour": "blue"}})
    imported = read_model(learned.model.dump(), 100)
    assert (references(imported.model)["colour"], imported.origin.params["l2"]) == ("blue", l2)


def test_a_stored_model_without_references_is_shown_against_its_commonest_levels():
    learned = learn(mixed(), "logistic", params={"l2": 1})
    file = orjson.loads(learned.model.dump())
    file["fitted"]["references"] = {}
    stored = Model.load(orjson.dumps(file))
    assert coefficient_table(stored.predictor, stored.classes).terms == learned.terms
