"""Real alerting and a real read model, fed with temperatures, beside which a server can run."""

import asyncio
import socket
import time
from contextlib import contextmanager, suppress
from datetime import timedelta

from coilwatch.serving.address import Address
from coilwatch.signals.readings import Reading
from coilwatch_console.store import heartbeats
from tests.console.room import Room
from tests.deployment import eventually
from tools.local_kafka import free_port

OVERHEATED_C = 170.0


def free_address():
    return Address("127.0.0.1", free_port())


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex((address.host, address.port)) == 0


class Plant(Room):
    def __init__(self, monkeypatch):
        super().__init__()
        self._monkeypatch = monkeypatch
        self.alerting_runs(True)

    def alerting_runs(self, is_running):
        """Its one heartbeat counts for the whole test, or is too old at once."""
        self._monkeypatch.setattr(heartbeats, "SILENT_AFTER", timedelta(hours=is_running))

    def measures(self, asset, times=1, **values):
        start_ns = time.time_ns() - times
        self.wait(self._pipeline.push(Reading(asset, start_ns + n, **values) for n in range(times)))
        self.wait(self._pipeline.tick())

    def overheats(self, asset):
        self.measures(asset, 5, temperatures_c={"A": OVERHEATED_C, "B": 90.0})

    @contextmanager
    def running(self, coroutine, address=None):
        async def start():
            return asyncio.create_task(coroutine)

        async def stop():
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

        task = self.wait(start())
        try:
            eventually(lambda: address is None or task.done() or is_listening(address))
            yield
        finally:
            self.wait(stop())
