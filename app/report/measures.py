"""The report's figures: a version's scores, and those of its segments."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from sqlalchemy import select

from app.base.metric_titles import SEGMENT_TITLES, metric_rows, titled_blocks
from app.db.tables import DatasetRow, JobRow
from app.evaluation.schemas import EVALUATE, Evaluated
from app.plots.schemas import PlotOptions
from app.plots.service import Subject, measured_on, version_plot
from app.registry.schemas import Version
from app.report.html import Html, bullets, element, paragraph, pictures, table
from ml.base.digits import digits_for, percentage
from ml.base.messages import counted
from ml.evaluation.scores import FEWEST_ROWS, Gain, intervals_of
from ml.plots.wording import figure
from ml.table.cells.levels import as_level

_LATEST_EVALUATIONS = 20


def share(value: float | None) -> str:
    return "–" if value is None else percentage(value)


def split_of(version: Version) -> str:
    if (evaluation := version.metrics.evaluation) is None:
        return "No rows were held out to evaluate it."
    words = measured_on(version, "evaluation", evaluation)
    sentences = [f"{words[0].upper()}{words[1:]}."]
    if group_by := evaluation.get("group_by"):
        sentences.append(f"Rows with the same {group_by} were never on both sides.")
    if order_by := evaluation.get("order_by"):
        sentences.append(f"Models learned only from rows whose {order_by} is earlier than that of their test rows.")
    return " ".join(sentences)


def scores(subject: Subject) -> Iterator[Html]:
    blocks = titled_blocks(dict(subject.version.metrics))
    if not blocks:
        yield paragraph("It was imported, so only an evaluation on a data set can score it.")
        return
    yield table(["", *blocks], metric_rows(blocks, _with_interval))
    yield paragraph(
        "In brackets are 95% intervals. The scores of training rows, and of a shuffled split, are no forecast.", "soft"
    )
    names = [name for name in ("roc", "calibration") if name in subject.version.plots]
    yield pictures({name: version_plot(name, subject, PlotOptions()) for name in names})


def _with_interval(name: str, metrics: Mapping[str, Any]) -> str:
    shown = _shown(name, metrics)
    if interval := intervals_of(metrics).get(name):
        return f"{shown} ({' to '.join(_shown(name, {**metrics, name: end}) for end in interval)})"
    return shown


def _shown(name: str, metrics: Mapping[str, Any]) -> str:
    if (value := metrics.get(name)) is None:
        return "–"
    if name.endswith(("rmse", "mae")):
        return figure(value)
    if name.startswith("mean_") and "rmse" in metrics:
        return figure(value, digits_for([value, value + metrics["rmse"]]))
    return share(value) if name.startswith("mean_") or name.endswith("_rate") else f"{value:.3f}"


def segments(subject: Subject) -> Iterator[Html]:
    """From the latest evaluation that has any, or else the latest."""
    version, owner = subject.version, subject.caller.only_owner
    done = select(JobRow).filter_by(kind=EVALUATE, model=version.model, version=version.version, **owner)
    with subject.database.read() as session:
        jobs = session.scalars(done.order_by(JobRow.sequence.desc()).limit(_LATEST_EVALUATIONS)).all()
        segmented = [job for job in jobs if job.request["by"]]
        job = next(iter(segmented or jobs), None)
        name = job and session.scalar(select(DatasetRow.name).filter_by(id=job.dataset))
    if job is None:
        command = f"melonserve evaluate {version.model} FILE --version {version.version} --by COLUMN"
        yield paragraph(f"It has not been evaluated on a data set. To add that here: {command}")
        return
    found = Evaluated.model_validate(job.result)
    yield paragraph(f"On {counted(found.rows, 'row')} of {name or found.dataset}, evaluated {job.created_at:%Y-%m-%d}.")
    if job.warnings:
        yield bullets(warning["message"] for warning in job.warnings)
    yield from _segment_tables(found)
    if found.gains:
        yield element("h3", "Gains by decile, from the highest prediction down")
        yield _gains_table(found.gains, found.metrics)


def _segment_tables(found: Evaluated) -> Iterator[Html]:
    names = [name for name in SEGMENT_TITLES if name in found.metrics]

    def row(label: str, metrics: Mapping[str, Any]) -> list[str]:
        cells = (_with_interval(name, metrics) if name in ("auc", "rmse") else _shown(name, metrics) for name in names)
        return [f"{label} *" if metrics["rows"] < FEWEST_ROWS else label, f"{metrics['rows']:,}", *cells]

    header = ["", "Rows", *(SEGMENT_TITLES[name] for name in names)]
    yield table(header, [row("All rows", found.metrics)])
    for column, own in groupby(found.segments, lambda segment: segment["column"]):
        yield element("h3", f"By {column}")
        yield table(header, (row(_label(segment["value"]), segment["metrics"]) for segment in own))
    notes = []
    if "mean_prediction" in names:
        notes.append("Where the model is calibrated, Predicted and Happened agree.")
    if "selection_rate" in names:
        notes.append("Selected is the share that is given the positive class.")
    if any(one["rows"] < FEWEST_ROWS for one in found.segments):
        notes.append("A star marks too few rows to judge by.")
    yield paragraph(" ".join(notes), "soft")


def _label(value: object) -> str:
    if value is None:
        return "(missing)"
    return value if isinstance(value, str) else as_level(value)


def _gains_table(gains: list[Gain], metrics: Mapping[str, Any]) -> Html:
    rows = (
        [
            str(gain["decile"]),
            f"{gain['rows']:,}",
            *(_shown(name, {**metrics, **gain}) for name in ("mean_prediction", "mean_outcome")),
            "–" if gain["lift"] is None else f"{gain['lift']:.2f}",
            share(gain["captured"]),
        ]
        for gain in gains
    )
    return table(["Decile", "Rows", "Predicted", "Happened", "Lift", "Captured so far"], rows)
