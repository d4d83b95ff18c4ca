"""`working`: how a tree chose its splits and was pruned, as chapter 4 of the book works it out."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli import options
from app.cli.display import heading, line, table
from app.cli.remote import remote
from app.cli.text import counted, figure

if TYPE_CHECKING:
    from melonserve_client import Client

commands = typer.Typer()

_MOST_NODES = 15
# Beside the chosen split's figure, less than this is rounding.
_NEGLIGIBLE = 1e-12
_COLUMNS = {
    "gain": "Gain",
    "intrinsic_value": "Intrinsic value",
    "gain_ratio": "Gain ratio",
    "gini_index": "Gini index",
}
_DECISIONS = {"split": "Split", "stop": "Do not split", "prune": "Prune", "keep": "Keep"}
_MEASURED_ON = {
    "validation": "on the validation set",
    "held_out": "on held-out rows",
    "estimate": "as estimated from the training rows",
    "cross_validation": "by cross-validation",
}
Node = dict[str, Any]


@remote(commands)
def working(
    client: "Client",
    model: options.Model,
    version: options.Ref = "production",
    node: Annotated[
        int | None, typer.Option(min=0, help="One node, by its # in the plot.", show_default="the first splits")
    ] = None,
    index: options.Index = None,
) -> None:
    """Print each candidate's gain, gain ratio and Gini index at a tree's splits, and the steps of its pruning."""
    found = client.version(model, version)
    nodes: list[Node] = client.tree(model, found.version, index=index or 0)["nodes"]
    if node is not None:
        if node >= len(nodes):
            raise typer.BadParameter(f"The tree's nodes are 0 to {len(nodes) - 1}.", param_hint="--node")
        _show_node(nodes, nodes[node])
        return
    splits = [one for one in nodes if one["children"]] or nodes
    for one in splits[:_MOST_NODES]:
        _show_node(nodes, one)
    if len(splits) > _MOST_NODES:
        line(f"These are {_MOST_NODES} of {counted(len(splits), 'split')}. For another, add --node.")
    if found.pruning:
        _show_pruning(found.pruning)


def _show_node(nodes: list[Node], node: Node) -> None:
    path, step = [], node
    while step["parent"] is not None:
        path.append(step["condition"])
        step = nodes[step["parent"]]
    heading(f"#{node['id']}: {' › '.join(reversed(path)) or 'All rows'}")
    impurities = (f"{name} {figure(node[name])}" for name in ("entropy", "gini", "variance") if name in node)
    line(f"Weight {figure(node['weight'])}, {', '.join(impurities)}.")
    if not (candidates := node.get("candidates")):
        line("No other candidates were kept." if node["children"] else f"It is a leaf: {figure(node['prediction'])}.")
        return
    fields = [field for field in _COLUMNS if candidates[0][field] is not None]

    def figure_of(candidate: dict[str, Any], field: str) -> float:
        return 0.0 if candidate[field] < _NEGLIGIBLE * candidates[0][field] else float(candidate[field])

    rows = (
        [one["feature"], _threshold(one), *(figure_of(one, field) for field in fields), "" if place else "chosen"]
        for place, one in enumerate(candidates)
    )
    table(["Feature", "At", *(_COLUMNS[field] for field in fields), ""], rows)


def _threshold(candidate: dict[str, Any]) -> str:
    return "" if candidate["threshold"] is None else f"{candidate['threshold']:.10g}"


def _show_pruning(pruning: dict[str, Any]) -> None:
    metric = pruning["metric"].replace("_", " ")
    path = pruning.get("path")
    rows_used = "on the training rows" if path else _MEASURED_ON[pruning["measured_on"]]
    heading(f"Pruning ({pruning['method']}), by {metric} {rows_used}")
    if decisions := pruning["decisions"]:
        rows = (
            [step, one["feature"], _DECISIONS[one["decision"]], one["node"], one["depth"], one["before"], one["after"]]
            for step, one in enumerate(decisions, 1)
        )
        table(["Step", "Split on", "Decision", "Node", "Depth", "Without the change", "With it"], rows, left=3)
    if path:
        line("A split stays if it gains more there than a penalty, which cross-validation chose:")
        rows = (
            [one["alpha"], one["leaves"], one["score"], "chosen" * (one["alpha"] == pruning["alpha"])] for one in path
        )
        table(["Penalty for a leaf", "Leaves", metric.capitalize(), ""], rows, left=0)
    line(f"It went from {counted(pruning['nodes_before'], 'node')} to {pruning['nodes_after']:,}.")
