"""Plots are read back as a person would: by their tick labels, legends and text."""

import itertools
import re
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, roc_auc_score

from ml.models.model import Model
from ml.plots import svg
from ml.plots.axes import Axis, TimeAxis
from ml.plots.chart import Chart
from tests.support.data import ROOT, as_rows, mixed, numbered, slow_to_fit, watermelon
from tests.support.server import expect, problem

QUICK = {"evaluation": {"method": "none"}}
UNPRUNED = {"params": {"pruning": "none"}, **QUICK}
KINDS = ("tree", "boundary", "coefficients", "importance", "roc", "calibration", "confusion", "loss")


class Picture:
    def __init__(self, source):
        self.root = ElementTree.fromstring(source)
        for element in self.root.iter():
            element.tag = element.tag.removeprefix("{http://www.w3.org/2000/svg}")
            assert not any(re.search(r"\b(nan|inf)\b", value) for value in element.attrib.values())
        assert self.root.get("viewBox") == f"0 0 {self.root.get('width')} {self.root.get('height')}"

    def all(self, kind):
        return self.root.findall(f".//*[@class='{kind}']")

    def words(self, kind):
        return " ".join(words(element) for element in self.all(kind))

    @property
    def legend(self):
        return {words(entry): entry[0] for entry in self.all("legend")[0]}

    def value(self, axis, pixels):
        """Read off the first and last tick labels. A label's baseline is 4.2 below its tick."""
        ticks = self.all(f"{axis}-ticks")[0]
        (a, low), (b, high) = (
            (float(tick.get(axis)) - 4.2 * (axis == "y"), number(tick.text)) for tick in (ticks[0], ticks[-1])
        )
        return low + (np.asarray(pixels, float) - a) / (b - a) * (high - low)

    def points(self):
        """Each marker's x, y and legend entry."""
        group = self.all("points")[0]
        names = {(mark.get("fill"), mark.get("d")): name for name, mark in self.legend.items()}
        styles = {f"#{mark.get('id')}": names.get((mark.get("fill"), mark.get("d"))) for mark in group[0]}
        x, y = (self.value(axis, [use.get(axis) for use in group[1:]]) for axis in "xy")
        return list(zip(x, y, (styles[use.get("href")] for use in group[1:]), strict=True))

    def curve(self):
        x, y = np.array(numbers(self.all("curve")[0].get("points"))).reshape(-1, 2).T
        return self.value("x", x), self.value("y", y)

    def classes_at(self, x, y):
        """The legend entries whose colour, lightened, fills each pixel."""
        found = [[] for _ in x]
        for region in self.all("regions")[0]:
            crossed = np.zeros(len(x), int)
            for loop in region.get("d").split("z")[:-1]:
                corners = np.array(numbers(loop)).reshape(-1, 2)
                for (x1, y1), (x2, y2) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
                    if y1 != y2:
                        crossed += ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) / (y2 - y1) * (x2 - x1))
            name = min(self.legend, key=lambda n: np.abs(hue(self.legend[n]) - hue(region)).sum())
            for at in np.flatnonzero(crossed % 2):
                found[at].append(name)
        return found

    def cards(self):
        return {int(card.get("id").removeprefix("node")): card for card in self.all("node")}


def words(element):
    return " ".join(text.text or "" for text in element.iter("text"))


def part(element, kind):
    return " ".join(words(found) for found in element.findall(f".//*[@class='{kind}']"))


def number(label):
    return float(label.replace("−", "-").replace(",", "").rstrip("%")) / (100 if label.endswith("%") else 1)


def numbers(text):
    return [float(found) for found in re.findall(r"-?\d+\.?\d*", text)]


def hue(element):
    darkness = 255 - np.array(list(bytes.fromhex(element.get("fill")[1:])))
    return darkness / darkness.max()


def request(api, model, kind, **options):
    return api.get(f"/v1/models/{model}/versions/latest/plots/{kind}.svg", params=options)


def read(response):
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.headers["content-security-policy"] == "default-src 'none'"
    assert response.headers["x-content-type-options"] == "nosniff"
    return Picture(response.content)


def plot(api, model, kind, **options):
    return read(request(api, model, kind, **options))


def scatter(api, data, **options):
    return read(api.get(f"/v1/datasets/{api.upload(data)['id']}/plots/scatter.svg", params=options))


def tree_nodes(api, model, **options):
    return api.fetch(f"/v1/models/{model}/versions/latest/tree", **options)["nodes"]


