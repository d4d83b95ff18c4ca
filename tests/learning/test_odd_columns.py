"""Wild cells, rounding, ids, codes, targets that are none, and predictions far outside training."""

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.datasets.schemas import Dataset
from ml.base.messages import InputError
from ml.export.file.portable import read_model
from ml.features.gaps import settle_gaps
from ml.features.schema import Schema
from ml.table.batches.json_batch import BatchDecoder
from ml.table.cells.columns import Column
from ml.training.examples import Examples
from ml.training.options import TrainingOptions
from ml.training.plan import plan
from ml.training.prepare import prepare
from ml.training.wild import tamed
from tests.support.learn import learn, read

ROWS = 600


def rng(seed=0):
    return np.random.default_rng(seed)


def coin(logits, seed=1):
    return (rng(seed).random(len(logits)) < 1 / (1 + np.exp(-logits))).astype(int)


def days(offsets):
    return [str(np.datetime64("2024-01-01") + int(offset)) for offset in offsets]


def put(values, cells):
    return [cells.get(row, value) for row, value in enumerate(list(values))]


def table_of(**columns):
    return {
        name: np.asarray(values).tolist() if isinstance(values, np.ndarray) else values
        for name, values in columns.items()
    }


def prepared(columns, reading=None, **request):
    """The features by name, and the warnings by code, without fitting anything."""
    rows = len(next(iter(columns.values())))
    filler = {"z": rng(8).normal(size=rows).round(3), "y": rng(9).integers(2, size=rows)}
    stored, table = read(table_of(**filler | columns), **(reading or {}))
    planned, warnings = plan(TrainingOptions(target="y", **request), stored.columns, rows)
    features = prepare(table, planned, (), None, warnings).features
    return {feature.name: feature for feature in features}, {warning["code"]: warning for warning in warnings}


def warnings_for(schema, strict=False, **row):
    rows = [{name: row.get(name, 0) for name in schema.names}]
    return settle_gaps(schema, BatchDecoder(schema).named(rows), strict)


INCOME = rng().normal(50_000, 15_000, ROWS).round()
SIGNAL = table_of(income=INCOME, b=rng(2).normal(size=ROWS).round(3), y=coin((INCOME - 50_000) / 8000))


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (INCOME, {7: 999999999}),
        (INCOME, {7: -999999999, 90: 1e300, 400: 4_500_000}),
        (INCOME, dict.fromkeys(range(3, ROWS, 5), 999999999)),
        (INCOME, {row: INCOME[row] * 10_000 for row in range(3, ROWS, 20)}),
        (put(INCOME, dict.fromkeys(range(0, ROWS, 2))), {7: 88888888}),
        (rng().integers(18, 80, 40), {7: 999}),
        (rng().integers(1, 6, ROWS), dict.fromkeys(range(3, ROWS, 10), 99)),
        (rng().lognormal(10, 1, ROWS).round(), {7: 999999999}),
        (rng().normal(1012, 4, ROWS).round(1), {7: 0, 8: 0}),
        (rng().normal(size=30_000).round(3), {29_998: -999}),
        (days(rng().integers(365, size=ROWS)), {7: "9999-12-31", 9: "1900-01-01"}),
    ],
)
def test_wild_cells_are_named_and_do_not_widen_the_range(values, cells):
    features, warnings = prepared({"v": put(values, cells)})
    assert (warnings["wild_cell"]["column"], warnings["wild_cell"]["count"]) == ("v", len(cells))
    assert warnings["wild_cell"]["rows"] == sorted(cells)[:20]
    assert features["v"].limits == prepared({"v": put(values, dict.fromkeys(cells))})[0]["v"].limits


