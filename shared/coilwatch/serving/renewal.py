"""Restarts a service when its credentials change: our clients take no new ones as they run."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

import structlog

from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Stamp, stamp
from coilwatch.serving.health import Health
from coilwatch.serving.process import DRAINED_WITHIN_S, Service, run_service

_LOOK_EVERY_S = 2.0

log = structlog.get_logger()


def run_renewing(
    name: str, service: Service, metrics: Address, in_use: Mapping[Path, Stamp]
) -> None:
    """Drain on a change, and become the same command again, which needs no supervisor."""
    is_renewing = False

    async def until_renewed(health: Health, stop: asyncio.Event) -> None:
        nonlocal is_renewing
        drain = asyncio.Event()
        causes = [asyncio.create_task(stop.wait()), asyncio.create_task(_renewal(in_use))]
        for cause in causes:
            cause.add_done_callback(lambda _: drain.set())
        await service(health, drain)
        is_renewing = causes[1].done() and not stop.is_set()

    run_service(name, until_renewed if in_use else service, metrics)
    if is_renewing:
        os.execv(sys.executable, sys.orig_argv)


async def _renewal(in_use: Mapping[Path, Stamp]) -> None:
    """Return once the files have changed and lain still: a key and its certificate come apart."""
    latest = in_use
    while True:
        await asyncio.sleep(_LOOK_EVERY_S)
        earlier, latest = latest, {path: stamp(path) for path in in_use}
        changed = [path for path in in_use if latest[path] != in_use[path]]
        if changed and latest == earlier and all(latest[path] for path in changed):
            log.info("restarting with new credentials", files=list(map(str, changed)))
            # A drain that sticks then ends as it would have under a supervisor.
            loop = asyncio.get_running_loop()
            loop.call_later(DRAINED_WITHIN_S, signal.raise_signal, signal.SIGTERM)
            return
