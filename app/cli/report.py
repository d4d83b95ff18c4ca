"""A version for people: what it is, how good it is, what to beware of, and the model itself."""

from typing import TYPE_CHECKING, Any

from app.base.metric_titles import metric_rows, titled_blocks
from app.cli.display import heading, line, table, warning_lines
from app.cli.measures import shown, with_error
from app.cli.model_text import show_model
from app.cli.text import counted, figure

if TYPE_CHECKING:
    from melonserve_client import Client, Version

_MOST_CLASSES = 8


def report(client: "Client", version: "Version", whole: bool = False) -> None:
    aliases = f" ({', '.join(version.aliases)})" if version.aliases else ""
    line(f"{version.model}, version {version.version}{aliases}: {version.algorithm}", bold=True)
    if version.description:
        line(" ".join(version.description.split()))
    if version.tags:
        line(f"Tags: {', '.join(version.tags)}")
    if version.imported_from:
        line(f"It was made by {version.imported_from}.")
    line(f"Predicts {version.target}{_outcomes(version)} from {counted(len(version.features), 'feature')}.")
    if version.threshold is not None:
        line(f"It answers {figure(version.positive_class)} from a probability of {figure(version.threshold)}.")
    if version.calibration:
        line(f"Its probabilities are calibrated ({version.calibration}); the model below is shown before that.")
    for use in version.dates + version.texts:
        line(use["description"])
    if version.leaderboard and len(version.leaderboard) > 1:
        rivals = dict.fromkeys(each["algorithm"] for each in version.leaderboard[1:])
        line(f"auto chose it over {', '.join(rivals)}.")
    if version.trade_off:
        line(version.trade_off["text"])
    _metrics(version.metrics)
    if version.warnings:
        heading("Warnings")
        for text in warning_lines(version.warnings):
            line(f"- {text}")
    show_model(client, version, whole)
    line()
    if version.plots:
        line(f"Plots: {', '.join(version.plots)}")
    line(f"Exports: {', '.join(version.exports)}")


def headline(version: "Version") -> str:
    """Its score on rows that it had not seen."""
    block = version.metrics["evaluation"] or version.metrics["validation"] or {}
    names = [name for name in ("log_loss", "auc", "rmse") if block.get(name) is not None]
    return ", ".join(f"{name} {shown(name, block[name])}" for name in names) or "–"


def _outcomes(version: "Version") -> str:
    if not (classes := version.classes):
        return " (a number)"
    if len(classes) == 2:
        return f" ({figure(classes[1])}, the positive class, or {figure(classes[0])})"
    if len(classes) > _MOST_CLASSES:
        return f" ({len(classes):,} classes)"
    return f" ({', '.join(map(figure, classes))})"


def _metrics(metrics: dict[str, Any]) -> None:
    line()
    if blocks := titled_blocks(metrics):
        table(["Metrics", *blocks], metric_rows(blocks, with_error))
    else:
        line("It was imported, so it has no metrics.")
