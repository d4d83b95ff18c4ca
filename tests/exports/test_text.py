import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from ml.base.messages import InputError
from tests.exports.models import ODD, PAIRS, assert_same_answers, chain, learned, probes
from tests.support.data import watermelon
from tests.support.exporting import to_dot, to_rules
from tests.support.learn import unpruned
from tests.support.server import require

RULE = re.compile(r"^(?:IF (.*) THEN|ALWAYS) y = (.*)\n((?:    .*\n)+)", re.MULTILINE)


def holds(sign, written, value):
    if sign == "is":
        return written == "known"
    if sign in "=∈∉":
        return (value in written.strip("{}").split(", ")) != (sign == "∉")
    return (value <= type(value)(written)) == (sign == "≤")


def follow(text, row):
    """A reader's way through the rules: the share, the prediction and the details of each one that a row meets."""
    for conditions, prediction, details in RULE.findall(text):
        tests = [condition.split(" ", 2) for condition in conditions.split(" AND ") if condition]
        if all(row[name] is None or holds(sign, written, row[name]) for name, sign, written in tests):
            shares = {name: float(share) for name, share in re.findall(r"(\w+) ×([^,\n]+)", details)}
            if share := np.prod([shares.get(name, 0) for name in {test[0] for test in tests} if row[name] is None]):
                yield share, prediction, details


def drawn(text):
    require("dot")
    picture = subprocess.run(["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True)
    assert not picture.stderr
    return [element.text for element in ElementTree.fromstring(picture.stdout).findall(".//{*}text")]


@pytest.mark.parametrize("name", ["id3", "cart", "regression", "stump"])
def test_following_the_rules_gives_the_services_answers(name):
    fitted, columns = learned(name), {feature: cells[::3] for feature, cells in probes(name).items()}
    text, outputs = to_rules(fitted.model), []
    assert "# code is missing if it is -999.\n" in text
    for cells in zip(*columns.values(), strict=True):
        row = dict(zip(columns, [None if cell in ("", "never seen", -999) else cell for cell in cells], strict=True))
        met = list(follow(text, row))
        pattern = "probabilities (.*)" if fitted.model.classes else None
        values = [json.loads(f"[{re.search(pattern, details)[1] if pattern else value}]") for _, value, details in met]
        outputs.append(np.array([share for share, _, _ in met]) @ values)
    np.testing.assert_allclose(outputs, fitted.outputs(columns), rtol=1e-12, atol=1e-12)


def test_rules_carry_the_calibration_and_the_threshold():
    fitted = learned("pruned")
    text, row = to_rules(fitted.model), {name: cells[1] for name, cells in probes("pruned").items()}
    [(_, prediction, details)] = follow(text, row)
    probabilities = json.loads(f"[{re.search('probabilities (.*)', details)[1]}]")
    assert_same_answers(fitted, {name: [cell] for name, cell in row.items()}, [prediction], [probabilities], 0)
    assert f"from a probability of {fitted.model.threshold} up" in text
    assert "isotonic" in text


def test_the_watermelon_tree_reads_as_in_the_book():
    model = unpruned(watermelon("3.0"), "id3", target="好瓜", ignore=["编号"]).model
    assert "IF 纹理 = 清晰 AND 密度 > 0.3815 THEN 好瓜 = 是\n" in to_rules(model)
    assert {"纹理 = 清晰", "密度 > 0.3815", "好瓜 = 是"} <= set(drawn(to_dot(model)))


def test_close_values_are_separated():
    for index, (low, high) in enumerate(PAIRS):
        model = learned(f"pair_{index}").model
        assert [[met[1] for met in follow(to_rules(model), {"x": float(x)})] for x in (low, high)] == [["0"], ["1"]]
        assert low <= float(re.search(r"x ≤ (.*?)\\n", to_dot(model))[1]) < high


def test_a_very_deep_tree_takes_a_short_rule_a_leaf():
    text = to_rules(chain().model)
    assert len(text) < 5000 * 150
    assert [[met[1] for met in follow(text, {"x": float(x)})] for x in (0, 2501, 4999)] == [["0"], ["1"], ["1"]]
    assert to_dot(chain().model).count(" -> ") == 9998


def test_odd_names_stay_text():
    model = learned("odd_tree").model
    lines = drawn(to_dot(model))
    for text in ODD:
        written = json.dumps(text, ensure_ascii=False) if text in ("a\nb", "纹理, 好") else text
        assert any(line.endswith(f" = {written}") for line in lines), text
        assert f" = {written} " in to_rules(model)
    assert {"y = +", "y = -"} <= set(lines)


def test_a_forest_needs_an_index():
    forest = learned("forest").model
    for export in (to_rules, to_dot):
        assert "Tree 9 of a forest of 10" in export(forest, 9)
        with pytest.raises(InputError, match="Choose"):
            export(forest)
