"""Says that the box is ready, on standard output and to systemd, and answers systemd's watchdog."""

import asyncio
import os
import socket
from contextlib import suppress

from coilwatch.serving.health import Health

_WATCHDOG_EVERY_S = 10.0


async def announce(health: Health) -> None:
    while not health.ready():
        await asyncio.sleep(0.02)
    print("ready", flush=True)
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    _notify(address, b"READY=1")
    while True:
        if health.live():
            _notify(address, b"WATCHDOG=1")
        await asyncio.sleep(_WATCHDOG_EVERY_S)


def _notify(address: str, state: bytes) -> None:
    """As sd_notify(3). If systemd is being replaced, the next message reaches the new one."""
    abstract = f"\0{address[1:]}" if address.startswith("@") else None
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
        systemd.sendto(state, socket.MSG_DONTWAIT, abstract or address)
