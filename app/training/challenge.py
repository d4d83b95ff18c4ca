"""A new version against one that serves: the rows that both are kept from, and their comparison there."""

import numpy as np

from app.base.errors import ServiceError
from app.comparison.seen import rows_seen
from app.comparison.verdict import Side, Verdict
from app.comparison.work import compare_unseen, entity_column, table_for
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from app.registry.schemas import VersionRecord
from app.training.schemas import TrainRequest
from ml.base.arrays import Floats
from ml.base.messages import Notice, counted, notice, quote
from ml.models.model import Model
from ml.training.holding_back import latest_unseen


class Duel:
    """`held` are the rows of the data set that the new version must not learn from."""

    def __init__(self, database: Database, name: str, request: TrainRequest, dataset: Dataset) -> None:
        assert request.challenge
        self._database, self._dataset, self._challenge = database, dataset, request.challenge
        self.rival = registry.get_version(database, name, str(self._challenge.version))
        self._model = load_model(database, name, self.rival.version)
        self._group_by = entity_column(database, self.rival, dataset)
        self.notices = list[Notice]()

        used = set(self.rival.labelled_columns)
        seen = rows_seen(database, datasets.aligned(dataset, used), self.rival.seen_datasets, used, self.notices)
        labelled = ~np.isnan(table_for(database, dataset, self._model)[self._model.target].values)
        order_by = self._order_by(request)
        times = self._values(order_by) if order_by else np.arange(dataset.rows, dtype=np.float64)
        self.held = latest_unseen(labelled & ~seen, times, self._values(self._group_by) if self._group_by else None)
        if (count := int(self.held.sum())) < 2:
            detail = (
                f"Version {self.rival.version} has seen {seen.sum():,} of the {counted(dataset.rows, 'row')}, which "
                "leaves too few with a target to learn from and to compare on. Send a file with newer rows."
            )
            raise ServiceError(422, "no_unseen_rows", detail)
        which = f"the latest by {quote(order_by)}" if order_by else "the last in the file"
        purpose = f"to compare it with version {self.rival.version}"
        message = f"It has not learned from {counted(count, 'row')}, {which}. They were held back {purpose}."
        self.notices.append(notice("rows_held_back", message, order_by, count=count))

    def judge(self, record: VersionRecord, model: Model) -> tuple[Verdict, list[Notice]]:
        assert self._challenge.metric
        sides = Side(f"version {self.rival.version}", self.rival, self._model), Side("the new version", record, model)
        metric, notices = self._challenge.metric, list[Notice]()
        verdict = compare_unseen(self._database, self._dataset, sides, ~self.held, metric, self._group_by, notices)
        return verdict, notices

    def _order_by(self, request: TrainRequest) -> str | None:
        if self._challenge.order_by is not None:
            return self._challenge.order_by or None
        if request.evaluation.order_by:
            return request.evaluation.order_by
        # Of several dates, one such as a birthday is far earlier than the one that tells when a row came about.
        dates = [one.name for one in self._dataset.columns if one.type == "datetime" and one.spelling != "time"]
        return max(dates, key=lambda date: np.median(np.nan_to_num(self._values(date), nan=-np.inf)), default=None)

    def _values(self, name: str) -> Floats:
        return load_table(self._database, self._dataset, [name])[name].values