def assert_cards_are_apart(picture):
    boxes = np.array(
        [
            [*numbers(card.get("transform")), float(card[0].get("width")), float(card[0].get("height"))]
            for card in picture.all("node") + picture.all("folded")
        ]
    )
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    assert np.all((starts[:, None] < ends) & (ends[:, None] > starts), axis=2).sum() == len(boxes)
    ends = ends + numbers(picture.all("body")[0].get("transform"))
    assert starts.min() >= 0
    assert np.all(ends <= [float(picture.root.get("width")), float(picture.root.get("height"))])


def accounted_for(picture):
    return len(picture.cards()) + sum(number(words(footer).split()[1]) for footer in picture.all("hidden"))


def blobs(classes, rows=240):
    random = np.random.default_rng(classes)
    labels = np.arange(rows) % classes
    centres = np.column_stack([np.cos(labels * 6.28 / classes), np.sin(labels * 6.28 / classes), labels % 2])
    table = numbered((centres + random.normal(0, 0.6, (rows, 3))).round(3), [f"c{label}" for label in labels])
    return table | {"kind": random.choice(["p", "q"], rows, p=[0.8, 0.2]).tolist()}


@pytest.fixture(scope="module")
def logistic(api):
    table = {name: column for name, column in mixed().items() if name in ("age", "colour", "y")}
    table["noise"] = np.random.default_rng(1).normal(500, 90, 300).round().tolist()
    return table, api.train("plotted", table, params={"l2": 0})


def test_the_picture_in_the_docs_is_the_books_tree(api):
    request_ = {"target": "好瓜", "algorithm": "id3", "ignore": ["编号"], **UNPRUNED}
    api.train("watermelon-3.0", watermelon("3.0"), **request_)
    response = request(api, "watermelon-3.0", "tree")
    assert {
        tuple(part(card, kind) for kind in ("condition", "prediction", "weight")) for card in read(response).all("node")
    } == {
        ("All rows", "否", "n = 17"),
        ("纹理 = 清晰", "是", "n = 9"),
        ("纹理 = 稍糊", "否", "n = 5"),
        ("纹理 = 模糊", "否", "n = 3"),
        ("密度 ≤ 0.3815", "否", "n = 2"),
        ("密度 > 0.3815", "是", "n = 7"),
        ("触感 = 硬滑", "否", "n = 4"),
        ("触感 = 软粘", "是", "n = 1"),
    }
    assert response.content == (ROOT / "docs/images/tree.svg").read_bytes()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_large_tree_is_cut_to_fit_and_any_part_can_be_drawn(api, name, task):
    random = np.random.default_rng(0)
    table = numbered(random.random((1200, 3)).round(3), random.integers(0, 2, 1200))
    api.train(name, table, algorithm="cart", task=task, **UNPRUNED)
    nodes, top = tree_nodes(api, name), plot(api, name, "tree")
    assert len(nodes) > 500
    assert float(top.root.get("width")) <= 1200
    assert accounted_for(top) == len(nodes)

    cut = max((at for at, card in top.cards().items() if part(card, "hidden")), key=lambda at: nodes[at]["weight"])
    below, children = plot(api, name, "tree", root=cut, depth=2), nodes[cut]["children"]
    assert set(below.cards()) == {cut, *children, *(at for child in children for at in nodes[child]["children"])}
    assert part(top.cards()[cut], "hidden") == f"+ {accounted_for(below) - 1:.0f} nodes below"
    assert nodes[nodes[cut]["parent"]]["condition"] in below.words("subtitle")

    whole = plot(api, name, "tree", depth=1000)
    assert len(whole.cards()) == len(nodes)
    for at, card in whole.cards().items():
        assert part(card, "condition") == (nodes[at]["condition"] or "All rows")
        assert number(part(card, "prediction")) == pytest.approx(nodes[at]["prediction"], abs=1e-4)
    for picture in (top, below, whole):
        assert_cards_are_apart(picture)


def test_a_very_deep_tree_is_drawn_in_parts(api, name):
    size = api.train(name, slow_to_fit(5000), algorithm="cart", **UNPRUNED)["size"]
    assert accounted_for(plot(api, name, "tree")) == size["nodes"] == 9999
    assert set(plot(api, name, "tree", root=9998).cards()) == {9998}
    assert "at most 999" in problem(request(api, name, "tree", depth=5000), 422, "plot_too_large")["detail"]
    assert_cards_are_apart(plot(api, name, "tree", depth=999))