@pytest.mark.parametrize("rows", [30, 300, 5000])
def test_honest_tails_are_left_alone(rows):
    alarms = warned = 0
    for seed in range(20):
        draw, size = rng(seed), 2 * rows
        is_rare = draw.random(size) < 0.05
        columns = [
            draw.lognormal(10, 1.5, size),
            draw.pareto(1.2, size),
            draw.standard_t(2, size),
            draw.negative_binomial(0.05, 0.02, size),
            draw.poisson(0.05, size),
            is_rare * draw.lognormal(8, 1.5, size).round(),
            np.where(np.arange(size) % 5 == 0, draw.normal(5000, 500, size), draw.normal(20, 5, size)),
        ]
        for values in np.array(columns, np.float64):
            table, notices = {"v": Column("v", "numeric", values[:rows])}, []
            span = tamed(Examples(table, np.zeros(rows), np.ones(rows), []), table, notices)[1]["v"]
            alarms += len(notices)
            warned += span.outside(values[rows:]).sum() if span else 0
    assert alarms <= 1
    assert warned <= 0.1 * 20 * len(columns)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_infinity=False) | st.integers(0, 9), min_size=1, max_size=40))
def test_any_column_lies_within_its_own_finite_range(numbers):
    table = {"v": Column("v", "numeric", np.array(numbers, np.float64))}
    examples, ranges = tamed(Examples(table, np.zeros(len(numbers)), np.ones(len(numbers)), []), table, [])
    if span := ranges["v"]:
        assert -np.inf < span.lower_limit <= span.least < span.greatest <= span.upper_limit < np.inf
        assert not span.outside(examples.features["v"].values).any()


def test_a_wild_cell_is_as_a_gap_in_the_model_its_scores_and_its_updates():
    wild, gap = ({**SIGNAL, "income": put(INCOME, {7: cell})} for cell in (999999999, None))
    learned, expected = (learn(table, "logistic", evaluation="kfold") for table in (wild, gap))
    assert "'income' is 999999999 in row 7" in learned.warnings[0]["message"]
    assert learned.evaluation["log_loss"] == expected.evaluation["log_loss"] < 0.5
    assert learned.outputs(wild).tolist() == expected.outputs(gap).tolist()
    assert "count as missing" in warnings_for(learned.model.inputs, income=999999999)[0]["message"]

    parent = learn(SIGNAL, "logistic")
    for rows in (slice(7, 9), slice(None)):
        updated, expected = (parent.updated({name: table[name][rows] for name in table}) for table in (wild, gap))
        assert "wild_cell" in updated.codes
        assert updated.outputs(wild).tolist() == expected.outputs(gap).tolist()


def test_a_wild_target_is_named_and_a_code_for_unknown_is_left_out():
    for cell, rows in ((4.2e9, ROWS), (999999999, ROWS - 1)):
        learned = learn({"b": SIGNAL["b"], "y": put(INCOME, {7: cell})}, "cart", params={"pruning": "none"})
        [warning] = [warning for warning in learned.warnings if warning["code"] == "wild_target"]
        assert (warning["rows"], learned.trained.metrics["training"]["rows"]) == ([7], rows)


@pytest.mark.parametrize(
    ("values", "is_kept"),
    [
        ([0.3, 0.1 + 0.2], False),
        ([-1e20, -1.0000000000000002e20], False),
        ([1, 0.9999999999999999, 1.0000000000000004], False),
        ([0.3, 0.30000001192092896], False),
        ([0.3, 0.29999998, 0.30000004], False),
        ([1, 1.0000001], False),
        ([0, 0.1 + 0.2 - 0.3, -1.11022302462516e-16], False),
        ([0, 5.9604645e-08], False),
        ([1_700_000_000, 1_700_000_001], True),
        ([1_700_000_000.25, 1_700_000_000.5], True),
        ([51.50731, 51.50732, 51.50733], True),
        ([1.0000000001, 1.0000000002], True),
        ([1e-20, 2e-20], True),
    ],
)
def test_rounding_is_not_variation(values, is_kept):
    features, warnings = prepared({"v": values * 10})
    assert ("v" in features, "constant_column" in warnings) == (is_kept, not is_kept)
    assert "v" in prepared({"v": values * 10}, {"numeric": ["v"]})[0]


