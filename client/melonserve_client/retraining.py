"""Training on fresh rows as the serving version was trained, and replacing it only with a better one."""

from contextlib import suppress
from typing import Any

from melonserve_client.datasets import Data
from melonserve_client.errors import InvalidInputError, NotFoundError
from melonserve_client.files import Progress
from melonserve_client.results import Comparison, Retrained, Version
from melonserve_client.rollouts import Rollouts
from melonserve_client.shapes import ReadOptions
from melonserve_client.training import Training
from melonserve_client.transport import path, stated


class Retraining(Training, Rollouts):
    def retrain(
        self,
        model: str,
        data: Data,
        *,
        alias: str = "production",
        metric: str | None = None,
        order_by: str | bool | None = None,
        promote: bool = True,
        read: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Retrained:
        """The two are compared on the latest rows that neither has seen. The new version is kept even if it loses."""
        before = self.alias(model, alias)
        trained = self._trained_ancestor(model, before.version)
        dataset = self._stored(data, self._reading_of(trained, read or ReadOptions()), progress)
        challenge = stated({"version": before.version, "metric": metric, "order_by": order_by})
        request: dict[str, Any] = {**(trained.request or {}), "dataset": dataset.id, "challenge": challenge}
        if request["evaluation"]["method"] == "loo":
            # The service chose that for the few rows that there were.
            request["evaluation"] = {**request["evaluation"], "method": "auto"}
        job = self._finish(self._submit(path("models", model, "train"), request), progress)
        comparison = Comparison((job.result or {})["comparison"], warnings=job.warnings)
        if promoted := promote and comparison.winner == job.version:
            # What was compared is what gets replaced, whatever has happened meanwhile.
            self.promote(model, comparison.versions[1], alias=alias, expected_revision=before.revision)
        version = self._made_by(job, dataset.warnings, None)
        version["warnings"] = [warning for warning in version.warnings if warning["code"] != "not_promoted"]
        comparison["warnings"] = [warning for warning in job.warnings if warning["code"] == "scores_disagree"]
        return Retrained(version=version, comparison=comparison, promoted=promoted)

    def _trained_ancestor(self, model: str, number: int) -> Version:
        version = self.version(model, number)
        while version.parent is not None:
            version = self.version(model, version.parent)
        if version.request is None:
            detail = f"Version {version.version} was imported, so nobody here knows how to train it. Train one anew."
            raise InvalidInputError("not_retrainable", detail)
        return version

    def _reading_of(self, version: Version, given: ReadOptions) -> ReadOptions:
        """Columns keep their types, and markers such as -999 their meaning, unless the caller says otherwise."""
        named = {*given.get("categorical", ()), *given.get("numeric", ()), *given.get("text", ())}

        def names_of(kind: str) -> list[str]:
            return [one["name"] for one in version.features if one["type"] == kind and one["name"] not in named]

        reading = given.copy()
        reading["categorical"] = given.get("categorical", []) + names_of("categorical")
        reading["text"] = given.get("text", []) + names_of("text")
        with suppress(NotFoundError):
            reading.setdefault("missing", self.dataset(str(version.dataset)).read_options.get("missing", []))
        return reading
