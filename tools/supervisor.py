"""Does for local processes what a kubelet does: restarts those that die or fail their probe."""

from collections.abc import Iterator, Mapping
from http import HTTPStatus

from tools.services import Service

_FAILURES = 3
"""In a row. A service that is starting has no port yet, and gets more."""
_FAILURES_AT_START = 120


class Supervisor:
    def __init__(self, services: Mapping[str, Service]) -> None:
        self._services = services
        self._failures_left = dict.fromkeys(services, _FAILURES_AT_START)

    def look(self) -> Iterator[str]:
        """Probe each service once, and say what had to be done. Call it about once a second."""
        for name, service in self._services.items():
            if service.running and service.get("/healthz")[0] == HTTPStatus.OK:
                self._failures_left[name] = _FAILURES
                continue
            self._failures_left[name] -= 1
            if service.running and self._failures_left[name]:
                continue
            trouble = "has stalled" if service.running else "died"
            service.kill()
            service.start()
            self._failures_left[name] = _FAILURES_AT_START
            yield f"{name} {trouble}; restarting it. See {service.log}."
