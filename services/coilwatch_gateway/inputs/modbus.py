"""The Modbus TCP input. Each device is polled for itself, and nothing is ever written to one."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import closing

import structlog
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException

from coilwatch.errors import BadInputError
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.inputs.modbus_map import Register, Value, reading_of
from coilwatch_gateway.intake import Admission, InputName

_TIMEOUT_S = 3
_MAX_WAITING = 50_000
"""Readings kept in memory while the spool takes none, since a device cannot be pushed back on."""
_NOT_NOW = {5, 6, 10, 11}
"""The Modbus exceptions that say nothing about a register: the unit is busy or out of reach."""

log = structlog.get_logger()


class _NotNowError(Exception):
    """The unit gave no answer about a register, so nothing is known of its probe."""


class ModbusPoller:
    def __init__(self, registers: Sequence[Register], every_s: float, ingest: Ingest) -> None:
        self._devices: dict[Address, dict[int, list[Register]]] = defaultdict(dict)
        """By address, then by unit id: one address may front a serial line."""
        for register in registers:
            self._devices[register.device].setdefault(register.unit_id, []).append(register)
        self._every_s = every_s
        self._ingest = ingest
        self._failing: dict[Register, type[Exception]] = {}
        self._waiting: deque[Admission] = deque()
        self._to_submit = asyncio.Event()
        metrics.INPUTS_DOWN.labels(InputName.MODBUS).set_function(lambda: len(self._failing))

    async def run(self) -> None:
        try:
            await asyncio.gather(self._submit(), *map(self._poll, self._devices))
        finally:
            if self._waiting:
                log.error("polls that the spool never took are lost", readings=len(self._waiting))

    async def _poll(self, device: Address) -> None:
        client = AsyncModbusTcpClient(
            device.host, port=device.port, timeout=_TIMEOUT_S, retries=0, reconnect_delay=0
        )
        with closing(client):
            while True:
                next_s = time.monotonic() + self._every_s
                for registers in self._devices[device].values():
                    await self._admit(await self._read_unit(client, registers))
                await asyncio.sleep(next_s - time.monotonic())

    async def _read_unit(
        self, client: AsyncModbusTcpClient, registers: list[Register]
    ) -> dict[Register, Value]:
        values: dict[Register, Value] = {}
        try:
            if not client.connected and not await client.connect():
                raise ConnectionError("the device takes no connection")
            for register in registers:
                try:
                    values[register] = await _read(client, register)
                    self._note(register, None)
                except BadInputError as error:
                    values[register] = error
                    self._note(register, error)
                except _NotNowError as error:
                    self._note(register, error)
        except (ModbusException, OSError) as error:
            # A late answer must not be taken for the next request's.
            client.close()
            for register in set(registers) - set(values):
                self._note(register, error)
        return values

    async def _admit(self, values: dict[Register, Value]) -> None:
        for asset in dict.fromkeys(register.asset for register in values):
            now_ns = time.time_ns()
            try:
                reading = reading_of(asset, now_ns, values)
            except BadInputError as error:
                await self._ingest.refuse(InputName.MODBUS, asset, b"", str(error))
                continue
            if len(self._waiting) >= _MAX_WAITING:
                reason = f"a poll is lost: the spool takes none, and {_MAX_WAITING} are waiting"
                await self._ingest.refuse(InputName.MODBUS, asset, b"", reason)
                continue
            self._waiting.append(self._ingest.intake.admit(InputName.MODBUS, [reading], now_ns))
            self._to_submit.set()

    async def _submit(self) -> None:
        while await self._to_submit.wait():
            while self._waiting:
                await self._ingest.submit(InputName.MODBUS, self._waiting[0], retry=True)
                self._waiting.popleft()
            self._to_submit.clear()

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


async def _read(client: AsyncModbusTcpClient, register: Register) -> float | bool:
    """Raises `BadInputError` if the device has no valid value there."""
    words = await _read_words(client, register, register.address, register.words)
    if register.status_register is not None:
        register.check_status(await _read_words(client, register, register.status_register, 1))
    return register.decode(words)


async def _read_words(
    client: AsyncModbusTcpClient, register: Register, address: int, count: int
) -> Sequence[int]:
    """Read from a register's unit and table. A coil or a discrete input gives a word of 0 or 1."""
    read = {
        "holding": client.read_holding_registers,
        "input": client.read_input_registers,
        "coil": client.read_coils,
        "discrete": client.read_discrete_inputs,
    }[register.table]
    answer = await read(address, count=count, device_id=register.unit_id)
    if answer.isError():
        cause = f"the device answers {address} with Modbus exception {answer.exception_code}"
        if answer.exception_code in _NOT_NOW:
            raise _NotNowError(cause)
        raise BadInputError(f"{cause}; check the table and the register, which is counted from 0")
    words = [int(bit) for bit in answer.bits[:count]] if register.is_bit else answer.registers
    if len(words) != count:
        raise BadInputError(f"the device sent {len(words)} words for {count} at {address}")
    return words
