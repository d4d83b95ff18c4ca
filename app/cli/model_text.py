"""The model itself as text, bounded in size: each of the version's views, in a layout of its own if it has one."""

import heapq
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from app.cli.display import heading, line, table
from app.cli.document_text import show_document
from app.cli.shapes_text import show_shapes
from app.cli.text import counted, figure
from ml.base.digits import digits_for, percentage

if TYPE_CHECKING:
    from melonserve_client import Client, Version

_MOST_TERMS, _MOST_LINES, _MOST_BRANCHES, _MOST_IMPORTANCES = 30, 45, 12, 15
# The server sends a tree whole, and a larger one takes long to come.
_MOST_NODES_FETCHED = 20_000
_MOST_GUIDES = 30
Node = dict[str, Any]


def show_model(client: "Client", version: "Version", whole: bool) -> None:
    for name in version.views:
        _LAYOUTS.get(name, _any_view)(client, version, name, whole)
    if version.boosting and version.size:
        heading(f"Trees: {version.boosting['trees']:,}, with {version.size['leaves']:,} leaves in all")
    if not version.views and version.importances:
        _importances(version, whole)


def _any_view(client: "Client", version: "Version", name: str, whole: bool) -> None:
    heading(name.replace("_", " ").capitalize())
    if show_document(client.view(version.model, name, version.version), whole):
        line(f"This is a part of it. For all: {_showing_all(version)}")


def _ref(version: "Version") -> str:
    return f"{version.model} --version {version.version}"


def _showing_all(version: "Version") -> str:
    return f"melonserve show {_ref(version)} --all"


def _importances(version: "Version", whole: bool) -> None:
    shares = list((version.importances or {}).items())[: None if whole else _MOST_IMPORTANCES]
    table(["Feature", "Importance"], [(name, percentage(share)) for name, share in shares])


def _tree(client: "Client", version: "Version", name: str, whole: bool) -> None:
    assert version.size
    nodes, leaves, depth = version.size["nodes"], version.size["leaves"], version.size["depth"]
    # Where a model is too much to read, the view's one tree would say little of it.
    readable = any(each.readable for each in client.algorithms() if each.name == version.algorithm)
    extent = f"{counted(nodes, 'node')}, {leaves:,} {'leaf' if leaves == 1 else 'leaves'}, depth {depth:,}"
    heading(f"Tree: {extent}" if readable else f"Trees: {extent}")
    if (pruning := version.pruning) and pruning["nodes_before"] != pruning["nodes_after"]:
        line(f"Pruning ({pruning['method']}) cut it from {counted(pruning['nodes_before'], 'node')}.")
    if not readable or (nodes > _MOST_NODES_FETCHED and not whole):
        _importances(version, whole)
        line(f"To see the top of a tree: melonserve plot {_ref(version)} tree -o tree.svg")
        return
    listed = client.view(version.model, name, version.version)["nodes"]
    shown = set(range(len(listed))) if whole else _heaviest(listed)
    for text in _tree_lines(listed, shown, bool(version.weight or version.class_weights)):
        line(text)
    if len(shown) < len(listed):
        line(f"These are {len(shown)} nodes; a line with … splits further. For all: {_showing_all(version)}")


def _coefficients(client: "Client", version: "Version", name: str, whole: bool) -> None:
    found = client.view(version.model, name, version.version)
    terms, several = found["terms"], len(version.classes or ()) > 2
    of_what = "" if version.positive_class is None else f", for the log-odds of {figure(version.positive_class)}"
    heading(f"Coefficients{of_what}")
    cut = not whole and len(terms) > _MOST_TERMS
    if cut:
        terms = _strongest(terms, version.classes or [])
    columns = {"Class": "class"} if several else {}
    columns |= {"Term": "term", "Coefficient": "coefficient", "Standardised": "standardized"}
    if version.classes:
        columns["Odds ratio"] = "odds_ratio"
    if any(term["p_value"] is not None for term in terms):
        columns |= {"95% from": "ci_low", "to": "ci_high", "p": "p_value"}
    table(list(columns), ([term[field] for field in columns.values()] for term in terms), left=1 + several)
    if references := [f"{feature}={level}" for feature, level in found["reference_levels"].items()]:
        line(f"Levels are measured against {_listed(references, whole)}")
    if found["reference_class"] is not None:
        line(f"Classes are measured against {figure(found['reference_class'])}.")
    if clusters := (found["inference"] or {}).get("clusters"):
        line(f"Intervals and p-values are clustered over {clusters:,} groups.")
    if version.chosen_l2:
        _chosen_penalties(version.chosen_l2, whole)
    if cut:
        line(f"These are the strongest of {len(found['terms']):,} terms. For the rest: {_showing_all(version)}")


