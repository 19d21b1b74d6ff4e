"""Logs as JSON lines, and Prometheus metrics. Neither holds a query string: it may be private."""

import json
import logging
import time

import prometheus_client as prometheus
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from detector.common.urls import redacted

_log = logging.getLogger(__name__)
_METHODS = ("GET", "HEAD", "POST")
_CLIENT_LEFT = 499  # As nginx logs it.


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created)),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps({name: _without_secrets(value) for name, value in entry.items()})


def _without_secrets(value: object) -> object:
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return redacted(value) if isinstance(value, str) else value


class Metrics:
    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        self.requests = prometheus.Histogram(
            "textuality_request_seconds",
            "Time to answer.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self.images = prometheus.Gauge(
            "textuality_images", "Indexed images.", registry=self.registry
        )
        self.queued = prometheus.Gauge(
            "textuality_queued", "Heavy requests in hand.", registry=self.registry
        )


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), _CLIENT_LEFT

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            seconds = time.perf_counter() - began
            # Labels come from a fixed set, or a client could grow the metrics without end.
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(method, route, status).observe(seconds)
            fields = {
                "method": method,
                "path": scope["path"],
                "status": status,
                "ms": round(seconds * 1e3, 1),
            }
            _log.info("request", extra={"fields": fields})
