"""The prediction log, feedback and drift."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from melonserve_client.datasets import Data, Datasets
from melonserve_client.errors import InvalidInputError, NotFoundError
from melonserve_client.pieces import shifted
from melonserve_client.results import Drift, Model, Performance, Prediction
from melonserve_client.shapes import Piece, ReadOptions, Ref, distinct
from melonserve_client.tables import column
from melonserve_client.transport import JSON, parsed, path, stated


class Monitoring(Datasets):
    def set_logging(
        self,
        model: str,
        on: bool = True,
        *,
        sample: float | None = None,
        retention_days: float | None = None,
        force: bool = False,
    ) -> Model:
        """Turn the prediction log on or off. Feedback needs it, and so does drift without data.

        A setting that is not given stays as it is; a new model logs every request, and keeps it for 30 days.
        A shorter retention that would delete entries raises ConflictError, which counts them, unless `force` is set.
        """
        logging = stated({"sample": sample if on else 0, "retention_days": retention_days})
        body = json.dumps({"logging": logging}, default=float).encode()
        return Model(parsed(self._send("PATCH", path("models", model), {"force": force}, body, JSON)))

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

    def performance(self, model: str, *, days: float | None = None) -> Performance:
        """Each version's metrics on the feedback so far, and how well shadows agree."""
        return Performance(self._get(path("models", model, "performance"), days=days))

    def drift(
        self,
        model: str,
        data: Data | None = None,
        *,
        version: Ref = "production",
        days: float | None = None,
        read: ReadOptions | None = None,
    ) -> Drift:
        """How far a table, or else the prediction log, is from the training rows."""
        with nullcontext() if data is None else self._lent(data, read) as dataset:
            place = path("models", model, "drift")
            drift = Drift(self._get(place, version=version, days=days, dataset=dataset.id if dataset else None))
        drift["warnings"] = distinct((dataset.warnings if dataset else []) + drift.warnings)
        return drift
