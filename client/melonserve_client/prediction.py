"""Predictions, in memory and in files."""

import json
from contextlib import suppress
from typing import Any, Literal

from melonserve_client.batches import Batch, batch_of
from melonserve_client.datasets import Data
from melonserve_client.errors import InvalidInputError, MelonserveError
from melonserve_client.files import Body, Destination, Progress, format_of, saving
from melonserve_client.jobs import Jobs
from melonserve_client.pieces import joined, shifted
from melonserve_client.registry import Registry
from melonserve_client.results import Dataset, Prediction, Scored
from melonserve_client.shapes import ReadOptions, Ref, distinct
from melonserve_client.transport import parsed, path

TableFormat = Literal["csv", "parquet"]
_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_ENDINGS = {".parquet": "parquet", ".pq": "parquet"}
_PIECE_ROWS = 50_000
_SAMPLE_ROWS = 500
# The server's default limit on a prediction. A larger file is not sent just to be refused.
_REQUEST_BYTES = 64 << 20


class Predicting(Registry, Jobs):
    def predict(
        self,
        model: str,
        data: Data,
        *,
        version: Ref = "production",
        keep: list[str] | None = None,
        explain: bool = False,
        reasons: int = 0,
        interval: float | None = None,
        strict: bool = False,
        log: bool = True,
        caller_key: str | None = None,
        read: ReadOptions | None = None,
        piece_bytes: int = 8 << 20,
    ) -> Prediction:
        """One version's answer for each row. Rows in memory go in pieces of up to `piece_bytes`; a file goes whole."""
        if isinstance(data, Dataset):
            raise InvalidInputError("invalid_rows", "A stored data set is not a batch of rows. Use score() for it.")
        place = path("models", model, "predict")
        query = _query(version, keep, explain, reasons, interval, strict, log) | (read or {})
        headers = {} if caller_key is None else {"Melonserve-Caller-Key": str(caller_key)}
        if (body := Body.of(data)) is None:
            batch = batch_of(data, lambda: self.schema(model, version))
            return joined(self._in_pieces(place, query, batch, {**batch.headers, **headers}, piece_bytes))
        try:
            return joined([parsed(self._send("POST", place, query, body, _headers(body) | headers))])
        except InvalidInputError as error:
            if not _is_too_large(error):
                raise
            detail = f"{error.detail} predict_to() and score() take a file of any size."
            raise InvalidInputError(error.code, detail, error.status, cause=error.detail) from None

    def predict_to(
        self,
        model: str,
        data: Data,
        to: Destination,
        *,
        version: Ref = "production",
        keep: list[str] | None = None,
        format: TableFormat | None = None,
        explain: bool = False,
        reasons: int = 0,
        interval: float | None = None,
        strict: bool = False,
        log: bool = True,
        spreadsheet: bool = False,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Scored:
        """Write a file's predictions to a file: by one request if it fits, and otherwise as `score` does."""
        options = _query(version, keep, explain, reasons, interval, strict, log)
        body = None if self._known(data) else Body.of(data, progress)
        if body and body.size <= _REQUEST_BYTES:
            query = options | {"spreadsheet": spreadsheet or None, **(read or {})}
            headers = _headers(body) | {"Accept": _MEDIA_TYPES[format or format_of(to, _ENDINGS, "csv")]}
            try:
                with saving(to) as draft:
                    sent = self._send(
                        "POST", path("models", model, "predict"), query, body, headers, sink=draft
                    ).headers
                    if "melonserve-version" not in sent:
                        raise MelonserveError("unexpected_answer", f"{self.url} is not a Melonserve server.")
                warnings = json.loads(sent.get("melonserve-warnings", "[]"))
                return Scored(model=model, version=int(sent["melonserve-version"]), warnings=warnings)
            except InvalidInputError as error:
                if not _is_too_large(error):
                    raise
        options |= {"format": format, "spreadsheet": spreadsheet, "read": read, "progress": progress}
        return self.score(model, body or data, to, **options)

    def score(
        self,
        model: str,
        data: Data,
        to: Destination,
        *,
        version: Ref = "production",
        keep: list[str] | None = None,
        format: TableFormat | None = None,
        explain: bool = False,
        reasons: int = 0,
        interval: float | None = None,
        strict: bool = False,
        log: bool = True,
        spreadsheet: bool = False,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Scored:
        """Score a table of any size in a job, and write the result with the columns in `keep` before it."""
        request = _query(version, keep, explain, reasons, interval, strict, log)
        request["format"] = format or format_of(to, _ENDINGS, "csv")
        with saving(to) as draft, self._lent(data, read, progress) as dataset:
            job = self._submit(path("models", model, "score"), request | {"dataset": dataset.id})
            try:
                job = self._finish(job, progress)
                self._send("GET", path("jobs", job.id, "result"), {"spreadsheet": spreadsheet}, sink=draft)
            finally:
                with suppress(MelonserveError):
                    self.delete_job(job)
        return Scored(model=model, version=job.version, warnings=distinct(dataset.warnings + job.warnings))

    def _in_pieces(
        self, place: str, query: dict[str, Any], batch: Batch, headers: dict[str, str], piece_bytes: int
    ) -> list[dict[str, Any]]:
        answers: list[dict[str, Any]] = []
        start, step = 0, _PIECE_ROWS
        if batch.rows > 4 * _SAMPLE_ROWS:
            step = min(step, _rows_that_fit(piece_bytes, _SAMPLE_ROWS, batch.encode(0, _SAMPLE_ROWS)))
        while start < batch.rows or not answers:
            rows = min(step, batch.rows - start)
            body = batch.encode(start, start + rows)
            if len(body) > piece_bytes and rows > 1:
                step = _rows_that_fit(piece_bytes, rows, body)
                continue
            try:
                answers.append(parsed(self._send("POST", place, query, body, headers)))
            except InvalidInputError as error:
                if not _is_too_large(error) or rows <= 1:
                    raise shifted(error, start) from None
                step = rows // 2
                continue
            # A number never goes to a canary, and stays put when an alias moves.
            query, start = query | {"version": answers[0]["version"]}, start + rows
        return answers


def _rows_that_fit(piece_bytes: int, sample_rows: int, sample: bytes) -> int:
    """With a tenth to spare, since other rows may be longer."""
    return max(piece_bytes * sample_rows * 9 // 10 // len(sample), 1)


def _query(
    version: Ref, keep: list[str] | None, explain: bool, reasons: int, interval: float | None, strict: bool, log: bool
) -> dict[str, Any]:
    wishes = {"explain": explain or None, "reasons": reasons or None, "interval": interval, "strict": strict or None}
    wishes["log"] = None if log else False
    return {name: wish for name, wish in {"version": version, "keep": keep, **wishes}.items() if wish is not None}


def _headers(body: Body) -> dict[str, str]:
    """The server tells the format by the content, but takes an unlabelled body that starts with [ or { for a batch."""
    return body.headers("text/csv")


def _is_too_large(error: MelonserveError) -> bool:
    return error.status == 413 or error.code == "too_many_rows"
