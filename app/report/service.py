"""A version's report: what it is for, how it was made, and what has become of it."""

from collections.abc import Iterator
from datetime import datetime
from importlib.resources import files

import orjson
from sqlalchemy import or_, select

from app import __version__
from app.datasets.schemas import Dataset
from app.db.tables import DatasetRow, MoveRow, now
from app.plots.service import Subject
from app.registry import service as registry
from app.registry.schemas import Version
from app.report import measures
from app.report.html import Html, bullets, element, facts, paragraph, section, table
from app.report.model_itself import model_itself
from ml.base.messages import counted
from ml.models.kinds import algorithms
from ml.plots.wording import class_names, figure

CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">'
)
_TYPES = {"numeric": "number", "categorical": "category", "datetime": "date or time", "text": "free text"}
_MOST_FEATURES, _MOST_CLASSES, _MOST_MOVES = 100, 20, 50


def report(subject: Subject) -> str:
    version = subject.version
    style = element("style", Html((files("app.report") / "style.css").read_text()))
    body = element(
        "body",
        element("h1", subject.name),
        paragraph(f"Model report, written by Melonserve {__version__} on {_when(now())}.", "soft"),
        section("Purpose", _purpose(subject)),
        section(
            "Warnings", bullets(one["message"] for one in version.warnings) if version.warnings else paragraph("None.")
        ),
        section("Data", *_data(subject)),
        section("Method and split", _method(version)),
        section("Scores", *measures.scores(subject)),
        section("The model", *model_itself(subject)),
        section("Segments", *measures.segments(subject)),
        section("History", _history(subject)),
    )
    head = element("head", _HEAD, element("title", f"{subject.name}: model report"), style)
    return f'<!doctype html><html lang="en">{head}{body}</html>'


def _purpose(subject: Subject) -> Html:
    version = subject.version
    model = registry.get_model(subject.database, version.model)
    return facts(
        {
            "Description": model.description or "None has been given.",
            "This version": version.description,
            "Tags": ", ".join(dict.fromkeys(model.tags + version.tags)),
            "Predicts": f"{version.target}: {_outcomes(version)}",
            "Decides": _decision(version),
            "Serves as": ", ".join(version.aliases) or "No alias points at it.",
        }
    )


def _outcomes(version: Version) -> str:
    names = class_names(version.classes or [])
    if len(names) == 2:
        return f"the probability of “{names[1]}”, the positive class, against “{names[0]}”"
    if len(names) > _MOST_CLASSES:
        return f"one of {len(names):,} classes"
    return f"one of {', '.join(names)}" if names else "a number"


def _decision(version: Version) -> str | None:
    if version.threshold is None:
        return "The most probable class" if version.classes else None
    return f"The positive class, from a probability of {figure(version.threshold)}"


def _data(subject: Subject) -> Iterator[Html]:
    version, query = subject.version, select(DatasetRow).filter_by(**subject.caller.only_owner)
    with subject.database.read() as session:
        row = session.scalar(query.filter_by(id=version.dataset))
    dataset, training = Dataset.model_validate(row) if row else None, version.metrics.training
    yield facts(
        {
            "Data set": _named(dataset) if dataset else f"{version.dataset or 'Its data'}, which is not at hand",
            "SHA-256 of its file": dataset.sha256 if dataset else None,
            "Learned from": counted(training["rows"], "row") if training else None,
            "Row weights": version.weight,
            "Columns not used": ", ".join(_unused(version, dataset)),
        }
    )
    shares = version.importances or {}
    missing = {column.name: column.missing / dataset.rows for column in dataset.columns} if dataset else {}
    strongest = sorted(version.features, key=lambda feature: -shares.get(feature.name, 0.0))[:_MOST_FEATURES]
    rows = [
        [one.name, _TYPES[one.type], measures.share(missing.get(one.name)), measures.share(shares.get(one.name))]
        for one in strongest
    ]
    yield table(["Feature", "Type", "Missing", "Importance"], rows, words=2)
    if len(rows) < len(version.features):
        yield paragraph(f"These are {len(rows)} of its {len(version.features):,} features.", "soft")


def _named(dataset: Dataset) -> str:
    name = f"{dataset.name} ({dataset.id})" if dataset.name else dataset.id
    return f"{name}: {counted(dataset.rows, 'row')}, uploaded {_when(dataset.created_at)} by {dataset.created_by}"


def _unused(version: Version, dataset: Dataset | None) -> list[str]:
    used = {version.target, version.weight, *(feature.name for feature in version.features)}
    return [column.name for column in dataset.columns if column.name not in used] if dataset else version.left_out


def _method(version: Version) -> Html:
    settings = (
        f"{name} = {orjson.dumps(value).decode()}" for name, value in version.params.items() if value is not None
    )
    rivals = dict.fromkeys(entrant["algorithm"] for entrant in (version.leaderboard or [])[1:])
    weights = zip(class_names(version.classes or []), version.class_weights or (), strict=False)
    return facts(
        {
            "Algorithm": algorithms()[version.algorithm].description,
            "Made by": version.imported_from,
            "Settings": ", ".join(settings),
            "Chosen over": ", ".join(rivals),
            "Readable or not": version.trade_off["text"] if version.trade_off else None,
            "Dates and texts": "\n".join(use["description"] for use in (*version.dates, *version.texts)),
            "Class weights": ", ".join(f"{name} × {figure(weight)}" for name, weight in weights),
            "Calibration": version.calibration,
            "Split": measures.split_of(version),
        }
    )


def _history(subject: Subject) -> Html:
    version, number = subject.version, subject.version.version
    roles = MoveRow.version, MoveRow.previous_version, MoveRow.canary_version, MoveRow.shadow_version
    query = select(MoveRow).filter_by(model=version.model).where(or_(*(role == number for role in roles)))
    with subject.database.read() as session:
        moves = session.scalars(query.order_by(MoveRow.sequence.desc()).limit(_MOST_MOVES)).all()
    origin = "Trained" if version.request else "Imported"
    made = f"Updated from version {version.parent}" if version.parent else origin
    rows = [[_when(move.created_at), _event(move, number), move.created_by] for move in reversed(moves)]
    first = [_when(version.created_at), f"{made}, in Melonserve {version.software_version}", version.created_by]
    return table(["When", "What", "By"], [first, *rows], words=3)


def _event(move: MoveRow, number: int) -> str:
    if move.canary_version == number:
        return f"Tried as a canary of {move.alias}, on {measures.share(move.canary_share)} of requests"
    if move.shadow_version == number:
        return f"Tried as a shadow of {move.alias}"
    how = ", by a rollback" if move.action == "rollback" else ", by force" if move.forced else ""
    if move.version is None:
        return f"The alias {move.alias} was deleted"
    if move.version != number:
        return f"Replaced as {move.alias} by version {move.version}{how}"
    if move.previous_version != number:
        return f"Became {move.alias}{how}"
    tried = " and ".join(f"version {other}" for other in (move.canary_version, move.shadow_version) if other)
    return f"Stayed {move.alias}, with {tried or 'no version'} on trial"


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
