import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from ml.evaluation.ties import Ties
from ml.models.linear.coefficients import coefficient_table
from tests.support.data import TWO_BY_TWO, mixed, watermelon
from tests.support.learn import fit_logistic, learn


def unpenalised(table, target="y", params=None, **request):
    return learn(table, "logistic", target, params={"l2": 0, **(params or {})}, **request)


def withheld(learned):
    return [(reason["code"], reason.get("column")) for reason in learned.facts["inference"]["withheld"]]


def complete_rows():
    frame = pd.DataFrame(mixed(600)).dropna()
    return frame.assign(y=(frame["y"] == "yes").astype(int))


def our_name(theirs):
    """C(size, Treatment('S'))[T.L] is size=L."""
    parts = [
        f"{part[2:].split(',')[0]}={part[:-1].split('[T.')[1]}" if part[:2] == "C(" else part
        for part in theirs.split(":")
    ]
    return frozenset(parts) if theirs != "Intercept" else frozenset(["(intercept)"])


def test_the_watermelon_errors():
    learned = unpenalised(watermelon("3.0a"), "好瓜")
    assert [term.std_error for term in learned.terms] == pytest.approx([2.880440, 4.053252, 6.880107], abs=1e-6)
    summary = learned.facts["inference"]
    assert [summary[name] for name in ("log_likelihood", "null_log_likelihood", "aic")] == pytest.approx(
        [-8.683661, -11.754073, 23.367321]
    )


def test_a_two_by_two_table():
    intercept, slope = unpenalised(TWO_BY_TWO).terms
    assert (intercept.coefficient, intercept.std_error) == pytest.approx((-1.098612, 0.365148), abs=1e-6)
    assert (slope.coefficient, slope.std_error) == pytest.approx((2.197225, 0.516398), abs=1e-6)
    assert (slope.p_value, slope.odds_ratio, slope.ci_low, slope.ci_high) == pytest.approx(
        (2.0914e-5, 9, 3.2710, 24.7629), rel=1e-4
    )
    counted = unpenalised({"x": [0, 0, 1, 1], "n": [10, 30, 30, 10], "y": ["yes", "no", "yes", "no"]}, weight="n")
    assert counted.terms[1].std_error == pytest.approx(slope.std_error)


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
@pytest.mark.parametrize(
    "pairs", [[], [["age", "income"]], [["age", "colour"], ["size", "income"]], [["colour", "size"]]]
)
def test_binary_inference_equals_statsmodels(pairs, solver):
    frame = complete_rows()
    learned = unpenalised(frame.to_dict("list"), params={"interactions": pairs, "solver": solver})
    names = {name: name for name in ("age", "income")}
    names |= {name: f"C({name}, Treatment('{frame[name].mode()[0]}'))" for name in ("colour", "size")}
    formula = " + ".join([*names.values(), *(f"{names[a]}:{names[b]}" for a, b in pairs)])
    theirs = smf.logit(f"y ~ {formula}", frame).fit(disp=False, tol=1e-12)
    table = pd.concat([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()], axis=1)
    ours = {frozenset(term.term.split(":")): term for term in learned.terms}
    assert len(ours) == len(table)
    for name, expected in table.iterrows():
        term = ours[our_name(name)]
        figures = [
            term.coefficient,
            term.std_error,
            term.z,
            term.p_value,
            term.coefficient_ci_low,
            term.coefficient_ci_high,
        ]
        assert figures == pytest.approx(expected.tolist(), rel=1e-4)
    summary = learned.facts["inference"]
    assert (summary["log_likelihood"], summary["aic"]) == pytest.approx((theirs.llf, theirs.aic))


def test_multinomial_inference_equals_statsmodels():
    frame = complete_rows()
    learned = unpenalised(frame.to_dict("list"), "colour", features=["age", "income", "y"])
    theirs = smf.mnlogit("code ~ age + income + y", frame.assign(code=pd.factorize(frame["colour"], sort=True)[0])).fit(
        disp=False
    )
    assert [term.class_ for term in learned.terms] == ["green"] * 4 + ["red"] * 4
    for field, expected in (("coefficient", theirs.params), ("std_error", theirs.bse), ("p_value", theirs.pvalues)):
        assert [getattr(term, field) for term in learned.terms] == pytest.approx(np.ravel(expected, "F"), rel=1e-5)
    assert learned.facts["inference"]["aic"] == pytest.approx(theirs.aic)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"params": {"l2": 1}}, "penalty"),
        ({"params": {"l1": 1}}, "penalty"),
        ({"class_weight": "balanced"}, "class_weights"),
        ({"oversample": True}, "class_weights"),
        ({"weight": "age"}, "fractional_weights"),
        ({"params": {"solver": "sgd"}}, "not_converged"),
    ],
)
def test_inference_is_withheld_where_it_is_not_valid(request_, reason):
    learned = unpenalised(mixed(), **request_)
    assert withheld(learned) == [(reason, None)]
    assert {term.p_value for term in learned.terms} == {None}


