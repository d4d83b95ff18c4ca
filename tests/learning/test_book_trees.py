"""Chapter 4 of Zhou Zhihua's Machine Learning. A leaf marked * is one that no training row reaches."""

import numpy as np
import pytest

from tests.support.data import watermelon
from tests.support.learn import learn

ATTRIBUTES = ["色泽", "根蒂", "敲声", "纹理", "脐部", "触感"]
NAVEL_FIRST = ["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"]


def grown(table, algorithm="id3", features=None, validation=None, **params):
    columns = {"features": features} if features else {"ignore": ["编号"]}
    return learn(
        watermelon(table), algorithm, "好瓜", validation=validation, params={"pruning": "none", **params}, **columns
    )


def pruned(pruning, features=NAVEL_FIRST):
    return grown("2.0_train", features=features, validation=watermelon("2.0_validation"), pruning=pruning)


def drawn(nodes, index=0):
    node = nodes[index]
    if not node["children"]:
        return node["prediction"] + ("" if node["weight"] else "*")
    branches = {
        nodes[child]["condition"].removeprefix(node["feature"]).strip(" ="): child for child in node["children"]
    }
    return node["feature"], {condition: drawn(nodes, child) for condition, child in branches.items()}


def at_root(learned, figure):
    return {split["feature"]: split[figure] for split in learned.nodes[0]["candidates"]}


# fmt: off
BY_TOUCH = ("触感", {"硬滑": "是", "软粘": "否"})
CLEAR = ("根蒂", {"蜷缩": "是", "硬挺": "否", "稍蜷": ("色泽", {"青绿": "是", "浅白": "是*", "乌黑": BY_TOUCH})})
BLURRED = ("触感", {"硬滑": "否", "软粘": "是"})
FIGURE_4_4 = ("纹理", {"清晰": CLEAR, "稍糊": BLURRED, "模糊": "否"})
FIGURE_4_5 = ("脐部", {
    "凹陷": ("色泽", {"青绿": "是", "乌黑": "是", "浅白": "否"}),
    "稍凹": ("根蒂", {"蜷缩": "否", "硬挺": "是*", "稍蜷": ("色泽", {
        "青绿": "是", "浅白": "是*", "乌黑": ("纹理", {"稍糊": "是", "清晰": "否", "模糊": "是*"})})}),
    "平坦": "否"})
FIGURE_4_6 = ("脐部", {"凹陷": "是", "稍凹": "是", "平坦": "否"})
FIGURE_4_7 = ("脐部", {
    "凹陷": "是",
    "稍凹": ("根蒂", {"蜷缩": "否", "硬挺": "是*", "稍蜷": ("色泽", {"青绿": "是", "乌黑": "是", "浅白": "是*"})}),
    "平坦": "否"})
FIGURE_4_8 = ("纹理", {"清晰": ("密度", {"≤ 0.3815": "否", "> 0.3815": "是"}), "稍糊": BLURRED, "模糊": "否"})
FIGURE_4_9 = ("纹理", {
    "清晰": CLEAR,
    "稍糊": ("敲声", {"沉闷": "否", "清脆": "否", "浊响": ("脐部", {"凹陷": "否", "稍凹": "是", "平坦": "是*"})}),
    "模糊": ("色泽", {"青绿": "否", "乌黑": "是", "浅白": "否"})})
FIGURE_4_10 = ("含糖率", {"≤ 0.126": "否", "> 0.126": ("密度", {"≤ 0.3815": "否", "> 0.3815": ("含糖率", {
    "≤ 0.2045": ("密度", {"≤ 0.56": "是", "> 0.56": "否"}), "> 0.2045": "是"})})})
C45_ON_2_0 = ("纹理", {"稍糊": BLURRED, "模糊": "否", "清晰": ("触感", {"硬滑": "是", "软粘": ("色泽", {
    "青绿": ("根蒂", {"蜷缩": "是*", "稍蜷": "是", "硬挺": "否"}), "乌黑": "否", "浅白": "否*"})})})
C45_ON_3_0 = ("含糖率", {"≤ 0.126": "否", "> 0.126": ("密度", {"≤ 0.3815": "否", "> 0.3815": ("纹理", {
    "清晰": "是", "模糊": "是*", "稍糊": ("脐部", {"凹陷": "否", "稍凹": "是", "平坦": "否*"})})})})
# fmt: on


