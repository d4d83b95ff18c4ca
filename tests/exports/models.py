"""Models of every kind, and the rows on which an export is likeliest to go wrong."""

import math
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from zoneinfo import ZoneInfo

import numpy as np

from ml.models.trees.layout import ANY_VALUE
from ml.models.trees.model import TreeModel
from tests.support.data import mixed
from tests.support.learn import learn, unpruned

ODD = ["<script>", "a\"b'c", "=1+1", "$x$", "model_config", "_id", "back\\", "&lt;\\N", "a\nb", "%s; --", "纹理, 好"]
FULL_TREES = {"early_stopping": False, "split_cost": "none", "min_leaf_weight": 1.0}
START = datetime(2022, 1, 1, tzinfo=UTC)
# Around changes of the clocks and of the year, on a leap day, and far from any training date.
ODD_TIMES = [
    *(f"{day}T{time}Z" for day in ("2023-03-26", "2023-10-29", "2031-10-26") for time in ("00:59:59", "01:00:00")),
    *("2023-12-31T22:59:59.999Z", "2023-12-31T23:00:00Z", "2024-02-29T07:59:59Z", "2024-02-29T08:00:00Z"),
    *("1969-12-31T23:30:00Z", "2100-03-01T12:00:00Z"),
]


def table(target="binary", rows=160):
    data, random = mixed(rows), np.random.default_rng(1)
    yes = np.array(data["y"]) == "yes"
    data["height"] = (np.array(data["age"]) * 0.7 + random.normal(0, 2, rows) - 3 * yes).tolist()
    data["seen"] = [f"2024-{1 + day // 28:02}-{1 + day % 28:02}" for day in random.integers(0, 200, rows) + 60 * yes]
    data["code"] = [-999 if gap else int(n) for n, gap in zip(random.integers(0, 9, rows), yes[::-1], strict=True)]
    if target == "three":
        data["y"] = (yes + (np.array(data["age"]) > 42).astype(int)).tolist()
    if target == "number":
        data["y"] = (yes * 10 + np.array(data["age"]) + 5 * (np.array(data["colour"]) == "red")).tolist()
    return data


def _usual(algorithm, target="binary", **request):
    return lambda: learn(table(target), algorithm, reading={"missing": ["code:-999"]}, **request)


def _odd(algorithm, **request):
    random = np.random.default_rng(0)
    data = {name: random.choice(ODD, 80).tolist() for name in ODD if "\n" not in name}
    return lambda: learn({**data, "y": random.choice(["+", "-", "a\"b'c"], 80).tolist()}, algorithm, **request)


def _wild():
    """A wild number in a column that also has a marker, a wild date, and numbers that are codes."""
    data = {**table(), "zip": [10115, 47474, 80331, 99999] * 40}
    data["code"][0], data["seen"][1] = 999999999, "9999-12-31"
    return learn(data, "logistic", reading={"missing": ["code:-999"]})


