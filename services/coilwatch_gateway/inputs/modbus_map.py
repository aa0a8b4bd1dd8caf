"""The Modbus map: which register of which device holds which reading, and how to decode it."""

import re
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from coilwatch.errors import BadInputError
from coilwatch.files.sheet import read_sheet
from coilwatch.serving.address import Address
from coilwatch.signals.captures import check_name
from coilwatch.signals.readings import MAX_PER_UNIT, MAX_TEMPERATURES, Reading

_FORMATS = {"int16": ">h", "uint16": ">H", "int32": ">i", "uint32": ">I", "float32": ">f"}
_PLAUSIBLE = {
    "load_pu": (0, MAX_PER_UNIT),
    "voltage_pu": (0, MAX_PER_UNIT),
    "temperature_c": (-60, 400),
}
"""Monitors report a broken probe as an extreme value, which must not pass for a hot winding."""
_REQUIRED = ("asset", "device", "quantity", "register")


class Register(BaseModel, frozen=True, allow_inf_nan=False):
    asset: str
    device: Address
    unit_id: int = Field(1, ge=0, le=255)
    quantity: Literal["load_pu", "voltage_pu", "temperature_c"]
    place: str = ""
    table: Literal["holding", "input"] = "holding"
    address: int = Field(ge=0, le=65_535, alias="register")
    type: Literal["int16", "uint16", "int32", "uint32", "float32"] = "int16"
    first_word: Literal["high", "low"] = "high"
    scale: float = 1
    offset: float = 0

    @field_validator("device", mode="before")
    @classmethod
    def _with_a_port(cls, cell: str) -> Address:
        address = Address.parse(cell if re.search(r":\d+$", cell) else f"{cell}:502")
        address.host.encode("idna")
        return address

    @field_validator("quantity", "table", "type", "first_word", mode="before")
    @classmethod
    def _in_any_case(cls, cell: str) -> str:
        return cell.lower()

    @field_validator("scale", "offset", mode="before")
    @classmethod
    def _with_either_decimal_mark(cls, cell: str) -> str:
        return cell.replace(",", ".")

    @model_validator(mode="after")
    def _as_a_whole(self) -> Self:
        check_name("the asset name", self.asset)
        if (self.quantity == "temperature_c") != bool(self.place):
            raise BadInputError("a temperature needs a place, such as A, and nothing else has one")
        if self.place:
            check_name("the place", self.place)
        if self.scale == 0:
            raise BadInputError("scale is 0, so every value would be the same")
        if self.address + self.words > 65_536:
            raise BadInputError(f"a {self.type} does not fit in the last register")
        return self

    @property
    def words(self) -> int:
        return struct.calcsize(_FORMATS[self.type]) // 2

    def decode(self, words: Sequence[int]) -> float:
        if len(words) != self.words:
            raise BadInputError(f"the device sent {len(words)} words for a {self.type}")
        ordered = words if self.first_word == "high" else reversed(words)
        (raw,) = struct.unpack(_FORMATS[self.type], struct.pack(f">{self.words}H", *ordered))
        value: float = raw * self.scale + self.offset
        least, most = _PLAUSIBLE[self.quantity]
        if not least <= value <= most:
            raise BadInputError(
                f"{self.quantity} is {value:g}, outside {least:g} to {most:g}; "
                "check the probe, the type and the scale"
            )
        return value


def read_registers(path: Path) -> list[Register]:
    columns = [field.alias or name for name, field in Register.model_fields.items()]
    optional = tuple(column for column in columns if column not in _REQUIRED)
    registers = []
    rows: dict[str, dict[tuple[str, str], int]] = {}
    for row, cells in read_sheet(path, _REQUIRED, optional, others=False):
        try:
            registers.append(register := Register.model_validate(cells))
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{first['loc'][0]} is {first['input']!r}: {first['msg']}"
            raise BadInputError(f"{path}, row {row}: {cause}") from error
        except BadInputError as error:
            raise BadInputError(f"{path}, row {row}: {error}") from error
        own = rows.setdefault(register.asset, {})
        if (earlier := own.setdefault((register.quantity, register.place), row)) != row:
            raise BadInputError(f"{path}, row {row}: row {earlier} gives the same reading")
        if sum(bool(place) for _, place in own) > MAX_TEMPERATURES:
            raise BadInputError(
                f"{path}, row {row}: an asset may have at most {MAX_TEMPERATURES} temperatures"
            )
    if not registers:
        raise BadInputError(f"{path} lists no register")
    return registers


def gather_readings(values: Mapping[Register, float], time_ns: int) -> list[Reading]:
    """Return one reading for each asset that has any value."""
    readings = []
    for asset in dict.fromkeys(register.asset for register in values):
        own = {register: value for register, value in values.items() if register.asset == asset}
        scalars: dict[str, float] = {r.quantity: value for r, value in own.items() if not r.place}
        temperatures_c = {
            register.place: value for register, value in own.items() if register.place
        }
        load_pu, voltage_pu = scalars.get("load_pu"), scalars.get("voltage_pu")
        readings.append(Reading(asset, time_ns, load_pu, voltage_pu, temperatures_c))
    return readings
