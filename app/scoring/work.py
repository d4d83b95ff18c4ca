"""The job that scores a data set, one stored part at a time."""

import tempfile

import polars as pl
from sqlalchemy import insert

from app.auth.callers import ADMIN
from app.datasets import service as datasets
from app.db.tables import ResultPartRow
from app.jobs.attempts import Attempt
from app.registry import service as registry
from app.scoring.schemas import ScoreRequest
from ml.answers import answer_frame
from ml.explain.explanations import Explanations
from ml.table.gaps import Gaps
from ml.table.parts import pack


def run_scoring(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    request = ScoreRequest.model_validate(job.request)
    model, dataset = (
        registry.load_model(database, job.model, int(request.version)),
        datasets.get(database, request.dataset, ADMIN),
    )
    gaps, sizes = Gaps(model.schema, request.strict), []
    explanations = Explanations(model) if request.explain else None
    # The result waits in a nameless file, so that it is stored in one transaction or not at all.
    with tempfile.TemporaryFile() as spool:
        for first_row, matrix, kept in datasets.matrices(database, dataset, model, gaps, request.keep):
            outputs = model.outputs(matrix)
            parts = explanations.parts(matrix, outputs) if explanations else None
            frame = pl.DataFrame(kept | answer_frame(model, outputs, parts).to_dict())
            sizes.append(spool.write(pack(frame).parquet))
            attempt.report((first_row + len(matrix)) / dataset.rows)
        spool.seek(0)
        with attempt.succeed() as (session, row):
            for position, size in enumerate(sizes):
                session.execute(
                    insert(ResultPartRow), {"job": job.id, "position": position, "parquet": spool.read(size)}
                )
            row.version, row.warnings = int(request.version), job.warnings + gaps.notices()
            numeric = [column for column in dataset.columns if column.name in request.keep and column.type == "numeric"]
            row.result = {"rows": dataset.rows, "format": request.format, "url": f"/v1/jobs/{job.id}/result"}
            row.file = {"parts": len(sizes), "numeric_columns": [column.model_dump() for column in numeric]}
