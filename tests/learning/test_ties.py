"""Entities and time: the splits that respect them, and the search for the columns that call for those."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from ml.base.messages import InputError
from ml.evaluation.ties import Ties
from tests.support.data import numbered
from tests.support.learn import learn

FOREST = {"algorithm": "forest", "params": {"trees": 15}}


def members(count=100, size=8, seed=0, name="ref", first=0):
    """Each has nearly the same features in all its rows, and a coin for its label."""
    random = np.random.default_rng(seed)
    member = random.permutation(np.repeat(np.arange(count), random.integers(2, 2 * size - 1, count)))
    features = random.normal(size=(count, 4))[member] + 0.1 * random.normal(size=(len(member), 4))
    return {name: [f"M{first + one}" for one in member], **numbered(features, random.integers(0, 2, count)[member])}


def days(effect, rows=1500, seed=0):
    random = np.random.default_rng(seed)
    day, x = random.integers(0, 400, rows), random.normal(size=rows)
    dates = (np.datetime64("2023-01-02") + day).astype(str)
    return {"date": dates, "x": x, "y": (effect(day, x, random) + random.logistic(size=rows) > 0).astype(int)}


def tied_by(learned):
    return learned.evaluation["group_by"], learned.evaluation["order_by"]


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 5), st.integers(0, 1)), min_size=2, max_size=40),
    st.booleans(),
    st.booleans(),
    st.integers(2, 6),
)
def test_no_split_parts_an_entity_or_learns_from_the_future(rows, grouped, ordered, count):
    entities, times, target = np.array([(0, 0, 0), (1, 0, 1), (2, 1, 0), *rows]).T
    ties = Ties(entities, entities) if grouped else Ties()
    ties = ties.in_order_of(times.astype(float)) if ordered else ties
    folds = ties.folds(target.astype(float), count, 0)
    assert len(set(np.concatenate(folds))) == sum(map(len, folds))
    assert ordered or sum(map(len, folds)) == len(target)
    for tested in [*folds, ties.hold_out(target.astype(float), 0.3, 0, True)]:
        learned = np.flatnonzero(ties.learnable(tested, len(target)))
        assert len(learned)
        assert not set(learned) & set(tested)
        assert not (grouped and set(entities[learned]) & set(entities[tested]))
        assert not (ordered and not grouped and times[learned].max() >= times[tested].min())


def test_a_standard_error_counts_an_entity_once():
    random = np.random.default_rng(0)
    entities = random.integers(0, 30, 400)
    values = random.normal(size=30)[entities] + random.normal(size=400)
    expected = sm.OLS(values, np.ones(400)).fit(cov_type="cluster", cov_kwds={"groups": entities}).bse[0]
    assert Ties(entities, entities).standard_error(values, np.ones(400)) == pytest.approx(expected)


@pytest.mark.parametrize("variant", ["text", "ignored", "numbered", "called region"])
def test_repeated_members_score_as_new_ones_do(variant):
    name = "region" if variant == "called region" else "ref"
    table = members(name=name)
    if variant == "numbered":
        table[name] = [1000 + int(member[1:]) for member in table[name]]
    learned = learn(table, **FOREST, evaluation="auto", ignore=[name] if variant == "ignored" else None)
    assert tied_by(learned) == (name, None)
    assert name not in learned.model.inputs.names
    assert learned.evaluation["auc"] < 0.65 < 0.9 < learned.trained.metrics["shuffled"]["auc"]
    (told,) = [warning for warning in learned.warnings if warning["code"] == "grouped_by_entity"]
    assert (told["column"], told["remedies"]) == (name, [{"option": "evaluation.group_by", "value": False}])


def test_grouping_can_be_turned_off_and_its_column_named_as_a_feature():
    table = members()
    off = learn(table, **FOREST, evaluation={"group_by": False})
    assert (tied_by(off), off.trained.metrics["shuffled"]) == ((None, None), None)
    assert off.evaluation["auc"] > 0.9
    for group_by in (None, "ref"):
        named = learn(table, "logistic", evaluation={"group_by": group_by}, features=list(table)[:-1])
        assert (tied_by(named), named.model.inputs.names[0]) == (("ref", None), "ref")


def test_the_request_of_a_grouped_version_gives_it_again():
    table = members()
    table["name"] = [f"Name of {member}" for member in table["ref"]]
    first = learn(table, "cart", evaluation="auto")
    assert not {"ref", "name"} & set(first.model.inputs.names)
    again = learn(table, **first.trained.request.model_dump(exclude_none=True))
    assert (again.model.dump(), again.evaluation) == (first.model.dump(), first.evaluation)


def test_pruning_and_calibration_keep_entities_together_too():
    table, new = members(), members(seed=1)
    del new["ref"], new["y"]
    memorised = learn(table, "cart", ignore=["ref"], evaluation={"group_by": False})
    assert len(learn(table, "cart").nodes) < len(memorised.nodes) / 3
    assert learn(table, **FOREST, calibration="platt").outputs(new)[:, 1].std() < 0.15


def test_visits_of_a_patient_are_scored_as_on_new_patients():
    def visits(count, seed):
        random = np.random.default_rng(seed)
        patient, facts = np.repeat(np.arange(count), 4), random.normal(size=(count, 3))
        age, treated = (45 + 12 * facts[:, 0]).round()[patient], (facts[:, 1] > 0)[patient]
        risk = 1.5 * treated - 0.75 + 2.5 * facts[patient, 2] + random.logistic(size=len(patient))
        return {"patient": patient, "age": age, "treated": treated, "weight": facts[patient, 0] * 3, "y": risk > 0}

    learned, new = learn(visits(400, 0), **FOREST, evaluation="auto"), visits(2000, 1)
    assert tied_by(learned) == ("patient", None)
    chances = learned.outputs({name: new[name] for name in learned.model.inputs.names})[:, 1]
    assert learned.evaluation["auc"] == pytest.approx(roc_auc_score(new["y"], chances), abs=0.05)


@pytest.mark.parametrize(("name", "with_facts"), [("k", False), ("postcode", True)])
def test_an_ordinary_category_stays_a_feature(name, with_facts):
    random = np.random.default_rng(0)
    place, x = random.integers(0, 120, 2400), random.normal(size=2400)
    table = {name: [f"P{one}" for one in place], "x": x}
    if with_facts:
        table["latitude"], table["longitude"] = random.uniform(40, 50, (2, 120))[:, place]
    table["y"] = x + 1.5 * random.normal(size=120)[place] + random.logistic(size=2400) > 0
    learned = learn(table, "logistic", evaluation="auto")
    assert (tied_by(learned), learned.model.inputs.names[0]) == ((None, None), name)
    assert learned.evaluation["auc"] > 0.8


def test_a_shop_with_a_row_for_every_week_stays_a_feature():
    random = np.random.default_rng(0)
    shop, week = np.divmod(np.arange(40 * 30), 30)
    table = {"shop": [f"S{one}" for one in shop], "date": (np.datetime64("2023-01-02") + 7 * week).astype(str)}
    table |= {"area": random.uniform(size=40)[shop], "y": 2 * random.normal(size=40)[shop] + random.normal(size=1200)}
    learned = learn(table, "cart", evaluation="auto")
    assert (tied_by(learned), learned.model.inputs.names[0]) == ((None, None), "shop")


@pytest.mark.parametrize(
    ("effect", "order_by"),
    [
        (lambda day, x, random: x + day / 130 - 1.5, "date"),
        (lambda day, x, random: x + 1.5 * random.normal(size=100)[day // 4], "date"),
        (lambda day, x, random: x * (day / 100 - 2), "date"),
        (lambda day, x, random: x, None),
        (lambda day, x, random: x - 4, None),
        (lambda day, x, random: x + 2 * (day % 7 >= 5), None),
    ],
    ids=["trend", "spells", "turning", "nothing", "rare", "weekends"],
)
@pytest.mark.parametrize("ignore", [None, ["date"]])
def test_rows_are_ordered_only_by_a_date_over_which_they_change(effect, order_by, ignore):
    learned = learn(days(effect), "logistic", evaluation="auto", ignore=ignore)
    assert tied_by(learned) == (None, order_by)
    assert learned.evaluation["method"] == ("forward" if order_by else "kfold")
    assert ("ordered_by_time" in learned.codes) == bool(learned.trained.metrics["shuffled"]) == bool(order_by)


def test_an_order_can_be_refused_and_a_birth_date_is_none():
    table = days(lambda day, x, random: x + day / 130 - 1.5)
    assert tied_by(learn(table, "logistic", evaluation={"order_by": False})) == (None, None)
    shuffled = learn(table, "logistic", evaluation="kfold")
    assert (tied_by(shuffled), "shuffled_over_time" in shuffled.codes) == ((None, None), True)
    table["date_of_birth"] = table.pop("date")
    assert tied_by(learn(table, "logistic", evaluation="auto")) == (None, None)


def test_forward_tests_each_period_by_all_that_came_before():
    random = np.random.default_rng(0)
    step, x = random.permutation(500), random.normal(size=500)
    y = x * (step / 250 - 0.6) + random.logistic(size=500) > 0
    evaluation = {"method": "forward", "order_by": "step", "folds": 3}
    learned = learn({"step": step, "x": x, "y": y}, "logistic", features=["x"], params={"l2": 0}, evaluation=evaluation)
    losses = []
    for start in (200, 300, 400):
        before, during = step < start, (step >= start) & (step < start + 100)
        theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(x[before, None], y[before])
        losses.append(log_loss(y[during], theirs.predict_proba(x[during, None])))
    assert (learned.evaluation["rows"], learned.evaluation["folds"]) == (300, 3)
    assert learned.evaluation["log_loss"] == pytest.approx(np.mean(losses), rel=1e-5)


@pytest.mark.parametrize(
    ("evaluation", "cause"),
    [
        ({"group_by": "y"}, "cannot be the target"),
        ({"group_by": "reff"}, "Did you mean 'ref'"),
        ({"group_by": "one"}, "the same in every row"),
        ({"method": "forward"}, "needs an order"),
        ({"method": "forward", "order_by": "one"}, "the same in every row"),
        ({"method": "forward", "order_by": "patchy"}, "is missing in"),
    ],
)
def test_ties_that_cannot_hold_are_refused(evaluation, cause):
    table = members(20)
    rows = range(len(table["y"]))
    table |= {"one": [1 for _ in rows], "patchy": [row if row % 2 else None for row in rows]}
    with pytest.raises(InputError, match=cause):
        learn(table, "logistic", evaluation=evaluation)


def test_copied_rows_make_no_entity_of_a_feature():
    random = np.random.default_rng(0)
    dose, ward, counts = random.integers(0, 45, 150), random.integers(0, 40, 150), random.integers(1, 4, 150)
    data = {"dose": dose, "ward": [f"w{code}" for code in ward], "weight": random.normal(70, 9, 150).round(1)}
    data["y"] = dose + random.normal(0, 12, 150) > 22
    learned = learn({name: np.repeat(cells, counts).tolist() for name, cells in data.items()}, "logistic")
    assert list(learned.model.inputs.names) == ["dose", "ward", "weight"]
