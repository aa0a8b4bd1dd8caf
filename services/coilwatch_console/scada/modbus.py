"""A Modbus TCP server that answers reads of holding and input registers, and nothing else."""

import asyncio
import struct
from datetime import UTC, datetime
from ipaddress import ip_address
from math import nan
from pathlib import Path
from typing import Any

import structlog
from pymodbus.constants import ExcCodes
from pymodbus.pdu import ExceptionResponse, ModbusPDU
from pymodbus.pdu.register_message import ReadHoldingRegistersResponse, ReadInputRegistersResponse
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler

from coilwatch_console.scada import register_map
from coilwatch_console.scada.points import HEALTH_CODES, Point, PointValue, Quality
from coilwatch_console.scada.register_map import BLOCK_REGISTERS, SYSTEM_BLOCK, RegisterMap
from coilwatch_console.scada.settings import ModbusServerSettings
from coilwatch_console.scada.values import (
    asset_values,
    is_loaded,
    probes_of,
    system_values,
    transformers,
)
from coilwatch_console.store.read_model import ReadModel

_RESPONSES = {
    r.function_code: r for r in (ReadHoldingRegistersResponse, ReadInputRegistersResponse)
}
_MOST_REGISTERS = 125
_MOST_CLIENTS = 64
_LOOK_EVERY_S = 1.0
_LARGEST_FLOAT32 = 3.4e38
_UNUSED = register_map.AssetBlock(number=-1)

log = structlog.get_logger()


class Registers:
    """Computes registers when they are read, so that none can outlive the data behind it."""

    def __init__(self, view: ReadModel, folder: Path, fixed_map: RegisterMap | None) -> None:
        self._view, self._folder, self._is_fixed = view, folder, fixed_map is not None
        self._unmapped: set[str] = set()
        self._use(fixed_map or register_map.stored_map(folder))

    def read(self, unit_id: int, address: int, count: int, now: datetime) -> list[int] | None:
        """Return None for an address that lies in no block."""
        first = register_map.locate(unit_id, address)
        last = register_map.locate(unit_id, address + count - 1)
        if first is None or last is None:
            return None
        blocks = b"".join(self._block(number, now) for number in range(first[0], last[0] + 1))
        return list(struct.unpack_from(f">{count}H", blocks, 2 * first[1]))

    async def map_new_assets(self) -> None:
        """Serve new addresses only once they are on the disk. Name the assets that have none."""
        places = {one.asset: list(probes_of(one)) for one in transformers(self._view)}
        new = {asset: own for asset, own in places.items() if self._map.lacks(asset, own)}
        if new and not self._is_fixed and (extended := self._map.extended(new)) != self._map:
            try:
                await asyncio.to_thread(extended.store, self._folder)
                self._use(extended)
            except OSError as error:
                log.error("the Modbus map cannot be stored", reason=error.strerror)
        unmapped = {asset for asset, own in new.items() if self._map.lacks(asset, own)}
        if untold := unmapped - self._unmapped:
            log.warning("the Modbus map lacks these assets, or a probe", assets=sorted(untold)[:20])
        self._unmapped = unmapped

    def _use(self, mapped: RegisterMap) -> None:
        self._map = mapped
        self._assets = {block.number: asset for asset, block in mapped.blocks.items()}

    def _block(self, number: int, now: datetime) -> bytes:
        view, block = self._view, bytearray(2 * BLOCK_REGISTERS)
        absent = Quality.NO_ASSET if is_loaded(view) else Quality.NOT_WATCHED
        if number == SYSTEM_BLOCK:
            points, values = register_map.system_points(), system_values(view, now)
        else:
            asset = self._assets.get(number, "")
            points, values = self._map.blocks.get(asset, _UNUSED).points(), {}
            if is_loaded(view) and (condition := view.conditions.get(asset)):
                values = asset_values(condition, view.heartbeats.health(now).watches(asset))
                absent = Quality.NO_DATA
        for point, value_at, quality_at in points:
            value = values.get(point.name) or PointValue(None, absent)
            encoded = _encoded(point, value)
            block[2 * value_at : 2 * value_at + len(encoded)] = encoded
            struct.pack_into(">H", block, 2 * quality_at, value.quality)
        return bytes(block)


def _encoded(point: Point, value: PointValue) -> bytes:
    """Modbus has no quality, so a bad measurement is NaN, and a bad health is `unknown`.

    An alarm keeps its last value, for a client that reads no quality must not see it clear.
    """
    number = float(value.value or 0)
    if point.data_type == "float32":
        is_valid = not value.quality.is_bad and abs(number) < _LARGEST_FLOAT32
        return struct.pack(">f", number if is_valid else nan)
    if point.name == "Health" and value.quality.is_bad:
        number = HEALTH_CODES["unknown"]
    size = 4 if point.data_type == "uint32" else 2
    return min(max(int(number), 0), 256**size - 1).to_bytes(size)


class _ModbusConnection(ServerRequestHandler):
    server: "_ModbusServer"

    def callback_connected(self) -> None:
        super().callback_connected()
        assert self.transport is not None
        peer, allowed = self.transport.get_extra_info("peername"), self.server.settings.allowed
        if not peer or (allowed and not any(ip_address(peer[0]) in net for net in allowed)):
            log.warning("a Modbus client is not in --modbus-allow", client=peer and peer[0])
            self.close()
        elif len(self.server.active_connections) > _MOST_CLIENTS:
            # An RTU that loses power never closes its connection, and must be able to return.
            log.warning("too many Modbus clients; closing the oldest", most=_MOST_CLIENTS)
            next(iter(self.server.active_connections.values())).close()

    async def handle_request(self, pdu: ModbusPDU, addr: tuple[Any, ...] | None = None) -> None:
        response = self._answer(pdu)
        response.transaction_id, response.dev_id = pdu.transaction_id, pdu.dev_id
        self.server_send(response, addr)  # type: ignore[no-untyped-call]

    def _answer(self, pdu: ModbusPDU) -> ModbusPDU:
        if pdu.function_code not in _RESPONSES:
            return ExceptionResponse(pdu.function_code, ExcCodes.ILLEGAL_FUNCTION)
        if not 1 <= pdu.count <= _MOST_REGISTERS:
            return ExceptionResponse(pdu.function_code, ExcCodes.ILLEGAL_VALUE)
        read = self.server.registers.read(pdu.dev_id, pdu.address, pdu.count, datetime.now(UTC))
        if read is None:
            return ExceptionResponse(pdu.function_code, ExcCodes.ILLEGAL_ADDRESS)
        return _RESPONSES[pdu.function_code](registers=read)


class _ModbusServer(ModbusTcpServer):
    def __init__(self, settings: ModbusServerSettings, registers: Registers) -> None:
        super().__init__([], address=(settings.address.host, settings.address.port))
        self.settings, self.registers = settings, registers

    def callback_new_connection(self) -> _ModbusConnection:
        return _ModbusConnection(self, None, None, None)  # type: ignore[no-untyped-call]


async def serve_modbus(view: ReadModel, settings: ModbusServerSettings, folder: Path) -> None:
    """Serve until cancelled."""
    server = _ModbusServer(settings, Registers(view, folder, settings.fixed_map))
    if not await server.listen():
        raise settings.address.taken("--modbus-listen")
    log.info("serving Modbus TCP", address=str(settings.address))
    try:
        while True:
            if is_loaded(view):
                await server.registers.map_new_assets()
            await asyncio.sleep(_LOOK_EVERY_S)
    finally:
        server.close()
