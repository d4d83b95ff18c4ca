"""Metrics as text: one figure, and tables of segments and gains."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from app.base.metric_titles import SEGMENT_TITLES
from app.cli.display import heading, table
from app.cli.text import figure
from ml.base.digits import percentage

Metrics = Mapping[str, Any]


def shown(name: str, value: float | None) -> str:
    if value is None or name.endswith(("rmse", "mae")):
        return figure(value)
    return percentage(value) if name.startswith("mean_") or name.endswith("_rate") else f"{value:.3f}"


def _cell(name: str, value: float | None, in_units: bool) -> object:
    """Means of a number stay numbers, so that their table gives them the digits that they need."""
    return value if in_units and name.startswith("mean_") else shown(name, value)


def with_error(name: str, metrics: Metrics) -> str:
    text, error = shown(name, metrics.get(name)), metrics.get("standard_error", {}).get(name)
    return text if error is None else f"{text} ± {shown(name, error)}"


def show_segments(segments: Iterable[Mapping[str, Any]]) -> None:
    for column, grouped in groupby(segments, lambda segment: segment["column"]):
        own = list(grouped)
        names = [name for name in SEGMENT_TITLES if name in own[0]["metrics"]]
        rows = [
            [
                "(missing)" if segment["value"] is None else segment["value"],
                f"{segment['rows']:,}",
                *(_cell(name, segment["metrics"][name], "rmse" in names) for name in names),
                "worse" if segment.get("worse") else "",
            ]
            for segment in own
        ]
        heading(f"By {column}")
        table([column, "Rows", *(SEGMENT_TITLES[name] for name in names), ""], rows)


def show_gains(gains: Iterable[Mapping[str, Any]], in_units: bool) -> None:
    rows = (
        [
            gain["decile"],
            f"{gain['rows']:,}",
            *(_cell(name, gain[name], in_units) for name in ("mean_prediction", "mean_outcome")),
            None if gain["lift"] is None else f"{gain['lift']:.2f}",
            None if gain["captured"] is None else f"{gain['captured']:.0%}",
        ]
        for gain in gains
    )
    heading("Gains, from the highest prediction down")
    table(["Decile", "Rows", "Predicted", "Happened", "Lift", "Captured so far"], rows)