def _dated(algorithm, course, **request):
    """Local times across two changes of summer time, with a gap if the level is to be held."""
    random, rows = np.random.default_rng(3), 2500
    hours = np.sort(random.integers(0, 24 * 800, rows))
    local = [(START + timedelta(hours=int(hour), minutes=20)).astimezone(ZoneInfo("Europe/Berlin")) for hour in hours]
    by_parts = [2 * (9 <= time.hour < 17) + 2 * (time.weekday() > 4) + 3 * (time.month == 12) for time in local]
    levels = {
        "trend": hours / 5000,
        "spells": random.normal(size=800)[hours // 120],
        "steps": 2.0 * (hours // 5000 % 2),
    }
    scores = by_parts + levels[course] + random.logistic(size=rows)
    when = [time.isoformat() for time in local]
    when[5] = None if course == "steps" else when[5]
    return learn({"when": when, "y": (scores > np.median(scores)).tolist()}, algorithm, **request)


def _pair(low, high):
    return lambda: unpruned({"x": [low, high], "y": [0, 1]}, features=["x"], reading={"numeric": ["x"]})


WHOLE = {"pruning": "none"}
PAIRS = [(0, 1e-7), (16777216, 16777217), (1700000000, 1700000001), (1e308, 1.7e308), (1 + 2**-52, 1 + 2**-51)]
RECIPES = {
    "logistic": _usual("logistic", params={"interactions": "all"}, calibration="platt", threshold="f1"),
    "unpenalised": _usual("logistic", params={"l2": 0}, calibration="binning"),
    "softmax": _usual("logistic", "three", calibration="isotonic"),
    "ovr": _usual("logistic", "three", params={"multiclass": "ovr"}, calibration="platt", class_weight="balanced"),
    "linear": _usual("linear", "number", params={"interactions": "all"}),
    "additive": _usual("additive", params={"interactions": [["age", "height"], ["colour", "code"]]}, threshold="f1"),
    "three_additive": _usual("additive", "three", params={"interactions": [["colour", "size"]]}, calibration="platt"),
    "number_additive": _usual("additive", "number", params={"monotone": {"age": "increasing"}}, evaluation="kfold"),
    "scorecard": _usual("scorecard"),
    "id3": _usual("id3", params=WHOLE, threshold=0.5),
    "c45": _usual("c45", "three", params={"pruning": "none", "smoothing": 1.0}, calibration="binning"),
    "cart": _usual("cart", params=WHOLE),
    "pruned": _usual("cart", calibration="isotonic", threshold="youden"),
    "regression": _usual("cart", "number", params={"max_depth": 5, "pruning": "none", "missing": "fractional"}),
    "oblique": _usual("oblique", params=WHOLE),
    "stump": _usual("cart", params={"max_depth": 0}),
    "forest": _usual("forest", params={"trees": 10, "smoothing": 0.0}, threshold=0.5),
    "forest_of_three": _usual("forest", "three", params={"trees": 90, "max_depth": 2}, calibration="platt"),
    "forest_of_numbers": _usual("forest", "number", params={"trees": 4, "missing": "fractional", "max_depth": 4}),
    "forest_with_stumps": lambda: learn({"x": [1.5, 2.5], "y": [True, False]}, "forest", params={"trees": 9}),
    "forest_of_many": _usual("forest", params={"trees": 420, "max_depth": 1}),
    "boosted": _usual("boosted", params={"trees": 30}, threshold=0.4),
    "three_boosted": _usual("boosted", "three", params={"trees": 10}, calibration="platt"),
    "deep_boosted": _usual("boosted", "number", params={"trees": 3, "max_leaves": 120, **FULL_TREES}),
    "odd_boosted": _odd("boosted", params={"trees": 4, **FULL_TREES}),
    "blend": _usual("blend", "number"),
    "wild_logistic": _wild,
    **{
        f"{course}_{algorithm}": partial(_dated, algorithm, course)
        for algorithm in ("logistic", "cart", "additive")
        for course in ("trend", "spells", "steps")
    },
    "odd_tree": _odd("id3", params=WHOLE),
    "odd_additive": _odd("additive", params={"interactions": [ODD[:2]]}),
    "odd_logistic": _odd("logistic"),
    "huge_logistic": lambda: learn({"x": [1e308, 1.7e308], "t": [1e-200, 3e-200], "y": [0.5, 1.5]}, "logistic"),
    **{f"pair_{index}": _pair(*pair) for index, pair in enumerate(PAIRS)},
}
SUMS = [name for name in RECIPES if name.endswith(("logistic", "linear", "additive", "scorecard", "boosted", "blend"))]
SUMS += ["unpenalised", "softmax", "ovr"]


@cache
def learned(name):
    return RECIPES[name]()


@cache
def chain():
    """Labels that alternate along x: 4,999 splits deep."""
    return unpruned({"x": list(range(5000)), "y": [row % 2 for row in range(5000)]}, features=["x"])


@cache
def probes(name):
    return probes_for(learned(name).model)


def probes_for(model):
    """Columns of random rows with gaps, and for each split rows that reach it at its threshold and on either side."""
    random, features, fitted = np.random.default_rng(2), model.inputs.features, model.predictor
    spreads = model.profile.features if model.profile else [None] * len(features)
    pools = [
        [*feature.levels] or [feature.show(edge) for edge in (spread and spread.edges) or (0.0, 1.0)]
        for feature, spread in zip(features, spreads, strict=True)
    ]
    odd = {"categorical": [None, "never seen", ""], "numeric": [None, None, 1e300, -1e300, 5e-324]}
    odd["datetime"] = [None, None, *ODD_TIMES]

    def pick(choices):
        return choices[random.integers(len(choices))]

    def row(gaps):
        return [
            pick(odd[feature.type] + feature.missing_numbers if random.random() < gaps else pool)
            for feature, pool in zip(features, pools, strict=True)
        ]

    rows = [[None] * len(features), *(row(gaps) for gaps in (0, 0.15, 0.5) for _ in range(40))]
    for at in (at for at, feature in enumerate(features) if feature.type == "datetime"):
        rows += [[*rows[1][:at], time, *rows[1][at + 1 :]] for time in ODD_TIMES]
    terms = model.terms
    for tree in fitted.trees[:3] if isinstance(fitted, TreeModel) else ():
        reaching = {0: row(0)}
        for index in np.flatnonzero(tree.inner):
            node, here = tree.nodes[index], reaching[index]
            reaching |= {node["first_child"] + branch: list(here) for branch in range(node["children"])}
            if node["feature"] < 0 or (threshold := float(node["threshold"])) == ANY_VALUE:
                continue
            at = terms.input_of[node["feature"]]
            if terms.schema.names[node["feature"]] != features[at].name:
                continue
            if features[at].type == "categorical":
                for code, branch in tree.entries[node["first_entry"] :][: node["entries"]].tolist():
                    reaching[node["first_child"] + int(branch)][at] = features[at].levels[code]
                values = [*features[at].levels, "never seen"]
            else:
                around = [threshold, math.nextafter(threshold, math.inf), math.nextafter(threshold, -math.inf)]
                if features[at].type == "datetime":
                    around = [threshold, threshold + 1e-6, threshold - 1e-6]
                values = list(map(features[at].show, around))
                reaching[node["first_child"]][at], reaching[node["first_child"] + 1][at] = values[:2]
            rows += [[*here[:at], value, *here[at + 1 :]] for value in [*values, None]]
    return dict(zip(model.inputs.names, map(list, zip(*rows, strict=True)), strict=True))


def assert_same_answers(learned, columns, predictions, probabilities, tolerance=1e-12):
    if learned.model.classes:
        np.testing.assert_allclose(probabilities, learned.outputs(columns), rtol=0, atol=tolerance)
        assert list(predictions) == learned.predict(columns)
    else:
        np.testing.assert_allclose(predictions, learned.predict(columns), rtol=tolerance)
