"""The Modbus TCP input. Each device is polled for itself, and nothing is ever written to one."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress

import structlog
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException

from coilwatch.errors import BadInputError
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch_gateway.forwarding.outbox import SpoolFullError
from coilwatch_gateway.ingest import Ingest, Input
from coilwatch_gateway.inputs.modbus_map import Register, gather_readings

_TIMEOUT_S = 3

log = structlog.get_logger()


class ModbusPoller:
    def __init__(self, registers: Sequence[Register], every_s: float, ingest: Ingest) -> None:
        self._devices: dict[Address, dict[int, list[Register]]] = defaultdict(dict)
        """By address, then by unit id: one address may front a serial line."""
        for register in registers:
            self._devices[register.device].setdefault(register.unit_id, []).append(register)
        self._every_s = every_s
        self._ingest = ingest
        self._failing: dict[Register, type[Exception]] = {}
        metrics.INPUTS_DOWN.labels(Input.MODBUS).set_function(lambda: len(self._failing))

    async def run(self) -> None:
        await asyncio.gather(*map(self._poll, self._devices))

    async def _poll(self, device: Address) -> None:
        client = AsyncModbusTcpClient(
            device.host, port=device.port, timeout=_TIMEOUT_S, retries=0, reconnect_delay=0
        )
        with closing(client):
            while True:
                next_s = time.monotonic() + self._every_s
                for registers in self._devices[device].values():
                    await self._publish(await self._read_unit(client, registers))
                await asyncio.sleep(next_s - time.monotonic())

    async def _read_unit(
        self, client: AsyncModbusTcpClient, registers: list[Register]
    ) -> dict[Register, float]:
        values = {}
        try:
            if not client.connected and not await client.connect():
                raise ConnectionError("the device takes no connection")
            for register in registers:
                try:
                    values[register] = await self._read(client, register)
                    self._note(register, None)
                except BadInputError as error:
                    self._note(register, error)
        except (ModbusException, OSError) as error:
            # A late answer must not be taken for the next request's.
            client.close()
            for register in set(registers) - set(values):
                self._note(register, error)
        return values

    async def _read(self, client: AsyncModbusTcpClient, register: Register) -> float:
        is_input = register.table == "input"
        read = client.read_input_registers if is_input else client.read_holding_registers
        answer = await read(register.address, count=register.words, device_id=register.unit_id)
        if answer.isError():
            raise BadInputError(
                f"the device answers with Modbus exception {answer.exception_code}; check the "
                "table and the register, which is counted from 0"
            )
        return register.decode(answer.registers)

    async def _publish(self, values: dict[Register, float]) -> None:
        for reading in gather_readings(values, time.time_ns()):
            try:
                # A device cannot be pushed back on, and the next poll brings a newer value.
                with suppress(SpoolFullError):
                    await self._ingest.offer(Input.MODBUS, [reading])
            except BadInputError as error:
                self._ingest.refuse(Input.MODBUS, reading.asset, b"", str(error))

    def _note(self, register: Register, trouble: Exception | None) -> None:
        """Log when the kind of trouble changes, and not at every poll."""
        if self._failing.get(register) is (type(trouble) if trouble else None):
            return
        where = log.bind(
            asset=register.asset, device=str(register.device), register=register.address
        )
        if trouble:
            self._failing[register] = type(trouble)
            where.error("a register gives no value", reason=str(trouble))
        else:
            del self._failing[register]
            where.info("a register gives values again")
