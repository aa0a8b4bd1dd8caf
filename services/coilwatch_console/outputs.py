"""Runs what the console offers besides HTTP: OPC UA, Modbus TCP and notifications."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from coilwatch.serving.tasks import task_group
from coilwatch_console.scada.settings import ModbusServerSettings, OpcUaSettings
from coilwatch_console.store.read_model import ReadModel


@dataclass(frozen=True)
class OutputSettings:
    """By default, all are off."""

    opcua: OpcUaSettings | None = None
    modbus: ModbusServerSettings | None = None
    notify: Sequence[str] = field(default=(), repr=False)
    """Apprise URLs, which may hold passwords."""

    @property
    def keep_files(self) -> bool:
        """Tell whether any keeps something in the console's folder that it cannot make again."""
        opcua, modbus = self.opcua, self.modbus
        makes_certificate = opcua and opcua.clients and not opcua.certificate
        return bool(self.notify or makes_certificate or (modbus and not modbus.fixed_map))


async def run_outputs(view: ReadModel, settings: OutputSettings, folder: Path) -> None:
    """Work until cancelled. `folder` keeps the register map, the server's key and what was sent.

    Each library is imported only if it is needed, and on a thread: asyncua takes seconds.
    """
    opcua, modbus = settings.opcua, settings.modbus
    async with task_group() as group:
        if modbus:
            await asyncio.to_thread(import_module, "coilwatch_console.scada.modbus")
            from coilwatch_console.scada.modbus import serve_modbus

            group.create_task(serve_modbus(view, modbus, folder))
        if settings.notify:
            await asyncio.to_thread(import_module, "coilwatch_console.notifications.notifier")
            from coilwatch_console.notifications.notifier import notify

            group.create_task(notify(view, settings.notify, folder))
        if opcua:
            await asyncio.to_thread(import_module, "coilwatch_console.scada.opcua")
            from coilwatch_console.scada.opcua import serve_opcua

            group.create_task(serve_opcua(view, opcua, folder))