@pytest.mark.parametrize("others", [{0: 0.9}, {0: None, 1: None}, {0: 0.9, 1: None, 2: None}])
def test_rounding_teaches_nothing_beside_a_gap_or_in_a_fold(others):
    noisy, exact = (put([0.3 + error * y for y in SIGNAL["y"]], others) for error in (5e-17, 0))
    learned, expected = (learn({**SIGNAL, "v": v}, "logistic", evaluation="kfold") for v in (noisy, exact))
    assert learned.evaluation["log_loss"] == pytest.approx(expected.evaluation["log_loss"])


def sample(size, start=0):
    return rng().choice(size, ROWS, replace=False) + start


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("", sample(ROWS), True),
        ("Unnamed: 0", sample(10**6), True),
        ("RowNumber", sample(ROWS, 1), True),
        ("CustomerNo", sample(10**5, 15_000_000), True),
        ("ACCOUNTNUMBER", rng().lognormal(16, 1, ROWS).round(), True),
        ("v", sample(5000), True),
        ("v", put(sample(ROWS), {3: 5, 4: None}), True),
        ("v", rng().integers(10**6, size=ROWS), False),
        ("rank", sample(ROWS, 1), False),
        ("salary", sample(5000, 30_000), False),
        ("reynolds_number", rng().lognormal(14, 1, ROWS).round(), False),
        ("lines_of_code", rng().lognormal(12, 1, ROWS).round(), False),
        ("", rng().normal(10**6, 10**5, ROWS).round(), False),
    ],
)
def test_ids_are_found_in_any_order(name, values, is_id):
    assert read(table_of(**{name: values}, y=SIGNAL["y"]))[0].columns[0].identifier == is_id


def test_a_stored_profile_gains_what_its_release_did_not_look_for():
    stored = read(table_of(RowNumber=sample(ROWS), zip=sample(ROWS) % 50))[0]
    columns = [column.model_dump(exclude={"identifier", "declared_numeric"}) for column in stored.columns]
    about = {"id": "ds", "name": None, "sha256": "", "rows": ROWS, "warnings": [], "created_at": 0, "created_by": ""}
    dataset = Dataset(**about, columns=columns, read_options={"numeric": ["zip"]})
    assert [(one.identifier, one.declared_numeric) for one in dataset.columns] == [(True, False), (False, True)]


def coded(levels, rows=2000, seed=0):
    """Codes, and each row's effect."""
    draw = rng(seed)
    level = draw.integers(levels, size=rows)
    return draw.choice(np.arange(10_000, 99_999), levels, replace=False)[level], draw.normal(0, 1.2, levels)[level]


@pytest.mark.parametrize("levels", [15, 150, 400])
@pytest.mark.parametrize("task", ["two", "many", "regression"])
def test_codes_are_found_by_their_own_effects(levels, task):
    codes, effects = coded(levels)
    noisy = effects + rng(1).logistic(size=len(codes))
    y = {"two": noisy > 0, "many": np.digitize(noisy, [-1, 1]), "regression": np.exp(noisy / 3)}[task]
    features, warnings = prepared({"v": put(codes, {3: None}), "y": y})
    assert features["v"].type == "categorical"
    assert warnings["read_as_codes"]["remedies"] == [{"option": "numeric", "value": "v"}]


def test_quantities_stay_numbers():
    draw, (codes, effects) = rng(3), coded(100)
    v, small, member = draw.integers(18, 80, 2000), draw.integers(10, size=2000), np.arange(2000) // 10
    of_member = {"member": [f"m{one}" for one in member], "v": v[member], "y": draw.integers(2, size=200)[member]}
    for columns, reading in [
        *(({"v": v, "y": coin(effect)}, None) for effect in (v * 0, v / 10 - 5, np.sin(v / 3) * 2, (v == 65) * 5.0)),
        ({"v": small, "y": coin((small == 0) * 4.0 - 2)}, None),
        ({"v": v + 1940, "y": coin(draw.normal(0, 2, 80)[v])}, None),
        ({"v": (np.exp(v / 9) * 10).round(), "y": coin(draw.normal(0, 2, 80)[v])}, None),
        ({"price": codes, "y": coin(effects)}, None),
        ({"zip": codes, "y": coin(effects)}, {"numeric": ["zip"]}),
        (of_member, None),
    ]:
        assert "read_as_codes" not in prepared(columns, reading)[1], list(columns)