@pytest.mark.parametrize("params", [{"l2": 1}, {"l1": 1}, {"l2": 1, "l1": 1}, {"solver": "sgd"}])
def test_following_the_remedies_brings_the_standard_errors(params):
    (reason,) = unpenalised(mixed(), params=params).facts["inference"]["withheld"]
    mended = {remedy["option"].removeprefix("params."): remedy["value"] for remedy in reason["remedies"]}
    assert withheld(unpenalised(mixed(), params=params | mended)) == []


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
@pytest.mark.parametrize("column", ["level", "number"])
def test_separation_is_reported_with_its_column(column, solver):
    table = mixed()
    if column == "level":
        table["level"] = ["only yes" if row < 40 and y == "yes" else "ab"[row % 2] for row, y in enumerate(table["y"])]
    else:
        table["number"] = [int(y == "yes") for y in table["y"]]
    learned = unpenalised(table, params={"solver": solver})
    assert withheld(learned)[0] == ("separation", column)
    untested = {term.term for term in learned.terms if term.p_value is None}
    assert untested == ({"level=only yes"} if column == "level" else set(learned.coefficients))


def test_collinear_columns_get_no_errors_and_the_others_keep_theirs():
    table = mixed()
    plain = {term.term: term.std_error for term in unpenalised(table).terms}
    learned = unpenalised({**table, "months": [12 * age for age in table["age"]]})
    assert withheld(learned) == [("collinear", "months")]
    (warning,) = learned.warnings
    assert warning["message"] == f"{warning['cause']} Ignore it, or set l2 above 0."
    assert warning["remedies"] == [{"option": "ignore", "value": "months"}, {"option": "params.l2", "value": None}]
    expected = plain | dict.fromkeys(["(intercept)", "age", "months"])
    assert {term.term: term.std_error for term in learned.terms} == pytest.approx(expected)


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
@pytest.mark.parametrize(
    ("column", "cell", "term", "words"),
    [
        ("income", None, "income=(missing)", "The gaps of 'income' separate"),
        ("size", None, "size=(missing)", "The gaps of 'size' separate"),
        ("colour", "teal", "colour=teal", "where it is 'teal' are all of one class"),
    ],
)
def test_rows_that_separate_leave_the_other_terms_the_errors_of_the_other_rows(column, cell, term, words, solver):
    frame = complete_rows()
    table, extra = frame.to_dict("list"), frame[:15].to_dict("list") | {column: [cell] * 15, "y": [1] * 15}
    learned = unpenalised({name: cells + extra[name] for name, cells in table.items()}, params={"solver": solver})
    assert withheld(learned) == [("separation", column)]
    assert words in learned.warnings[0]["message"]
    errors = {one.term: one.std_error for one in learned.terms}
    assert errors.pop(term) is None
    assert errors == pytest.approx({one.term: one.std_error for one in unpenalised(table).terms}, rel=1e-4)


def test_a_pure_reference_level_withholds_its_own_column_alone():
    table = mixed()
    table["colour"] = ["teal" if row < 40 and y == "yes" else "ab"[row % 2] for row, y in enumerate(table["y"])]
    learned = unpenalised(table, params={"reference": {"colour": "teal"}})
    assert "'teal'" in learned.warnings[0]["message"]
    assert {term.term for term in learned.terms if term.p_value is None} == {"(intercept)", "colour=a", "colour=b"}


def clustered(frame, groups):
    fit, problem = fit_logistic(frame.to_dict("list"), Ties(groups, groups), l2=0)
    return fit, coefficient_table(fit.predictor, list(range(problem.classes))).terms


@pytest.mark.parametrize(("classes", "count"), [(2, 200), (3, 40), (2, 12)])
def test_clustered_errors_equal_statsmodels(classes, count):
    random = np.random.default_rng(0)
    groups = random.integers(0, count, 2500)
    frame = pd.DataFrame({"own": random.normal(50, 9, 2500), "shared": random.normal(size=count)[groups]})
    frame["y"] = (random.normal(size=(count, classes))[groups] + random.gumbel(size=(2500, classes))).argmax(axis=1)
    fit, terms = clustered(frame, groups * 7)
    theirs = (smf.logit if classes == 2 else smf.mnlogit)("y ~ own + shared", frame)
    theirs = theirs.fit(disp=False, cov_type="cluster", cov_kwds={"groups": groups})
    assert [term.std_error for term in terms] == pytest.approx(np.ravel(theirs.bse, "F"), rel=1e-5)
    assert [term.p_value for term in terms] == pytest.approx(np.ravel(theirs.pvalues, "F"), rel=1e-4)
    assert fit.facts.inference["clusters"] == count
    assert [notice["code"] for notice in fit.notices] == (["few_clusters"] if count == 12 else [])


def test_errors_that_rest_on_too_few_clusters_are_withheld():
    frame = complete_rows()
    fit, terms = clustered(frame, np.arange(len(frame)) % 4)
    assert [reason["code"] for reason in fit.facts.inference["withheld"]] == ["few_clusters"]
    assert {term.p_value for term in terms} == {None}

    groups = np.arange(len(frame)) % 30
    fit, terms = clustered(frame.assign(colour=frame["colour"].where(groups > 0, "teal")), groups)
    assert [reason["code"] for reason in fit.facts.inference["withheld"]] == ["lone_levels"]
    assert [term.term for term in terms if term.p_value is None] == ["colour=teal"]
