"""Runs a service as a process: JSON logs, probes, restarts in place and an orderly end."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from pathlib import Path

import structlog
import uvloop

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Stamp, stamp
from coilwatch.serving.health import Health, serve_health
from coilwatch.serving.heap import settle_heap
from coilwatch.serving.metrics import BUILD, LIVE, READY, drop_others

Service = Callable[[Health, asyncio.Event], Awaitable[None]]
"""Works until the event is set."""

DRAINED_WITHIN_S = 20.0
_LOOK_EVERY_S = 2.0
_REPEAT_AFTER_S = 10.0
_LIBRARIES = ("faust", "mode", "aiokafka", "kafka")

log = structlog.get_logger()


class RestartError(Exception):
    """Raised by a service that has drained, and can go on only with new clients."""


def run_service(
    name: str, service: Service, metrics: Address, credentials: Mapping[Path, Stamp]
) -> None:
    """Run until SIGTERM. If the credentials change, drain and become the same command again.

    Our clients take no new credentials as they run, and a restart in place needs no supervisor.
    """
    _log_as_json(name)
    settle_heap()
    health = Health()
    drop_others(name)
    BUILD.labels(version("coilwatch")).set(1)
    READY.set_function(lambda: health.ready())
    LIVE.set_function(lambda: health.live())
    serve_health(metrics, health)
    # As the policy, so that Faust's thread has it too.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(_run(service, health, credentials))


async def _run(service: Service, health: Health, credentials: Mapping[Path, Stamp]) -> None:
    stop, is_ending = asyncio.Event(), False
    deadline = threading.Timer(DRAINED_WITHIN_S, _give_up_draining)
    deadline.daemon = True

    def drain(*_: object) -> None:
        if not stop.is_set():
            stop.set()
            deadline.start()

    def end() -> None:
        nonlocal is_ending
        is_ending = True
        drain()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, end)
    renewal = asyncio.create_task(_renewal(credentials))
    renewal.add_done_callback(drain)
    try:
        await service(health, stop)
        if renewal.done() and not is_ending:
            raise RestartError("its credentials changed")
    except RestartError as error:
        log.warning("restarting", reason=str(error))
        os.execv(sys.executable, sys.orig_argv)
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
    renewal.remove_done_callback(drain)
    log.info("stopped")


async def _renewal(in_use: Mapping[Path, Stamp]) -> None:
    """Return once the files have changed and lain still: a key and its certificate come apart."""
    latest = in_use
    while True:
        await asyncio.sleep(_LOOK_EVERY_S)
        earlier, latest = latest, {path: stamp(path) for path in in_use}
        changed = [path for path in in_use if latest[path] != in_use[path]]
        if changed and latest == earlier and all(latest[path] for path in changed):
            log.info("restarting with new credentials", files=list(map(str, changed)))
            return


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
    # It warns of every pause of 0.1 s, which any busy machine has.
    logging.getLogger("kafka.net.selector").setLevel(logging.ERROR)