def test_hundreds_of_branches_are_folded_until_a_depth_is_asked_for(api, name):
    codes = [*range(300), *range(300), *[7] * 9]
    api.train(name, {"zip": [f"z{n}" for n in codes], "y": [n % 2 for n in codes]}, algorithm="id3", **UNPRUNED)
    folded, unfolded = plot(api, name, "tree"), plot(api, name, "tree", depth=1)
    assert len(folded.cards()) < 20
    assert "zip = z7 " in folded.words("condition")
    assert accounted_for(folded) == len(unfolded.cards()) == 301
    assert_cards_are_apart(folded)


def test_a_leaf_shows_what_prediction_answers_under_a_threshold(api, name):
    table = {"x": [0] * 40 + [1] * 40, "y": ["yes"] * 2 + ["no"] * 38 + ["yes"] * 12 + ["no"] * 28}
    api.train(name, table, algorithm="cart", threshold=0.2, **UNPRUNED)
    cards = plot(api, name, "tree").cards()
    answers = api.predict(name, [{"x": 0}, {"x": 1}])["predictions"]
    assert [part(cards[at], "prediction") for at in (1, 2)] == answers == ["no", "yes"]


def test_each_of_a_forests_trees_can_be_drawn(api, name):
    api.train(name, blobs(2), algorithm="forest", params={"trees": 3}, **QUICK)
    for index in range(3):
        drawn = plot(api, name, "tree", index=index, depth=1).cards()[1]
        assert part(drawn, "condition") == tree_nodes(api, name, index=index)[1]["condition"]
    assert "out-of-bag" in plot(api, name, "roc").words("subtitle")
    problem(request(api, name, "tree", index=3), 404, "tree_not_found")
    problem(request(api, name, "tree", root=10**30), 404, "node_not_found")


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"threshold": 0.8, "calibration": "platt", "params": {"interactions": "all"}}),
        (5, {}),
        (3, {"algorithm": "cart", "params": {"pruning": "none"}}),
        (2, {"algorithm": "c45"}),
        (3, {"algorithm": "oblique"}),
        (3, {"algorithm": "forest", "params": {"trees": 10}}),
    ],
)
def test_the_boundary_has_the_colour_of_the_prediction_to_within_a_pixel(api, name, classes, options):
    table = blobs(classes)
    api.train(name, table, **options, **QUICK)
    picture = plot(api, name, "boundary", x="x1", y="x0")
    held = dict(re.findall(r"(\w+)=(\S+)[,.](?: |$)", picture.words("note").replace("−", "-")))
    assert held["kind"] == "p"
    assert float(held["x2"]) == pytest.approx(np.median(table["x2"]), abs=0.05)

    def predicted(x, y):
        pairs = zip(picture.value("x", x).tolist(), picture.value("y", y).tolist(), strict=True)
        return api.predict(name, [{"x1": a, "x0": b, **held} for a, b in pairs])["predictions"]

    area, random = picture.all("area")[0], np.random.default_rng(0)
    x, y = (random.uniform(0, float(area.get(side)), 3000) for side in ("width", "height"))
    found, exact = picture.classes_at(x, y), predicted(x, y)
    assert len(set(exact)) == classes
    assert all(len(names) == 1 for names in found)
    wrong = [at for at in range(len(x)) if found[at] != [exact[at]]]
    assert len(wrong) <= 9
    steps = np.array(list(itertools.product(np.linspace(-1, 1, 9), repeat=2))).T
    for at in wrong:
        assert found[at][0] in predicted(x[at] + steps[0], y[at] + steps[1])
    assert_points_are(picture, table["x1"], table["x0"], table["y"])


def assert_points_are(picture, x, y, labels):
    drawn, rows = picture.points(), np.column_stack([x, y])
    assert Counter(label for *_, label in drawn) == Counter(labels)
    for *place, label in drawn:
        distances = np.abs((rows - place) / np.ptp(rows, axis=0)).max(axis=1)
        assert distances[np.array(labels) == label].min() < 1e-3


