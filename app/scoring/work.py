"""The job that scores a data set, one stored part at a time."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from sqlalchemy import insert

from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.tables import ResultPartRow
from app.jobs.attempts import Attempt
from app.registry import service as registry
from app.scoring.schemas import ScoreRequest
from ml.answers import answer_frame
from ml.model import Model
from ml.table.encoding import encode_cells, read_as
from ml.table.gaps import Gaps
from ml.table.parts import pack

_PROBABILITIES_AT_ONCE = 4_000_000


def run_scoring(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    request = ScoreRequest.model_validate(job.request)
    model, dataset = (
        registry.load_model(database, job.model, int(request.version)),
        datasets.get(database, request.dataset),
    )
    gaps, sizes = Gaps(model.schema, request.strict), []
    # The result waits in a nameless file, so that it is stored in one transaction or not at all.
    with tempfile.TemporaryFile() as spool:
        for frame in _answers(attempt, model, dataset, request.keep, gaps):
            sizes.append(spool.write(pack(frame).parquet))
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


def _answers(attempt: Attempt, model: Model, dataset: Dataset, keep: list[str], gaps: Gaps) -> Iterator[pl.DataFrame]:
    position_of = {column.name: str(column.position) for column in dataset.columns}
    profiles = {column.name: column for column in datasets.aligned(dataset, model.schema.names).columns}
    needed = {*(position_of[name] for name in keep), *(str(profiles[name].position) for name in model.schema.names)}
    for first_row, part in datasets.parts(attempt.database, dataset):
        stored = pl.read_parquet(part.parquet, columns=list(needed))
        for frame in stored.iter_slices(_PROBABILITIES_AT_ONCE // (len(model.classes) or 1)):
            columns = []
            for feature in model.schema.features:
                cells = frame[str(profiles[feature.name].position)]
                markers, spelling = read_as(profiles[feature.name], feature, cells)
                reader = feature if markers == feature.missing_markers else replace(feature, missing_markers=markers)
                columns.append(encode_cells(cells, reader, spelling, first_row))
            matrix = np.array(columns).T.copy()
            gaps.settle(matrix, first_row)
            kept = {name: frame[position_of[name]] for name in keep}
            yield pl.DataFrame(kept | answer_frame(model, model.outputs(matrix)).to_dict())
            first_row += len(frame)
            attempt.report(first_row / dataset.rows)