@pytest.mark.parametrize("name", ["zip", "PostalCode", "store_id", "邮编"])
def test_codes_are_found_by_name(name):
    assert prepared({name: coded(5, 50)[0]})[0][name].type == "categorical"


def test_a_model_takes_codes_as_numbers_or_text_from_every_table():
    codes, effects = coded(40, 1200)
    table = table_of(v=codes, y=coin(2 * effects))
    learned = learn(table, "logistic", validation={**table, "v": codes.astype(float).tolist()})
    metrics, code = learned.trained.metrics, int(codes[0])
    assert metrics["validation"]["auc"] == metrics["training"]["auc"] > 0.85
    assert len(np.unique(learned.outputs({"v": [code, str(code), float(code)]}), axis=0)) == 1
    assert len(learned.updated({"v": [code, 7], "y": [0, 1]}).model.inputs.features[0].levels) == 41


@pytest.mark.parametrize(
    ("y", "algorithm", "code"),
    [
        (rng().lognormal(3, 1, 200).round(2), "logistic", "too_many_classes"),
        (rng().integers(40, size=200) * 500, "id3", "too_many_classes"),
        ([f"{value} kr" for value in rng().integers(300, size=200)], "cart", "too_many_classes"),
        (rng().permutation(200), "cart", "target_is_id"),
        ([f"c-{row}" for row in range(200)], "auto", "target_is_id"),
    ],
)
def test_a_target_that_is_no_class_is_refused_unless_the_task_says_so(y, algorithm, code):
    with pytest.raises(InputError) as refusal:
        prepared({"y": y}, algorithm=algorithm)
    assert refusal.value.code == code
    [task] = [remedy["value"] for remedy in refusal.value.advised["remedies"] if remedy["option"] == "task"]
    assert "z" in prepared({"y": y}, algorithm=algorithm, task=task)[0]


@pytest.mark.parametrize(
    ("values", "near", "far"),
    [
        (rng().integers(18, 80, ROWS), [0, 95, 110], [1985, -400]),
        (rng().lognormal(10, 1.2, ROWS).round(), [0, 3e6], [1e9]),
        (rng().integers(2015, 2018, ROWS), [2010, 2040], [18, 20170]),
        (rng().integers(3600, size=ROWS) + 1_700_000_000, [1_800_000_000], [1_700_000_000_000]),
        (days(rng().integers(7, size=ROWS)), ["2022-01-01", "2040-01-01"], ["1970-01-01", "2204-01-01"]),
    ],
)
def test_only_values_far_outside_training_are_warned_of(values, near, far):
    schema = Schema([prepared({"v": values})[0]["v"]])
    assert [warnings_for(schema, strict=True, v=value) for value in near] == [[]] * len(near)
    for value in far:
        assert [(found["code"], found["rows"]) for found in warnings_for(schema, v=value)] == [("out_of_range", [0])]
        with pytest.raises(InputError, match="row 0, column 'v'") as refusal:
            warnings_for(schema, strict=True, v=value)
        assert refusal.value.code == "out_of_range"


def test_the_range_is_widened_by_an_update_and_checked_on_import():
    parent = learn(SIGNAL, "logistic")
    for factor in (3, 1000):
        updated = parent.updated({**SIGNAL, "income": (INCOME * factor).tolist()})
        assert warnings_for(parent.model.inputs, income=100_000 * factor)
        assert not warnings_for(updated.model.inputs, income=100_000 * factor)
    stored = orjson.loads(updated.model.dump())
    assert read_model(orjson.dumps(stored), 10).model.inputs.features == updated.model.inputs.features
    stored["features"][0]["range"]["upper_limit"] = 0.0
    with pytest.raises(InputError, match=r"features\.0\.range"):
        read_model(orjson.dumps(stored), 10)