def test_the_boundary_needs_no_rows_and_shows_none_to_a_key_that_may_not_see_them(api, name):
    table = blobs(2, 100) | {"x2": np.random.default_rng(0).random(100)}
    version = api.train(name, table, **QUICK)
    full = plot(api, name, "boundary")
    important = [feature for feature in version["importances"] if feature != "kind"][:2]
    assert [full.words("x-title"), full.words("y-title")] == sorted(important)
    limited, path = api.with_key("train", models=[name]), f"/v1/datasets/{version['dataset']}"
    assert (len(full.points()), plot(limited, name, "boundary").points()) == (100, [])
    problem(limited.get(f"{path}/plots/scatter.svg"), 404, "dataset_not_found")
    problem(request(api.with_key("predict"), name, "boundary"), 403)

    expect(api.delete(path, params={"force": True}), 204)
    bare = plot(api, name, "boundary", x="x0")
    assert "not available" in bare.words("note")
    low, high = bare.value("x", [0, bare.all("area")[0].get("width")])
    assert np.mean((low < table["x0"]) & (table["x0"] < high)) > 0.9


@pytest.mark.parametrize("algorithm", ["logistic", "cart"])
def test_an_imported_version_has_the_plots_that_its_file_allows(api, name, algorithm):
    api.train(name, blobs(2), algorithm=algorithm, **QUICK)
    file = api.get(f"/v1/models/{name}/versions/1/export", params={"format": "json"}).content
    expect(api.post(f"/v1/models/{name}/import", content=file), 201)
    drawn = {kind for kind in KINDS if request(api, name, kind).status_code != 422}
    assert drawn == {"boundary", "importance", "tree" if algorithm == "cart" else "coefficients"}
    assert "imported" in problem(request(api, name, "roc"), 422, "plot_not_applicable")["detail"]

    model = replace(Model.load(file), profile=None)
    expect(api.post(f"/v1/models/{name}-bare/import", content=model.dump()), 201)
    problem(request(api, f"{name}-bare", "importance"), 422, "plot_not_applicable")
    for picture in (plot(api, name, "boundary"), plot(api, f"{name}-bare", "boundary")):
        assert picture.words("x-title") == "x0"
        assert len(picture.all("regions")[0]) == 2


def test_coefficients_and_intervals_are_those_of_statsmodels(api, logistic):
    table, _ = logistic
    columns = {name: (np.array(table[name]) - np.mean(table[name])) / np.std(table[name]) for name in ("age", "noise")}
    columns |= {f"colour={level}": np.array(table["colour"]) == level for level in ("blue", "green")}
    fit = sm.Logit(np.array(table["y"]) == "yes", sm.add_constant(np.column_stack(list(columns.values())))).fit(disp=0)
    expected = dict(zip(columns, np.column_stack([fit.params, fit.conf_int()])[1:], strict=True))
    picture = plot(api, "plotted", "coefficients")
    labels = [tick.text for tick in sorted(picture.all("y-ticks")[0], key=lambda tick: float(tick.get("y")))]
    assert labels == sorted(expected, key=lambda term: -abs(expected[term][0]))
    for label, bar in zip(labels, picture.all("bar"), strict=True):
        low, high = re.match(r"M(\S+) .*H([\d.]+)", bar.find("*[@class='interval']").get("d")).groups()
        drawn = picture.value("x", [numbers(bar[-1].get("transform"))[0], low, high])
        assert drawn == pytest.approx(expected[label], abs=1e-3)
    assert "colour=red" in picture.words("note")


def test_of_thousands_of_coefficients_the_largest_are_drawn(api, name):
    codes = np.arange(4000) % 1000
    api.train(
        name,
        {"zip": [f"z{n}" for n in codes], "y": np.where(codes == 5, "a", np.where(codes % 2, "b", "c"))},
        features=["zip"],
        **QUICK,
    )
    picture = plot(api, name, "coefficients")
    terms = [t for t in api.fetch(f"/v1/models/{name}/versions/1/coefficients")["terms"] if t["feature"]]
    sizes = sorted((abs(term["standardized"]) for term in terms), reverse=True)
    assert [abs(number(words(bar))) for bar in picture.all("bar")] == pytest.approx(sizes[:20], rel=5e-3)
    assert picture.all("y-ticks")[0][-1].text == "a: zip=z5"
    assert "20 of 2,997" in picture.words("note")


