"""The model itself in the report: each of the version's views that has a layout here, or else its main pictures."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

from app.plots.schemas import PlotOptions
from app.plots.service import Subject, version_plot
from app.registry.offers import kind_of, outline_of
from app.report.html import Html, paragraph, pictures, table
from app.report.measures import share
from ml.base.digits import digits_for
from ml.models.kinds import algorithms
from ml.plots.wording import class_names, figure

_MOST_TERMS, _MOST_PICTURES, _MOST_LEAVES = 200, 24, 60
_MOST_DEPENDENCES = 3


def model_itself(subject: Subject) -> Iterator[Html]:
    version = subject.version
    if version.calibration:
        yield paragraph("This is the model before its probabilities are calibrated.")
    laid_out = [name for name in version.views if name in _LAYOUTS and algorithms()[version.algorithm].readable]
    for name in laid_out:
        yield from _LAYOUTS[name](subject)
    if not laid_out:
        yield from _from_outside(subject)


def _view(subject: Subject, name: str) -> Any:
    view = kind_of(subject.version).views[name]
    return view.make(subject.model, outline_of(subject.version), view.options())


def _plot(subject: Subject, name: str, **options: object) -> str:
    return version_plot(name, subject, PlotOptions.model_validate(options))


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    # An odds ratio for one unit of a large number would read as no effect.
    return figure(value, 7 if 0 < abs(value - 1) < 0.005 else 4)


def _coefficients(subject: Subject) -> Iterator[Html]:
    found, classes = _view(subject, "coefficients"), len(subject.model.classes)
    terms = found.terms
    if len(terms) > _MOST_TERMS:
        terms = heapq.nlargest(_MOST_TERMS, terms, lambda term: abs(term.standardized))
        yield paragraph(f"These are the {_MOST_TERMS} strongest of its {len(found.terms):,} terms.")
    columns = {"Coefficient": "coefficient", "Standardised": "standardized"}
    if classes:
        columns["Odds ratio"] = "odds_ratio"
    if any(term.p_value is not None for term in terms):
        bounded = "Odds ratio" if classes else "Coefficient"
        columns |= {f"{bounded}, 95% from": "ci_low", "to": "ci_high", "p": "p_value"}
    of_class = ["Class"] if classes > 2 else []
    rows = (
        [
            *class_names([term.class_] if of_class else []),
            term.term,
            *(_number(getattr(term, field)) for field in columns.values()),
        ]
        for term in terms
    )
    yield table([*of_class, "Term", *columns], rows, words=1 + len(of_class))
    if references := [f"{feature} = {level}" for feature, level in found.reference_levels.items()]:
        yield paragraph(f"Levels are measured against {', '.join(references)}.", "soft")


def _shapes(subject: Subject) -> Iterator[Html]:
    found = _view(subject, "shapes")
    if found.points:
        yield from _scorecard(found, class_names(subject.model.classes)[1])
        return
    tables = list(dict.fromkeys(tuple(shape.features) for shape in found.shapes))
    yield paragraph(
        "A row's score is a base plus its value on each of these curves and tables, the most important first."
    )
    yield pictures(
        {" × ".join(names): _plot(subject, "shape", feature=list(names)) for names in tables[:_MOST_PICTURES]}
    )
    if len(tables) > _MOST_PICTURES:
        yield paragraph(f"These are {_MOST_PICTURES} of {len(tables):,}.", "soft")


def _scorecard(found: Any, positive: str) -> Iterator[Html]:
    scale = found.points
    meaning = (
        f"{scale.base:g} points mean {scale.odds:g} to 1 against “{positive}”, and {scale.double:g} more double that."
    )
    yield paragraph(f"Add up the points of one bin of each feature. {meaning}")
    rows = (
        [
            "" if place else shape.features[0],
            one.label,
            str(one.points),
            f"{one.rows:,.0f}",
            share(one.event_rate),
            "–" if one.weight_of_evidence is None else f"{one.weight_of_evidence:.3f}",
            "" if place else f"{shape.information_value:.3f}",
        ]
        for shape in found.shapes
        for place, one in enumerate(shape.bins)
    )
    yield table(["Feature", "Bin", "Points", "Rows", "Event rate", "Weight of evidence", "Information value"], rows, 2)


def _tree(subject: Subject) -> Iterator[Html]:
    yield pictures({"The tree": _plot(subject, "tree")}, "wide")
    if outline_of(subject.version).facts.size["leaves"] > _MOST_LEAVES:
        return
    nodes, paths = _view(subject, "tree")["nodes"], {0: list[str]()}
    for node in nodes[1:]:
        paths[node["id"]] = [*paths[node["parent"]], node["condition"]]
    leaves = [node for node in nodes if not node["children"] and node["weight"]]
    digits = digits_for(node["prediction"] for node in leaves if "variance" in node)

    def outcome(node: Any) -> str:
        if "variance" in node:
            return figure(node["prediction"], digits)
        likeliest = node["probabilities"].index(max(node["probabilities"]))
        return f"{class_names(subject.model.classes)[likeliest]}, {share(node['probabilities'][likeliest])}"

    rows = ([", and ".join(paths[node["id"]]) or "Always", outcome(node), figure(node["weight"])] for node in leaves)
    yield table(["Where", "Most likely", "Weight of its rows"], rows, words=2)


def _from_outside(subject: Subject) -> Iterator[Html]:
    version = subject.version
    yield paragraph("It is too large to be read. These pictures show what it relies on most, and how.")
    drawings = {"Importance": _plot(subject, "importance")} if "importance" in version.plots else {}
    if "dependence" in version.plots:
        drawable = {feature.name for feature in version.features if feature.type != "text"}
        strongest = [name for name in version.importances or () if name in drawable][:_MOST_DEPENDENCES]
        drawings |= {f"Dependence on {name}": _plot(subject, "dependence", feature=[name]) for name in strongest}
    yield pictures(drawings)


_LAYOUTS: dict[str, Callable[[Subject], Iterator[Html]]] = {
    "coefficients": _coefficients,
    "shapes": _shapes,
    "tree": _tree,
}
