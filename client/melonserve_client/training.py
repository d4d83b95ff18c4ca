"""Training, updating, comparing and evaluating versions."""

from collections.abc import Sequence
from typing import Unpack

from melonserve_client.datasets import Data
from melonserve_client.files import Progress
from melonserve_client.jobs import Jobs
from melonserve_client.registry import Registry
from melonserve_client.results import Algorithm, Comparison, Evaluated, Job, Version
from melonserve_client.shapes import Notice, ReadOptions, Ref, TrainingOptions, distinct
from melonserve_client.transport import path


class Training(Registry, Jobs):
    def algorithms(self) -> list[Algorithm]:
        """What the server can train."""
        return list(map(Algorithm, self._get(path("algorithms"))["items"]))

    def train(
        self,
        model: str,
        data: Data,
        target: str,
        *,
        validation: Data | None = None,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[TrainingOptions],
    ) -> Version:
        """Upload, train and wait. The version's `warnings` include those of the uploads and of the job."""
        dataset = self._stored(data, read, progress)
        held_out = None if validation is None else self._stored(validation, read, progress)
        job = self.start_training(
            model, dataset, target, validation=held_out, idempotency_key=idempotency_key, **options
        )
        return self._made_by(job, dataset.warnings + (held_out.warnings if held_out else []), progress)

    def start_training(
        self,
        model: str,
        data: Data,
        target: str,
        *,
        validation: Data | None = None,
        read: ReadOptions | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[TrainingOptions],
    ) -> Job:
        """As `train`, but it returns the job at once."""
        request = {"dataset": self._stored(data, read).id, "target": target, **options}
        if validation is not None:
            request["validation_dataset"] = self._stored(validation, read).id
        return self._submit(path("models", model, "train"), request, idempotency_key)

    def update(
        self,
        model: str,
        data: Data,
        *,
        version: Ref = "latest",
        read: ReadOptions | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
    ) -> Version:
        """A new version, from an old one and new rows alone. Its algorithm must be `updatable`."""
        dataset, place = self._stored(data, read, progress), path("models", model, "versions", version, "update")
        return self._made_by(self._submit(place, {"dataset": dataset.id}, idempotency_key), dataset.warnings, progress)

    def compare(
        self,
        model: str,
        data: Data,
        versions: tuple[Ref, Ref] = ("production", "latest"),
        *,
        metric: str | None = None,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Comparison:
        """Test whether two versions differ, on the rows that neither has seen.

        `metric` is log_loss (the default), auc, brier or accuracy; in regression, rmse (the default) or mae.
        """
        with self._lent(data, read, progress) as dataset:
            request = {"dataset": dataset.id, "versions": versions, "metric": metric}
            job = self._finish(self._submit(path("models", model, "compare"), request), progress)
        return Comparison(job.result or {}, warnings=distinct(dataset.warnings + job.warnings))

    def evaluate(
        self,
        model: str,
        data: Data,
        *,
        version: Ref = "production",
        by: str | Sequence[str] = (),
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Evaluated:
        """A version's metrics on labelled rows, whole and for each value of the columns in `by`.

        The table stays on the server, since the version's report refers to it.
        """
        dataset = self._stored(data, read, progress)
        request = {"dataset": dataset.id, "version": version, "by": [by] if isinstance(by, str) else list(by)}
        job = self._finish(self._submit(path("models", model, "evaluate"), request), progress)
        return Evaluated(job.result or {}, warnings=distinct(dataset.warnings + job.warnings))

    def _made_by(self, job: Job, warnings: list[Notice], progress: Progress | None) -> Version:
        job = self._finish(job, progress)
        version = self.version(job.model, job.version or "latest")
        version["warnings"] = distinct(warnings + version.warnings + job.warnings)
        return version
