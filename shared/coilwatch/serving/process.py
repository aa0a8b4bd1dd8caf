"""Runs a service as a process: JSON logs, probes, and an orderly end on SIGTERM."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version

import structlog

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch.serving.health import Health, serve_health
from coilwatch.serving.heap import settle_heap
from coilwatch.serving.metrics import BUILD, LIVE, READY, drop_others

Service = Callable[[Health, asyncio.Event], Awaitable[None]]
"""Works until the event is set."""

DRAINED_WITHIN_S = 20.0
_REPEAT_AFTER_S = 10.0
_LIBRARIES = ("faust", "mode", "aiokafka", "kafka")

log = structlog.get_logger()


def run_service(name: str, service: Service, metrics: Address) -> None:
    _log_as_json(name)
    settle_heap()
    health = Health()
    drop_others(name)
    BUILD.labels(version("coilwatch")).set(1)
    READY.set_function(lambda: health.ready())
    LIVE.set_function(lambda: health.live())
    serve_health(metrics, health)
    asyncio.run(_run(service, health))


async def _run(service: Service, health: Health) -> None:
    stop = asyncio.Event()
    deadline = threading.Timer(DRAINED_WITHIN_S, _give_up_draining)
    deadline.daemon = True

    def drain() -> None:
        if not stop.is_set():
            stop.set()
            deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, drain)
    try:
        await service(health, stop)
    except (BadInputError, UnavailableError) as error:
        if health.ready():
            log.error("failed", reason=str(error))
        else:
            print(f"coilwatch: {error}", file=sys.stderr, flush=True)
        # An orderly end could wait for ever on a client in an unknown state.
        os._exit(2 if isinstance(error, BadInputError) else 1)
    except Exception:
        log.exception("failed")
        os._exit(1)
    log.info("stopped")


def _give_up_draining() -> None:
    """Nothing is lost by it: whatever is unfinished was neither committed nor acknowledged."""
    log.error("failed", reason=f"still draining after {DRAINED_WITHIN_S:g} s")
    os._exit(1)


class _NoFlood(logging.Filter):
    """While a broker is away, each Kafka client logs every attempt: thousands a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] not in _LIBRARIES:
            return True
        line, now_s = (record.pathname, record.lineno), time.monotonic()
        if line in self._logged_at and now_s - self._logged_at[line] < _REPEAT_AFTER_S:
            return False
        self._logged_at[line] = now_s
        return True


def _log_as_json(service: str) -> None:
    def name_service(_: object, __: str, event: structlog.typing.EventDict) -> dict[str, object]:
        return {"service": service, **event}

    stdlib = structlog.stdlib
    structlog.configure(
        processors=[stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=stdlib.LoggerFactory(),
        wrapper_class=stdlib.BoundLogger,
    )
    formatter = stdlib.ProcessorFormatter(
        processors=[
            stdlib.add_log_level,
            stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.format_exc_info,
            stdlib.ProcessorFormatter.remove_processors_meta,
            name_service,
            structlog.processors.JSONRenderer(),
        ]
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.addFilter(_NoFlood())
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)
    threading.excepthook = lambda ended: log.error("a thread failed", exc_info=ended.exc_value)
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.WARNING)
