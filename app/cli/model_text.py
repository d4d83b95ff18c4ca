"""The model itself as text, bounded in size: its coefficients, its tree, or what its trees rely on."""

import heapq
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from app.cli.display import heading, line, table
from app.cli.text import counted, figure

if TYPE_CHECKING:
    from melonserve_client import Client, Version

_MOST_TERMS, _MOST_LINES, _MOST_BRANCHES, _MOST_IMPORTANCES = 30, 45, 12, 15
# The server sends a tree whole, and a larger one takes long to come.
_MOST_NODES_FETCHED = 20_000
_MOST_GUIDES = 30
Node = dict[str, Any]


def show_model(client: "Client", version: "Version", whole: bool) -> None:
    ref = f"{version.model} --version {version.version}"
    if not version.size:
        _coefficients(client.coefficients(version.model, version.version), version, whole, ref)
        return
    nodes, leaves, depth = (version.size[name] for name in ("nodes", "leaves", "depth"))
    trees = version.params.get("trees") or 1
    extent = f"{counted(nodes, 'node')}, {leaves:,} {'leaf' if leaves == 1 else 'leaves'}, depth {depth:,}"
    heading(f"{trees:,} trees: {extent}" if trees > 1 else f"Tree: {extent}")
    if (pruning := version.pruning) and pruning["nodes_before"] != pruning["nodes_after"]:
        line(f"Pruning ({pruning['method']}) cut it from {counted(pruning['nodes_before'], 'node')}.")
    if trees == 1 and (whole or nodes <= _MOST_NODES_FETCHED):
        listed = client.tree(version.model, version.version)["nodes"]
        shown = set(range(len(listed))) if whole else _heaviest(listed)
        for text in _tree_lines(listed, shown):
            line(text)
        if len(shown) < len(listed):
            line(f"These are {len(shown)} nodes; a line with … splits further. For all: melonserve show {ref} --all")
        return
    shares = list((version.importances or {}).items())
    table(["Feature", "Importance"], [(n, f"{s:.1%}") for n, s in shares[: None if whole else _MOST_IMPORTANCES]])
    line(f"To see the top of a tree: melonserve plot {ref} tree -o tree.svg")


def _coefficients(found: dict[str, Any], version: "Version", whole: bool, ref: str) -> None:
    terms, several = found["terms"], len(version.classes or ()) > 2
    heading("Coefficients" if several else f"Coefficients, for the log-odds of {figure(version.positive_class)}")
    if cut := not whole and len(terms) > _MOST_TERMS:
        # With many classes, their intercepts alone would fill the table.
        terms = heapq.nlargest(_MOST_TERMS, terms, lambda t: (bool(t["feature"]) == several, abs(t["standardized"])))
        if several:
            terms.sort(key=lambda term: (version.classes or []).index(term["class"]))
    columns = {"Class": "class"} if several else {}
    columns |= {
        "Term": "term",
        "Coefficient": "coefficient",
        "Standardised": "standardized",
        "Odds ratio": "odds_ratio",
    }
    if any(term["p_value"] is not None for term in terms):
        columns |= {"95% from": "ci_low", "to": "ci_high", "p": "p_value"}
    table(list(columns), ([term[field] for field in columns.values()] for term in terms), left=1 + several)
    if references := [f"{name}={level}" for name, level in found["reference_levels"].items()]:
        shown = references[: None if whole else _MOST_BRANCHES]
        line(f"Levels are measured against {', '.join(shown)}{', …' if shown != references else '.'}")
    if found["reference_class"] is not None:
        line(f"Classes are measured against {figure(found['reference_class'])}.")
    if cut:
        line(f"These are the strongest of {len(found['terms']):,} terms. For the rest: melonserve show {ref} --all")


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


def _tree_lines(nodes: list[Node], shown: set[int]) -> Iterator[str]:
    """A stack, because a tree may be deeper than Python's recursion."""
    stack: list[tuple[Node | int, str, str]] = [(nodes[0], "", "")]
    while stack:
        node, lead, guides = stack.pop()
        if isinstance(node, int):
            yield f"{lead}… {node:,} more {'branch' if node == 1 else 'branches'}"
            continue
        children: list[Node | int] = [nodes[child] for child in node["children"] if child in shown]
        yield lead + _node_text(node, bool(children))
        if children and (hidden := len(node["children"]) - len(children)):
            children.append(hidden)
        if node["depth"] >= _MOST_GUIDES:
            guides = f"{'   ' * _MOST_GUIDES}(depth {node['depth'] + 1}) "
        for position, child in enumerate(reversed(children)):
            stack.append((child, guides + ("├─ " if position else "└─ "), guides + ("│  " if position else "   ")))


def _node_text(node: Node, opened: bool) -> str:
    condition, rows = node["condition"] or "All rows", counted(round(node["weight"], 2), "row")
    if opened:
        return f"{condition}  ({rows})"
    share = (
        f", {max(node['class_weights']) / node['weight']:.0%}" if node.get("class_weights") and node["weight"] else ""
    )
    return f"{condition} → {figure(node['prediction'])}  ({rows}{share}){'  …' if node['children'] else ''}"