def _strongest(terms: list[dict[str, Any]], classes: Sequence[object]) -> list[dict[str, Any]]:
    """A single intercept is always shown. Those of many classes come last, since they alone would fill the table."""
    several = len(classes) > 2

    def rank(term: dict[str, Any]) -> tuple[bool, float]:
        is_intercept = not term["feature"]
        return (not is_intercept if several else is_intercept), abs(term["standardized"])

    strongest = heapq.nlargest(_MOST_TERMS, terms, rank)
    return sorted(strongest, key=lambda term: classes.index(term["class"])) if several else strongest


def _chosen_penalties(chosen: dict[str, Any], whole: bool) -> None:
    groups = [(name, chosen[name]) for name in ("numbers", "gaps", "products") if chosen[name] is not None]
    penalties = [f"{name} {penalty:.3g}" for name, penalty in (*groups, *chosen["categories"].items())]
    line(f"l2 was chosen from the data: {_listed(penalties, whole)}")


def _listed(items: list[str], whole: bool) -> str:
    """The end of a sentence."""
    shown = items[: None if whole else _MOST_BRANCHES]
    return ", ".join(shown) + (", …" if shown != items else ".")


def _heaviest(nodes: list[Node]) -> set[int]:
    """The nodes that fit, by opening the splits with the most rows first."""
    shown, closed = {0}, [(0.0, 0)]
    while closed:
        children = nodes[heapq.heappop(closed)[1]]["children"]
        if len(shown) + len(children) > _MOST_LINES:
            children = heapq.nlargest(_MOST_BRANCHES, children, lambda child: nodes[child]["weight"])
        if len(shown) + len(children) <= _MOST_LINES:
            shown.update(children)
            for child in children:
                heapq.heappush(closed, (-nodes[child]["weight"], child))
    return shown


def _tree_lines(nodes: list[Node], shown: set[int], is_weighted: bool) -> Iterator[str]:
    """A stack, because a tree may be deeper than Python's recursion."""
    digits = digits_for(nodes[place]["prediction"] for place in shown if "variance" in nodes[place])
    stack: list[tuple[Node | int, str, str]] = [(nodes[0], "", "")]
    while stack:
        node, lead, guides = stack.pop()
        if isinstance(node, int):
            yield f"{lead}… {node:,} more {'branch' if node == 1 else 'branches'}"
            continue
        children: list[Node | int] = [nodes[child] for child in node["children"] if child in shown]
        yield lead + _node_text(node, bool(children), is_weighted, digits)
        if children and (hidden := len(node["children"]) - len(children)):
            children.append(hidden)
        if node["depth"] >= _MOST_GUIDES:
            guides = f"{'   ' * _MOST_GUIDES}(depth {node['depth'] + 1}) "
        for position, child in enumerate(reversed(children)):
            stack.append((child, guides + ("├─ " if position else "└─ "), guides + ("│  " if position else "   ")))


def _node_text(node: Node, opened: bool, is_weighted: bool, digits: int) -> str:
    condition, weight = node["condition"] or "All rows", round(node["weight"], 2)
    rows = f"weight {figure(weight)}" if is_weighted else counted(weight, "row")
    if opened:
        return f"{condition}  ({rows})"
    if node.get("class_weights") and node["weight"]:
        rows += f", {max(node['class_weights']) / node['weight']:.0%}"
    more = "  …" if node["children"] else ""
    return f"{condition} → {figure(node['prediction'], digits)}  ({rows}){more}"


_LAYOUTS = {"coefficients": _coefficients, "shapes": show_shapes, "tree": _tree}
