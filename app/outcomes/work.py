"""The job that joins a data set of outcomes to the prediction log."""

import time
from collections.abc import Iterator
from typing import get_args

import numpy as np

from app.auth.callers import ADMIN
from app.datasets import service as datasets
from app.db.erasing import LOG_LOCK
from app.db.steps import TURN_SECONDS, Steps, advance
from app.db.tables import ModelRow
from app.jobs.attempts import Attempt
from app.jobs.loading import load_table
from app.monitoring.feedback import LARGEST_LABEL
from app.monitoring.filling import fill
from app.monitoring.log import model_row
from app.monitoring.stretches import kept
from app.outcomes.matching import Matches, logged_with_ids, matches_in
from app.outcomes.schemas import Cause, Joined, Unmatched
from app.registry import service as registry
from ml.base.arrays import Flags, Floats, Ints
from ml.base.memory import FEWER_CELLS, require_memory
from ml.base.messages import ROWS_NAMED, Notice, counted, notice, quote, quote_some
from ml.features.labels import Label, encode_labels
from ml.features.schema import UNSEEN, Feature
from ml.table.batches.row_ids import id_text
from ml.table.cells.columns import Column

# An id as a Python string with its place in a dict, and the arrays of a match or two.
_BYTES_FOR_AN_OUTCOME = 400
# A web worker writes its log ten times a second, so a prediction that was just answered is there after this.
_LOGGING_SECONDS = 0.3


def run_outcomes(attempt: Attempt) -> None:
    started, database, job = time.monotonic(), attempt.database, attempt.job()
    plan, dataset = job.request, datasets.get(database, job.dataset, ADMIN)
    version = registry.get_version(database, job.model, str(plan["version"]))
    require_memory(dataset.rows * _BYTES_FOR_AN_OUTCOME, f"Matching {counted(dataset.rows, 'outcome')}", FEWER_CELLS)
    reading = Feature(plan["outcomes"], "categorical" if version.classes else "numeric")
    column = load_table(database, dataset, [reading.name], [reading])[reading.name]
    ids = list(map(id_text, datasets.written(database, dataset, plan["ids"])))
    row_of, first_row, faults = _index(ids, column.values)

    time.sleep(max(started + _LOGGING_SECONDS - time.monotonic(), 0))
    with database.read() as session:
        model = model_row(session, job.model)
        records = registry.stored_records(session, job.model)
    classes = {
        number: record["classes"] or []
        for number, record in records.items()
        if (record["target"], record["task"]) == (version.target, version.task)
    }
    found = matches_in(logged_with_ids(database, kept(model), plan["logged_as"], set(classes)), row_of)
    attempt.report(0.4)
    cases = found.one_for_each_case()
    labels = _labels(cases, column, classes)
    is_valid = ~np.isnan(labels)
    faults["not_in_log"] = ~np.isin(first_row, cases.outcomes)
    faults["invalid_outcome"] = ~np.isin(first_row, cases.outcomes[is_valid])

    is_new = is_valid & (labels != cases.labels)
    writing = _write(attempt, job.model, cases.take(is_new), labels[is_new])
    while advance(writing, TURN_SECONDS):
        time.sleep(TURN_SECONDS)
    reasons = list(_reasons(faults, ids, model, version.classes))
    unmatched = sum(reason.count for reason in reasons)
    added = int(np.isnan(cases.labels[is_new]).sum())
    result = Joined(
        matched=dataset.rows - unmatched,
        unmatched=unmatched,
        reasons=reasons,
        added=added,
        changed=is_new.sum() - added,
    )
    repeats = len(found.steps) - len(cases.steps)
    with attempt.succeed() as (_, row):
        row.result, row.warnings = result.model_dump(), list(_warnings(result, repeats))


def _index(ids: list[str], outcomes: Floats) -> tuple[dict[str, int], Ints, dict[Cause, Flags]]:
    """The first row of each id that has one outcome; that row for every row; and the rows that cannot be used."""
    has_id, has_outcome = np.array(list(map(bool, ids))), ~np.isnan(outcomes)
    usable = np.flatnonzero(has_id & has_outcome)
    row_of, first_row = dict[str, int](), np.arange(len(ids))
    first_row[usable] = [row_of.setdefault(ids[row], row) for row in usable.tolist()]
    contradicting = usable[outcomes[usable] != outcomes[first_row[usable]]]
    disputed = np.unique(first_row[contradicting])
    for row in disputed.tolist():
        del row_of[ids[row]]
    is_disputed = np.isin(first_row, disputed)
    return row_of, first_row, {"no_id": ~has_id, "no_outcome": ~has_outcome, "conflicting": is_disputed}


def _labels(cases: Matches, column: Column, classes: dict[int, list[Label]]) -> Floats:
    """As each row's version numbers its classes. NaN for an outcome that it cannot have."""
    labels = column.values[cases.outcomes]
    for number in np.unique(cases.versions).tolist():
        if classes[number]:
            codes = encode_labels(column, classes[number])[cases.outcomes]
            labels = np.where(cases.versions == number, np.where(codes == UNSEEN, np.nan, codes), labels)
    return np.where(np.abs(labels) < LARGEST_LABEL, labels, np.nan)


def _write(attempt: Attempt, model: str, cases: Matches, labels: Floats) -> Steps:
    _, starts, counts = np.unique(cases.steps, return_index=True, return_counts=True)
    for start, end in zip(starts.tolist(), (starts + counts).tolist(), strict=True):
        with attempt.database.write(LOG_LOCK) as session:
            fill(session, model, "labels", cases.places.take(slice(start, end)), labels[start:end, None])
        attempt.report(0.4 + 0.6 * end / len(labels))
        yield


def _reasons(
    faults: dict[Cause, Flags], ids: list[str], model: ModelRow, classes: list[Label] | None
) -> Iterator[Unmatched]:
    """Each row is counted under the first that applies."""
    sample = model.log_sample_when_on
    sampling = f", or was not among the {sample * 100:g}% that it takes" if sample < 1 else ""
    invalid = f"The outcome is not one of {quote_some(classes)}." if classes else "The outcome is too large."
    words: dict[Cause, str] = {
        "no_id": "The row has no id.",
        "no_outcome": "The outcome is empty.",
        "conflicting": "The id stands in the file with different outcomes. Keep the right one.",
        "not_in_log": (
            "The log has no prediction with this id. It is spelt otherwise there, or was not sent while the log kept "
            f"ids, or is older than the {model.log_retention_days:g} days that the log keeps{sampling}."
        ),
        "invalid_outcome": invalid,
    }
    left = np.ones(len(ids), bool)
    for cause in get_args(Cause):
        if rows := np.flatnonzero(left & faults[cause]).tolist():
            example = f" The first is {quote(ids[rows[0]])}." if ids[rows[0]] else ""
            yield Unmatched(code=cause, message=words[cause] + example, count=len(rows), rows=rows[:ROWS_NAMED])
        left &= ~faults[cause]


def _warnings(result: Joined, repeats: int) -> Iterator[Notice]:
    if repeats:
        message = (
            f"{counted(repeats, 'logged row')} had an id that the same version predicted at another time too. "
            "Each id counts once, so give each case an id of its own."
        )
        yield notice("repeated_ids", message, count=repeats)
    if result.changed:
        message = f"{counted(result.changed, 'logged row')} had another outcome, which this one has replaced."
        yield notice("outcomes_changed", message, count=result.changed)
