"""Prometheus metrics. With several workers they are kept in files that `app.server.run` provides."""

import os
from collections.abc import Iterable
from functools import lru_cache

import prometheus_client as prometheus
from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.registry.census import Census

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_VERSION = ("model", "version")

prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]


class Meters:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        common = {"namespace": "melonserve", "registry": own}

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, **common)  # type: ignore[arg-type]

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, buckets=_SECONDS, **common)  # type: ignore[arg-type]

        requests = counter("requests", "HTTP requests answered.", "method", "route", "status")
        seconds = histogram("request_seconds", "The time to answer a request.", "method", "route")
        predictions = counter("predictions", "Prediction requests answered.", *_VERSION)
        rows = counter("predicted_rows", "Rows predicted.", *_VERSION)
        self.warnings = counter("prediction_warnings", "Warnings in the answers.", *_VERSION, "code")
        self.logged = counter("logged_predictions", "Requests written to the prediction log.", "model")
        self.dropped = counter("dropped_predictions", "Sampled requests that the log lost.", "model", "reason")
        self.shadowed = counter("shadow_requests", "Requests meant for a shadow.", "model", "outcome")
        self._by_model = [predictions, rows, self.warnings, self.logged, self.dropped, self.shadowed]
        self._census = Census({}, {})
        self._in_files = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        # Finding a metric by its labels costs more than counting.
        self.of_request = lru_cache(maxsize=4096)(
            lambda method, route, status: (
                requests.labels(method, route, status).inc,
                seconds.labels(method, route).observe,
            )
        )
        self.of_version = lru_cache(maxsize=4096)(lambda *key: (predictions.labels(*key).inc, rows.labels(*key).inc))

    def forget_deleted(self, census: Census) -> None:
        self._census = census
        # The files cannot lose a series, so there it is only left out of what is collected.
        if self._in_files:
            return
        for counter in self._by_model:
            for sample in (sample for family in counter.collect() for sample in family.samples):
                if self._is_deleted(sample.labels):
                    counter.remove(*sample.labels.values())
        self.of_version.cache_clear()

    def _is_deleted(self, labels: dict[str, str]) -> bool:
        number = int(labels["version"]) if "version" in labels else None
        return "model" in labels and self._census.is_deleted(labels["model"], number)

    def collect(self) -> list[Metric]:
        source = MultiProcessCollector(None) if self._in_files else self._registry  # type: ignore[no-untyped-call]
        families = list(source.collect())
        for family in families:
            family.samples = [sample for sample in family.samples if not self._is_deleted(sample.labels)]
        return families

    def exposition(self, jobs: dict[str, int] | None) -> bytes:
        """`jobs` is None when the database does not answer."""
        up = GaugeMetricFamily("melonserve_database_up", "Whether the database answers.", jobs is not None)
        queue = GaugeMetricFamily("melonserve_jobs", "Jobs that have not ended.", labels=["status"])
        for status, count in (jobs or {}).items():
            queue.add_metric([status], count)
        return prometheus.generate_latest(_Fixed([*self.collect(), up, queue]))


class _Fixed(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics
