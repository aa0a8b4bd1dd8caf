"""Which Modbus registers belong to which asset. An address, once given, is never given again."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from pydantic import Field

from coilwatch.errors import BadInputError
from coilwatch.files.sheet import as_text, read_sheet
from coilwatch.schema.alarms import SYSTEM_ASSET
from coilwatch.schema.documents import Document, Form
from coilwatch.signals.readings import MAX_TEMPERATURES
from coilwatch_console.scada.points import (
    ASSET_POINTS,
    PROBE_FOLDER,
    SYSTEM_POINTS,
    Point,
    probe_point,
)
from coilwatch_console.scada.stored_files import store_file

STORED_AS = "modbus-map.json"
BLOCK_REGISTERS = 200
BLOCKS_PER_UNIT = 300
SYSTEM_BLOCK = 0

_UNITS = 247
_PROBES_AT, _QUALITIES_AT, _PROBE_QUALITIES_AT = 40, 80, 104
"""Offsets in a block. All that is in use lies in its first 120 registers, which one read takes."""
_COLUMNS = "asset", "point", "unit_id", "address", "type", "quality_address", "unit", "meaning"

Placed = tuple[Point, int, int]
"""A point, and the offsets of its value and of its quality."""


class AssetBlock(Form):
    number: int
    probes: dict[str, int] = Field(default_factory=dict)
    """By place: which of the block's slots for temperatures it has."""

    def points(self) -> Iterator[Placed]:
        yield from _placed(ASSET_POINTS)
        for place, slot in self.probes.items():
            yield probe_point(place), _PROBES_AT + 2 * slot, _PROBE_QUALITIES_AT + slot


class RegisterMap(Document):
    blocks: dict[str, AssetBlock] = Field(default_factory=dict)
    """By asset, including those that have been removed."""

    def lacks(self, asset: str, places: Iterable[str]) -> bool:
        block = self.blocks.get(asset)
        return block is None or any(place not in block.probes for place in places)

    def extended(self, places_by_asset: Mapping[str, Iterable[str]]) -> "RegisterMap":
        """Return a map in which new assets and probes have the next free places, if any is left."""
        blocks = dict(self.blocks)
        numbers = count(max((block.number for block in blocks.values()), default=SYSTEM_BLOCK) + 1)
        for asset in sorted(places_by_asset):
            block = blocks.get(asset) or AssetBlock(number=next(numbers))
            new = sorted(set(places_by_asset[asset]) - block.probes.keys())
            free = range(max(block.probes.values(), default=-1) + 1, MAX_TEMPERATURES)
            if block.number < _UNITS * BLOCKS_PER_UNIT:
                probes = block.probes | dict(zip(new, free, strict=False))
                blocks[asset] = AssetBlock(number=block.number, probes=probes)
        return RegisterMap(blocks=blocks)

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_COLUMNS)
        rows = [(SYSTEM_ASSET, SYSTEM_BLOCK, system_points())]
        rows += [(asset, block.number, block.points()) for asset, block in self.blocks.items()]
        for asset, number, points in sorted(rows, key=lambda row: row[1]):
            unit, start = number // BLOCKS_PER_UNIT + 1, number % BLOCKS_PER_UNIT * BLOCK_REGISTERS
            for point, value_at, quality_at in points:
                where = unit, start + value_at, point.data_type, start + quality_at
                writer.writerow([as_text(asset), point.name, *where, point.unit, point.meaning])
        return text.getvalue()

    def store(self, folder: Path) -> None:
        store_file(folder / STORED_AS, self.to_bytes())


def system_points() -> Iterator[Placed]:
    return _placed(SYSTEM_POINTS)


def locate(unit_id: int, address: int) -> tuple[int, int] | None:
    """Return a register's block and offset. Over TCP, clients say 0 or 255 for the only unit."""
    unit = 1 if unit_id in (0, 255) else unit_id
    block, offset = divmod(address, BLOCK_REGISTERS)
    is_valid = 1 <= unit <= _UNITS and 0 <= block < BLOCKS_PER_UNIT
    return ((unit - 1) * BLOCKS_PER_UNIT + block, offset) if is_valid else None


def stored_map(folder: Path) -> RegisterMap:
    """Return the map that the server has made in its folder, which is empty at first."""
    path = folder / STORED_AS
    try:
        return RegisterMap.from_bytes(path.read_bytes())
    except FileNotFoundError:
        return RegisterMap()
    except (OSError, BadInputError) as error:
        raise BadInputError(
            f"{path} cannot be read ({error}), and a new map would move the assets' registers. "
            "Restore it, or pass an exported map as --modbus-map."
        ) from error


def read_map(path: Path) -> RegisterMap:
    """Read an exported map, or one that gives only each asset's first address."""
    blocks: dict[str, AssetBlock] = {}
    owners = {SYSTEM_BLOCK: SYSTEM_ASSET}
    for row, cells in read_sheet(path, ("asset", "address"), ("point", "unit_id")):
        asset, point = cells["asset"], cells.get("point", ASSET_POINTS[0].name)
        try:
            number, offset = _located(cells.get("unit_id", "1"), cells["address"])
            if owners.setdefault(number, asset) != asset:
                raise BadInputError(f"these registers are already those of {owners[number]!r}")
            if asset != SYSTEM_ASSET:
                block = blocks.setdefault(asset, AssetBlock(number=number))
                if block.number != number:
                    raise BadInputError(f"{asset!r} already has another block of registers")
                _fix_point(block, point, offset)
        except BadInputError as error:
            raise BadInputError(f"{path}, row {row}: {error}") from error
    return RegisterMap(blocks=blocks)


def _located(unit_id: str, address: str) -> tuple[int, int]:
    are_numbers = all(text.isdecimal() and len(text) < 9 for text in (unit_id, address))
    if not (found := are_numbers and locate(int(unit_id), int(address))):
        last = BLOCKS_PER_UNIT * BLOCK_REGISTERS - 1
        raise BadInputError(f"give a unit_id from 1 to {_UNITS}, and an address from 0 to {last}")
    return found


def _fix_point(block: AssetBlock, name: str, offset: int) -> None:
    """Give a probe its slot. Any other point must lie where it does in every block."""
    if name.startswith(PROBE_FOLDER):
        slot, is_odd = divmod(offset - _PROBES_AT, 2)
        if is_odd or not 0 <= slot < MAX_TEMPERATURES or slot in block.probes.values():
            slots = f"{_PROBES_AT}, {_PROBES_AT + 2} ... {_PROBES_AT + 2 * MAX_TEMPERATURES - 2}"
            raise BadInputError(f"each probe needs an offset of its own in the block: {slots}")
        block.probes[name.removeprefix(PROBE_FOLDER)] = slot
        return
    offsets = {point.name: value_at for point, value_at, _ in _placed(ASSET_POINTS)}
    if name not in offsets:
        raise BadInputError(f"no point is called {name[:40]!r}")
    if offset != offsets[name]:
        raise BadInputError(
            f"the address of {name} must be a multiple of {BLOCK_REGISTERS}, plus {offsets[name]}"
        )


def _placed(points: Iterable[Point]) -> Iterator[Placed]:
    in_modbus = [(point, point.offset) for point in points if point.offset is not None]
    for index, (point, offset) in enumerate(in_modbus):
        yield point, offset, _QUALITIES_AT + index
