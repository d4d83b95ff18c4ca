"""A version in a few lines, as a prompt or a notebook shows it."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from typing import Any

# The first of these that a version has says most about it.
_PICTURES = ("tree", "shape", "importance", "dependence")
_METRICS = ("log_loss", "auc", "accuracy", "rmse", "r2")
_MOST_WARNINGS = 3


def main_picture(version: Mapping[str, Any]) -> str | None:
    """One tree of a forest would say little."""
    has_many_trees = "tree" in version["views"] and "rules" not in version["exports"]
    return next((name for name in _PICTURES[has_many_trees:] if name in version["plots"]), None)


def summary(version: Mapping[str, Any]) -> list[str]:
    aliases = f" ({', '.join(version['aliases'])})" if version["aliases"] else ""
    features, warnings = len(version["features"]), version["warnings"]
    lines = [
        f"{version['model']}, version {version['version']}{aliases}: {version['algorithm']}",
        f"Predicts {version['target']} from {features:,} feature{'s' * (features != 1)}.",
    ]
    if unseen := version["metrics"]["evaluation"] or version["metrics"]["validation"]:
        scores = ", ".join(_score(name, unseen) for name in _METRICS if unseen.get(name) is not None)
        lines.append(f"On {unseen['rows']:,} unseen rows: {scores}.")
    lines += [f"Warning: {warning['message']}" for warning in warnings[:_MOST_WARNINGS]]
    if more := warnings[_MOST_WARNINGS:]:
        lines.append(f"And {len(more):,} more in .warnings.")
    return lines


def _score(name: str, metrics: Mapping[str, Any]) -> str:
    error = metrics.get("standard_error", {}).get(name)
    return f"{name} {metrics[name]:.4g}" + ("" if error is None else f" ± {error:.2g}")


def as_html(lines: list[str], svg: str | None) -> str:
    title, *others = map(escape, lines)
    encoded = svg and b64encode(svg.encode()).decode()
    picture = f'<img alt="{title}" style="max-width: 100%" src="data:image/svg+xml;base64,{encoded}">' if svg else ""
    return f"<p><b>{title}</b><br>{'<br>'.join(others)}</p>{picture}"