def test_curves_and_counts_are_those_of_the_predictions(api, logistic):
    table, version = logistic
    answer, actual = api.predict("plotted", as_rows(table)), np.array(table["y"]) == "yes"
    chances, counts = np.array(answer["probabilities"])[:, 1], confusion_matrix(table["y"], answer["predictions"])
    roc, calibration, confusion = (plot(api, "plotted", kind, metrics="training") for kind in KINDS[4:7])
    false, true = roc.curve()
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(actual, chances), abs=2e-3)
    x, y = numbers(roc.all("decision")[0].get("transform"))[:2]
    assert [roc.value("x", x), roc.value("y", y)] == pytest.approx(counts[:, 1] / counts.sum(axis=1), abs=1e-3)

    bins = np.array_split(np.argsort(chances), 10)
    expected = [[values[rows].mean() for rows in bins] for values in (chances, actual)]
    assert np.array(calibration.curve()) == pytest.approx(np.array(expected), abs=1e-3)
    cells = sorted(confusion.all("cell"), key=lambda cell: (float(cell[1].get("y")), float(cell[1].get("x"))))
    assert [int(words(cell).split()[0]) for cell in cells] == counts.ravel().tolist()

    steps, losses = plot(api, "plotted", "loss").curve()
    assert steps == pytest.approx(np.arange(version["convergence"]["iterations"] + 1), abs=1e-2)
    assert losses[-1] == pytest.approx(-np.log(np.where(actual, chances, 1 - chances)).sum(), abs=0.05)
    importance = plot(api, "plotted", "importance")
    lengths = importance.value("x", [bar.find("rect").get("width") for bar in importance.all("bar")])
    assert lengths == pytest.approx(list(version["importances"].values()), abs=1e-3)

    assert "300 training rows" in roc.words("subtitle")
    assert "cross-validation" in plot(api, "plotted", "roc").words("subtitle")


@pytest.mark.parametrize(
    ("kind", "options", "reason"),
    [
        ("tree", {}, "not a tree"),
        ("pie", {}, "'boundary'"),
        ("roc", {"metrics": "validation"}, "metrics=evaluation or training"),
        ("roc", {"depth": 2}, "Use metrics"),
        ("boundary", {"x": "colour"}, "is no number"),
        ("boundary", {"y": "agee"}, "Did you mean 'age'"),
        ("boundary", {"x": "age", "y": "age"}, "two different"),
    ],
)
@pytest.mark.usefixtures("logistic")
def test_a_plot_that_cannot_be_drawn_is_refused_with_the_reason(api, kind, options, reason):
    assert reason in problem(request(api, "plotted", kind, **options), 422)["detail"]


def test_a_regression_has_only_a_tree_and_importances(api, name):
    api.train(name, mixed(), target="age", algorithm="cart", **QUICK)
    statuses = {kind: request(api, name, kind).status_code for kind in KINDS}
    assert statuses == dict.fromkeys(KINDS, 422) | {"tree": 200, "importance": 200}


@pytest.mark.parametrize("classes", [26, 60, 1000])
def test_many_classes_keep_a_legend_that_can_be_read(api, name, classes):
    table = blobs(classes, 3 * classes)
    api.train(name, table, algorithm="cart", **UNPRUNED)
    for picture in (plot(api, name, "boundary"), plot(api, name, "tree"), scatter(api, table, color="y")):
        assert len({(mark.get("fill"), mark.get("d")) for mark in picture.legend.values()}) == len(picture.legend) <= 28
        assert (classes == 26) != list(picture.legend)[-1].endswith(" others")
    assert "more than two classes" in problem(request(api, name, "roc"), 422)["detail"]
    if classes <= 100:
        cells = plot(api, name, "confusion").all("cell")
        assert sum(number(cell[0].text.split()[-1]) for cell in cells) == 3 * classes


def test_the_scatter_plot_chooses_measurements_and_the_class(api):
    picture = scatter(api, watermelon("3.0"))
    assert (picture.words("x-title"), picture.words("y-title")) == ("密度", "含糖率")
    *_, x, y, labels = zip(*(row.split(",") for row in watermelon("3.0").decode().split()[1:]), strict=True)
    assert_points_are(picture, np.array(x, float), np.array(y, float), labels)
    assert [mark.get("fill") for mark in picture.legend.values()] == ["#0072B2", "#D55E00"]
    assert len({mark.get("d") for mark in picture.legend.values()}) == 2


