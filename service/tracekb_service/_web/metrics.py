"""What `/metrics` reports. Every label comes from a fixed set, so no request can make the set grow."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# A traceback takes about a millisecond, and a log at the size limit takes seconds.
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("tracekb_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self._latency = Histogram(
            "tracekb_request_duration_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._verdicts = Counter("tracekb_verdicts", "Diagnoses by verdict.", ["verdict"], registry=registry)
        self._matches = Counter("tracekb_matches", "Diagnoses that hold an entry.", ["entry"], registry=registry)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._latency.labels(route).observe(seconds)

    def count_diagnosis(self, verdict: str, entry_ids: list[str]) -> None:
        self._verdicts.labels(verdict).inc()
        for entry_id in entry_ids:
            self._matches.labels(entry_id).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
