"""Canaries and shadows beside the versions that they were tried against, for the time of each trial."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import numpy as np
from sqlalchemy import select

from app.db.database import Database
from app.db.tables import MoveRow
from app.monitoring.bundles import Bundle
from app.monitoring.labelled import Labelled, Rows, measure, places_among
from app.monitoring.prediction_ids import days_of
from app.monitoring.schemas import Measured, Trial
from app.registry.cache import ModelCache
from ml.evaluation.metrics import Metric
from ml.evaluation.scores import FEWEST_ROWS, Scored
from ml.models.model import Model

_MOST_TRIALS = 10


def latest_trials(database: Database, name: str) -> list[Trial]:
    """Newest first. Outcomes come late, so those that have ended are listed too."""
    with database.read() as session:
        moves = session.scalars(select(MoveRow).filter_by(model=name).order_by(MoveRow.sequence)).all()
    return _trials_in(moves)[::-1][:_MOST_TRIALS]


def count_rows(trials: Sequence[Trial], bundle: Bundle) -> None:
    """Add those that were predicted during each trial. A shadow's are those that it was to get."""
    version, shadow, _ = bundle.source
    days = days_of(bundle.entries["id"])
    for trial in trials:
        sides = [side for side in (trial.serving, trial.candidate) if side.version == version]
        if trial.kind == "shadow":
            is_followed = (version, shadow) == (trial.serving.version, trial.candidate.version)
            sides = [trial.serving, trial.candidate] if is_followed else []
        for side in sides:
            during = (days >= _days(trial.since)) & (days < _days(trial.until))
            side.logged_rows += int(bundle.entries["rows"][during].sum())


def judged(trials: Sequence[Trial], models: ModelCache, name: str, labelled: Labelled) -> Iterator[Trial]:
    """Without those of a deleted version."""
    for trial in trials:
        serving, candidate = (models.find(name, side.version) for side in (trial.serving, trial.candidate))
        if serving and candidate:
            if _predict_the_same(serving.model, candidate.model):
                _judge(trial, _rows_of(trial, labelled, serving.model, candidate.model))
            yield trial


def _trials_in(moves: Sequence[MoveRow]) -> list[Trial]:
    """A change of a canary's share does not end its trial."""
    trials, going = [], dict[tuple[str, str], Trial]()
    for move in moves:
        candidates: dict[Literal["canary", "shadow"], int | None]
        candidates = {"canary": move.canary_version, "shadow": move.shadow_version}
        for kind, candidate in candidates.items():
            if trial := going.get((move.alias, kind)):
                if (trial.serving.version, trial.candidate.version) == (move.version, candidate):
                    continue
                going.pop((move.alias, kind)).until = move.created_at
            if move.version and candidate:
                sides = {"serving": Measured(version=move.version), "candidate": Measured(version=candidate)}
                trials.append(Trial(kind=kind, alias=move.alias, since=move.created_at, **sides))
                going[move.alias, kind] = trials[-1]
    return trials


def _predict_the_same(first: Model, second: Model) -> bool:
    return (first.target, bool(first.classes)) == (second.target, bool(second.classes))


def _rows_of(trial: Trial, labelled: Labelled, serving: Model, candidate: Model) -> Iterator[Scored | None]:
    """Those of the serving version, and then the candidate's."""
    sides: Sequence[Rows | None] = None, None
    if trial.kind == "canary":
        sides = labelled.of_version(trial.serving.version), labelled.of_version(trial.candidate.version)
    elif pair := labelled.of_shadow(trial.serving.version, trial.candidate.version):
        sides = pair[0], _in_classes_of(candidate, pair[1], serving)
    for rows, model in zip(sides, (serving, candidate), strict=True):
        during = rows and rows.between(_days(trial.since), _days(trial.until))
        yield during.scored(model) if during and len(during.labels) else None


def _in_classes_of(shadow: Model, rows: Rows, serving: Model) -> Rows:
    if shadow.classes == serving.classes:
        return rows
    places = places_among(shadow.classes, serving.classes)
    return rows._replace(labels=places[rows.labels.astype(np.int64)])


def _days(moment: datetime | None) -> float:
    """In whole milliseconds, as a prediction's time is."""
    return math.inf if moment is None else math.floor(moment.timestamp() * 1000) / 86_400_000


def _judge(trial: Trial, sides: Iterator[Scored | None]) -> None:
    serving, candidate = sides
    for side, scored in ((trial.serving, serving), (trial.candidate, candidate)):
        if scored:
            measure(side, scored)
    if not (serving and candidate) or min(len(serving.target), len(candidate.target)) < FEWEST_ROWS:
        return
    from ml.evaluation.comparison import compare, compare_apart  # Loads scipy, which prediction never needs.

    metric: Metric = "rmse" if serving.decisions is None else "log_loss"
    test = compare if trial.kind == "shadow" else compare_apart
    found = test(metric, serving.losses(metric), candidate.losses(metric))
    trial.metric, trial.difference, trial.interval = metric, found.difference, [found.ci_low, found.ci_high]
    trial.winner = None if found.better is None else (trial.serving, trial.candidate)[found.better].version
