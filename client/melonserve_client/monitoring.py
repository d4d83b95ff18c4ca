"""The prediction log, outcomes, live performance and drift."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import islice
from typing import Any, Literal

from melonserve_client.datasets import Data, Datasets
from melonserve_client.errors import InvalidInputError, NotFoundError
from melonserve_client.files import Progress
from melonserve_client.jobs import Jobs
from melonserve_client.pieces import shifted
from melonserve_client.results import ConfiguredModel, Drift, Joined, LoggedPrediction, Performance, Prediction
from melonserve_client.shapes import Piece, ReadOptions, Ref, distinct
from melonserve_client.tables import column
from melonserve_client.transport import JSON, parsed, path, stated

_LONGEST_PAGE = 1000


class Monitoring(Datasets, Jobs):
    def set_logging(
        self,
        model: str,
        on: bool = True,
        *,
        sample: float | None = None,
        retention_days: float | None = None,
        id_column: str | Literal[False] | None = None,
        force: bool = False,
    ) -> ConfiguredModel:
        """Turn the prediction log on or off. Feedback needs it, and so does drift without data.

        A setting that is not given stays as it is; a new model logs every request, and keeps it for 30 days.
        Outcomes that come later cannot be matched. `id_column` is the column of your own ids, for `outcomes`.
        A shorter retention that would delete entries raises ConflictError, which counts them, unless `force` is set.
        """
        logging = stated({"sample": sample if on else 0, "retention_days": retention_days, "id_column": id_column})
        body = json.dumps({"logging": logging}, default=float).encode()
        return ConfiguredModel(parsed(self._send("PATCH", path("models", model), {"force": force}, body, JSON)))

    def log(self, model: str, *, limit: int = 100) -> list[LoggedPrediction]:
        """The latest logged predictions, newest first."""
        entries = self._items(path("models", model, "predictions"), limit=min(limit, _LONGEST_PAGE))
        return list(map(LoggedPrediction, islice(entries, limit)))

    def outcomes(
        self,
        model: str,
        data: Data,
        *,
        id_column: str | None = None,
        target: str | None = None,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Joined:
        """Join a table of your ids and their true outcomes to the log. It is safe to repeat.

        `id_column` and `target` are for a table that names those columns otherwise.
        """
        with self._lent(data, read, progress) as dataset:
            request = {"dataset": dataset.id, "id_column": id_column, "target": target}
            job = self._finish(self._submit(path("models", model, "outcomes"), request), progress)
        return Joined(job.result or {}, warnings=distinct(dataset.warnings + job.warnings))

    def feedback(self, model: str, prediction: Prediction | str, labels: Iterable[Any]) -> int:
        """Give each row's true outcome, or None. Returns how many rows have one; pieces that were not logged do not."""
        cells = column("labels", labels).cells()
        pieces = [Piece(id=prediction, start=0, stop=len(cells))] if isinstance(prediction, str) else prediction.pieces
        if len(cells) != pieces[-1]["stop"]:
            detail = f"There are {len(cells):,} labels for {pieces[-1]['stop']:,} rows. Give each row one, or None."
            raise InvalidInputError("invalid_labels", detail)
        labelled, absent = 0, []
        for piece in pieces:
            request = {"id": piece["id"], "labels": cells[piece["start"] : piece["stop"]]}
            try:
                labelled += self._call("POST", path("models", model, "feedback"), request)["labelled"]
            except InvalidInputError as error:
                raise shifted(error, piece["start"]) from None
            except NotFoundError as error:
                absent.append(error)
        if len(absent) == len(pieces):
            raise absent[0]
        return labelled

    def performance(self, model: str, *, by: str | None = None, days: float | None = None) -> Performance:
        """The metrics of each version and each trial on the outcomes so far. `by` is day, week, month or a feature."""
        return Performance(self._get(path("models", model, "performance"), by=by, days=days))

    def drift(
        self,
        model: str,
        data: Data | None = None,
        *,
        version: Ref = "production",
        days: float | None = None,
        rows: int | None = None,
        by: Literal["day", "week", "month"] | None = None,
        read: ReadOptions | None = None,
    ) -> Drift:
        """How far a table, or else the latest of the prediction log, is from the training rows."""
        with nullcontext() if data is None else self._lent(data, read) as dataset:
            place = path("models", model, "drift")
            query = {"version": version, "days": days, "rows": rows, "by": by}
            drift = Drift(self._get(place, **query, dataset=dataset.id if dataset else None))
        drift["warnings"] = distinct((dataset.warnings if dataset else []) + drift.warnings)
        return drift