@pytest.mark.parametrize(
    ("table", "algorithm", "params", "expected"),
    [
        ("2.0", "id3", {}, FIGURE_4_4),
        ("3.0", "id3", {}, FIGURE_4_8),
        ("2.0a", "id3", {}, FIGURE_4_9),
        ("3.0a", "id3", {}, FIGURE_4_10),
        ("2.0", "id3", {"criterion": "gini"}, FIGURE_4_4),
        ("3.0", "id3", {"criterion": "gini"}, FIGURE_4_8),
        ("2.0", "c45", {}, C45_ON_2_0),
        ("3.0", "c45", {}, C45_ON_3_0),
    ],
)
def test_whole_trees(table, algorithm, params, expected):
    assert drawn(grown(table, algorithm, **params).nodes) == expected


@pytest.mark.parametrize(
    ("pruning", "expected", "right"), [("none", FIGURE_4_5, 3), ("pre", FIGURE_4_6, 5), ("post", FIGURE_4_7, 5)]
)
def test_pruned_trees_and_their_validation_accuracy(pruning, expected, right):
    learned = pruned(pruning)
    assert drawn(learned.nodes) == expected
    assert learned.trained.metrics["validation"]["accuracy"] == pytest.approx(right / 7)


@pytest.mark.parametrize(("pruning", "right"), [("none", 2), ("pre", 4), ("post", 4)])
def test_the_tables_own_order_gives_another_tree(pruning, right):
    learned = pruned(pruning, ATTRIBUTES)
    assert (learned.nodes[0]["feature"], learned.trained.metrics["validation"]["accuracy"]) == (
        "色泽",
        pytest.approx(right / 7),
    )


@pytest.mark.parametrize(
    ("pruning", "steps"),
    [
        ("pre", [("脐部", 3, 5, "split"), ("色泽", 5, 4, "stop"), ("根蒂", 5, 5, "stop")]),
        (
            "post",
            [
                ("纹理", 3, 4, "prune"),
                ("色泽", 4, 4, "keep"),
                ("色泽", 4, 5, "prune"),
                ("根蒂", 5, 5, "keep"),
                ("脐部", 5, 3, "keep"),
            ],
        ),
    ],
)
def test_the_version_keeps_each_decision(pruning, steps):
    record = pruned(pruning).facts["pruning"]
    assert [
        (d["feature"], round(d["before"] * 7), round(d["after"] * 7), d["decision"]) for d in record["decisions"]
    ] == steps
    assert (record["before"], record["after"], record["nodes_before"]) == pytest.approx((3 / 7, 5 / 7, 16))


@pytest.mark.parametrize(
    ("table", "figure", "expected"),
    [
        ("2.0", "gain", [0.108125, 0.142675, 0.140781, 0.380592, 0.289159, 0.006046]),
        ("2.0", "intrinsic_value", [1.579863, 1.402081, 1.332820, 1.446648, 1.548565, 0.873981]),
        ("2.0", "gain_ratio", [0.068440, 0.101759, 0.105627, 0.263085, 0.186727, 0.006918]),
        ("2.0", "gini_index", [0.427451, 0.422269, 0.423529, 0.277124, 0.344538, 0.494118]),
        ("2.0a", "gain", [0.251966, 0.171178, 0.144803, 0.423560, 0.288825, 0.005713]),
        ("3.0a", "gain", [0.262439, 0.349294]),
        ("3.0a", "gain_ratio", [0.333414, 0.399658]),
        ("3.0a", "threshold", [0.3815, 0.126]),
    ],
)
def test_root_scores(table, figure, expected):
    learned = grown(table)
    assert at_root(learned, figure) == pytest.approx(
        dict(zip(learned.model.inputs.names, expected, strict=True)), abs=1e-6
    )
    assert (learned.nodes[0]["entropy"], learned.nodes[0]["gini"]) == pytest.approx((0.997503, 0.498270), abs=1e-6)


def test_rows_with_gaps_go_down_every_branch():
    learned = grown("2.0a")
    weights = {node["condition"]: node["class_weights"] for node in learned.nodes if node["depth"] == 1}
    np.testing.assert_allclose(
        [weights[f"纹理 = {level}"] for level in ("清晰", "稍糊", "模糊")],
        [[1.4667, 6.4667], [4.3333, 1.3333], [3.2, 0.2]],
        atol=1e-4,
    )
    assert learned.trained.metrics["training"]["accuracy"] == 1
    assert learned.outputs({name: [None] for name in ATTRIBUTES})[0, 1] == pytest.approx(8 / 17)


def test_c45_takes_the_best_ratio_only_among_gains_above_the_average():
    learned = grown("3.0", "c45", ["纹理", "脐部", "密度"])
    ratios = at_root(learned, "gain_ratio")
    assert (learned.nodes[0]["feature"], max(ratios, key=ratios.get)) == ("纹理", "密度")


def test_an_oblique_tree_fits_the_melons_with_few_lines():
    learned = grown("3.0a", "oblique")
    assert learned.trained.metrics["training"]["accuracy"] == 1
    assert sum(bool(node["children"]) for node in learned.nodes) <= 3
