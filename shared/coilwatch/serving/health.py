"""Serves /metrics, /healthz and /readyz from a thread, so that a busy service still answers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from socket import AF_INET, AF_INET6
from threading import Thread

from prometheus_client import MetricsHandler, disable_created_metrics

from coilwatch.serving.address import Address

STALLED_S = 120.0
"""A service that has made no progress for this long is no longer live."""


@dataclass
class Health:
    live: Callable[[], bool] = lambda: True
    """False once the service has stopped making progress, and should be restarted."""
    ready: Callable[[], bool] = lambda: False


def is_recent(monotonic_s: float) -> bool:
    return time.monotonic() - monotonic_s < STALLED_S


def serve_health(address: Address, health: Health) -> None:
    class Handler(MetricsHandler):
        def do_GET(self) -> None:
            if probe := {"/healthz": health.live, "/readyz": health.ready}.get(self.path):
                self.send_response(HTTPStatus.OK if probe() else HTTPStatus.SERVICE_UNAVAILABLE)
                self.end_headers()
            else:
                super().do_GET()

    class Server(ThreadingHTTPServer):
        address_family = AF_INET6 if ":" in address.host else AF_INET

    disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        server = Server((address.host, address.port), Handler)
    except OSError as error:
        raise address.taken("--metrics") from error
    Thread(target=server.serve_forever, daemon=True).start()
