"""Prometheus metrics."""

from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from beamgap.runtime.service import Service
from beamgap.wire.rendering import Json

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, service: Service) -> None:
        places, budget = service.places.values(), service.budget
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        for name, text, read in (
            ("requests_running", "Requests being searched.", lambda: sum(each.running for each in places)),
            (
                "requests_waiting",
                "Requests admitted and not yet running.",
                lambda: sum(each.taken - each.running for each in places),
            ),
            ("memory_reserved_bytes", "Memory that requests have reserved.", lambda: budget.reserved),
            ("memory_limit_bytes", "Memory that requests may reserve.", lambda: budget.limit),
        ):
            Gauge(f"beamgap_{name}", text, registry=registry).set_function(read)
        self._latency = Histogram(
            "beamgap_request_duration_seconds",
            "Time to answer.",
            ["route", "status"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._batch = Histogram(
            "beamgap_batch_size", "Tokens in a model's pass.", registry=registry, buckets=[2**n for n in range(11)]
        )
        self._tokens = Counter(
            "beamgap_tokens", "Tokens of prompts and of winners.", ["model", "kind"], registry=registry
        )
        self._nodes = Counter("beamgap_nodes", "Prefixes expanded by optimums.", ["model"], registry=registry)
        self._proofs = Counter(
            "beamgap_proofs", "Optimums, by why they ended.", ["model", "stopped"], registry=registry
        )
        self._refusals = Counter("beamgap_refusals", "Problems returned.", ["code"], registry=registry)

    def record_pass(self, size: int) -> None:
        self._batch.observe(size)

    def record(self, request: Json) -> None:
        _series(self._latency, request["route"], request["status"]).observe(request["seconds"])
        if request["code"]:
            _series(self._refusals, request["code"]).inc()
        for kind, key in (("prompt", "prompt_tokens"), ("completion", "completion_tokens")):
            if count := request.get(key):
                _series(self._tokens, request["model"], kind).inc(count)
        if "stopped" in request:
            _series(self._nodes, request["model"]).inc(request["nodes"])
            _series(self._proofs, request["model"], request["stopped"]).inc()


@cache
def _series(metric: Counter | Histogram, *labels: str | int) -> Any:
    """`labels` checks its arguments and takes a lock each time, which shows in a small request."""
    return metric.labels(*labels)
