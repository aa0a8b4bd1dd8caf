"""Runs a service as a process: JSON logs, probes, and an orderly end on SIGTERM."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable
from importlib.metadata import version

import structlog

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch.serving.health import Health, serve_health
from coilwatch.serving.metrics import BUILD, LIVE, READY, drop_others

Service = Callable[[Health, asyncio.Event], Awaitable[None]]
"""Works until the event is set."""

log = structlog.get_logger()


def run_service(name: str, service: Service, metrics: Address) -> None:
    _log_as_json(name)
    health = Health()
    drop_others(name)
    BUILD.labels(version("coilwatch")).set(1)
    READY.set_function(lambda: health.ready())
    LIVE.set_function(lambda: health.live())
    serve_health(metrics, health)
    asyncio.run(_run(service, health))


async def _run(service: Service, health: Health) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        await service(health, stop)
    except (BadInputError, UnavailableError) as error:
        if not health.ready():
            raise
        log.error("failed", reason=str(error))
        os._exit(1)
    except Exception:
        log.exception("failed")
        # An orderly end could wait for ever on a client in an unknown state.
        os._exit(1)
    log.info("stopped")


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
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)
    for library in ("faust", "mode", "aiokafka", "kafka"):
        logging.getLogger(library).setLevel(logging.WARNING)
