"""The job that scores a data set, or a share of it, one stored part at a time."""

import io
import tempfile

import polars as pl
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from app.auth.callers import ADMIN
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.tables import JobRow, ResultPartRow, now
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model
from app.registry import service as registry
from app.scoring.empty_rows import EmptyRows
from app.scoring.logged import LoggedRows
from app.scoring.schemas import LogPlan, ScoreRequest
from ml.base.arrays import Floats
from ml.base.messages import counted, notice
from ml.features.gaps import Gaps
from ml.models.answers import answer_frame
from ml.models.explanations import Explanations


def run_scoring(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    plan = dict(job.request)
    dataset = datasets.get(database, job.dataset, ADMIN)
    start, end = plan.pop("span", (0, dataset.rows))
    log_plan = plan.pop("log_plan", None)
    request = ScoreRequest.model_validate(plan)
    version = registry.get_version(database, job.model, str(request.version))
    model = load_model(database, job.model, version.version)
    gaps, sizes = Gaps(model.inputs, request.strict), {}
    explanations = Explanations(model) if request.explain or request.reasons else None
    empty_rows = EmptyRows(database, dataset, model.inputs)

    def answer(matrix: Floats, outputs: Floats | None = None) -> pl.DataFrame:
        return answer_frame(model, explanations, matrix, model.outputs(matrix) if outputs is None else outputs, request)

    # The result waits in a nameless file, so that it is stored in one transaction or not at all.
    with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as log_spool:
        logged = LoggedRows(LogPlan(**log_plan), version.version, log_spool) if log_plan else None
        wanted = [*request.keep, logged.column] if logged else request.keep
        for first_row, matrix, written in datasets.matrices(database, dataset, model, gaps, wanted, start, end):
            outputs, kept = model.outputs(matrix), {name: written[name] for name in request.keep}
            if logged:
                logged.add(matrix, outputs, written[logged.column])
            frame = empty_rows.put_back(pl.DataFrame(kept | answer(matrix, outputs).to_dict()), first_row, answer)
            frame.write_parquet(parquet := io.BytesIO(), compression="lz4", statistics=False)
            sizes[first_row] = spool.write(parquet.getvalue())
            attempt.report((first_row + len(matrix) - start) / (end - start))
        spool.seek(0)
        with attempt.succeed() as (session, row):
            for position, size in sizes.items():
                stored = {"job": job.parent or job.id, "position": position, "parquet": spool.read(size)}
                session.execute(insert(ResultPartRow), stored)
            if logged:
                logged.store(session, job.model)
            if job.parent is None:
                _complete(row, request, dataset, gaps, empty_rows.count)
            else:
                row.result = {"gaps": gaps.tally()}
                _gather(session, job.parent, request, dataset, Gaps(model.inputs), empty_rows.count)


def _gather(session: Session, job_id: str, request: ScoreRequest, dataset: Dataset, gaps: Gaps, empty: int) -> None:
    """The last share to end completes the job."""
    whole = session.scalars(select(JobRow).filter_by(id=job_id)).one()
    results = session.scalars(select(JobRow.result).filter_by(parent=job_id).order_by(JobRow.sequence)).all()
    done = [result for result in results if result]
    whole.progress = len(done) / len(results)
    if len(done) == len(results):
        for result in done:
            gaps.absorb(result["gaps"])
        _complete(whole, request, dataset, gaps, empty)
        whole.status, whole.finished_at = "succeeded", now()
        session.execute(delete(JobRow).filter_by(parent=job_id))


def _complete(job: JobRow, request: ScoreRequest, dataset: Dataset, gaps: Gaps, empty: int) -> None:
    """`empty` is how many of the result's rows were empty in the file."""
    job.version, job.warnings = int(request.version), job.warnings + gaps.notices()
    if empty:
        message = f"The file had {counted(empty, 'row')} with nothing in any cell. Each has the answer for no values."
        others = [found for found in job.warnings if found["code"] != "empty_rows"]
        job.warnings = [notice("empty_rows", message, count=empty), *others]
    numeric = [column for column in dataset.columns if column.name in request.keep and column.type == "numeric"]
    job.result = {"rows": dataset.rows + empty, "format": request.format, "url": f"/v1/jobs/{job.id}/result"}
    job.file = {"numeric_columns": [column.model_dump() for column in numeric]}