def test_a_large_table_is_sampled_from_end_to_end_and_says_so(api):
    x = np.arange(600_000)
    picture = scatter(api, {"x": x, "square": (x / 1000) ** 2, "y": np.where(x < 300_000, "low", "high")}, x="x")
    across, down, labels = map(np.array, zip(*picture.points(), strict=True))
    assert "sample of 2,000 of 600,000 rows" in picture.words("note")
    assert np.histogram(across, 4, (0, 600_000))[0].min() > 400
    assert down == pytest.approx((across / 1000) ** 2, abs=300)
    assert across[labels == "low"].max() < 300_200
    assert across[labels == "high"].min() > 299_800


def test_any_column_can_be_an_axis_or_the_colour(api):
    table = {
        "day": [f"2024-{month:02}-01" for month in range(1, 13)],
        "huge": np.linspace(-1, 1, 12) * 1.7e308,
        "same": [5] * 12,
        "level": ["a", "b", None] * 4,
        "empty": [None] * 12,
    }
    for x, y, color in itertools.permutations(list(table)[:4], 3):
        picture = scatter(api, table, x=x, y=y, color=color)
        uses, area = picture.all("points")[0][1:], picture.all("area")[0]
        assert len(uses) == (8 if "level" in (x, y) else 12)
        assert all(0 < float(use.get("x")) < float(area.get("width")) for use in uses)
        assert all(0 < float(use.get("y")) < float(area.get("height")) for use in uses)
    picture = scatter(api, table, x="day", y="huge", color="empty")
    july = next(tick for tick in picture.all("x-ticks")[0] if tick.text == "2024-07")
    places = sorted(float(use.get("x")) for use in picture.all("points")[0][1:])
    assert places[6] == pytest.approx(float(july.get("x")), abs=0.1)
    assert list(picture.legend) == ["(missing)"]
    for data, options in ((table, {"x": "empty"}), (table, {"color": "nope"}), ({"x": [1, 2]}, {})):
        problem(api.get(f"/v1/datasets/{api.upload(data)['id']}/plots/scatter.svg", params=options), 422)


def test_awkward_names_stay_text(api, name):
    first, second, target = "<script>", "a\"b'c&]]>", "=1+1 $x$"
    random, long = np.random.default_rng(0), "长" * 200
    levels = random.choice(["<b>", "_id", "bell\x07", long], 200)
    x, y = random.normal(size=(2, 200))
    score = x + y + 3 * (levels == "<b>")
    table = {first: x, second: y, "model_config": levels, target: np.where(score > 0.5, "+", "-")}
    api.train(name, table, target=target, **QUICK)
    pictures = {kind: plot(api, name, kind) for kind in KINDS[1:]}
    api.train(name, table, target=target, algorithm="id3", **UNPRUNED)
    pictures |= {"tree": plot(api, name, "tree", depth=30), "scatter": scatter(api, table, color="model_config")}
    for picture in pictures.values():
        assert not {"script", "b"} & {element.tag for element in picture.root.iter()}
    boundary = pictures["boundary"]
    assert (boundary.words("x-title"), boundary.words("y-title"), list(boundary.legend)) == (first, second, ["-", "+"])
    assert target in words(pictures["roc"].root)
    assert "model_config = <b>" in pictures["tree"].words("condition")
    *short, clipped = pictures["scatter"].legend
    assert short == ["<b>", "_id", "bell\ufffd"]
    assert clipped.strip("长") == "…"
    assert long in [title.text for title in pictures["scatter"].root.iter("title")]


@given(st.text(st.characters(exclude_categories=())), st.integers(20, 300))
def test_any_text_is_well_formed_and_keeps_to_its_room(text, room):
    element = ElementTree.fromstring(svg.text(0, 0, text, room).encode())
    assert len(element.text or "") <= len(text)
    assert svg.width_of(svg.clip(text, room)) <= room + 0.01


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2).map(sorted))
def test_an_axis_holds_any_range_and_its_labels_are_exact(ends):
    axis = Axis("", *ends, 0.05)
    assert 0 <= axis.share(ends[0]) <= axis.share(ends[1]) <= 1
    ticks = axis.ticks(7)
    assert 1 <= len(ticks) <= 8
    assert all(number(label) == value for value, label in ticks)
    assert Chart(axis, axis).width > 250


@given(st.floats(-700_000, 2_000_000), st.floats(-7, 5.9))
def test_a_time_axis_labels_the_moments_that_it_marks(start, power):
    ticks = TimeAxis("", start, start + 10**power, 0.05, False).ticks(7)
    assert 1 <= len(ticks) <= 9
    for day, label in ticks:
        assert np.datetime64(label, "ms").astype(float) == pytest.approx(day * 86_400_000, abs=1)
