"""The Modbus map: which register of which device holds which reading, and how to decode it."""

import operator
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from math import inf, nan
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from coilwatch.errors import BadInputError
from coilwatch.files.sheet import read_sheet
from coilwatch.serving.address import Address
from coilwatch.signals.captures import check_name
from coilwatch.signals.readings import FLAGS, MAPS, RANGES, Reading

_FORMATS = {"int16": ">h", "uint16": ">H", "int32": ">i", "uint32": ">I", "float32": ">f"}
_TESTS: dict[str, Callable[[float, float], bool]] = {
    "nonzero": operator.ne,
    "zero": operator.eq,
    "negative": operator.lt,
    "positive": operator.gt,
}
_FIELDS = {"temperature_c": "temperatures_c", "current_a": "currents_a", "voltage_v": "voltages_v"}
"""The reading's field for each quantity that has a place. Other quantities bear a field's name."""
_PROBES = ("temperatures_c", "ambient_c")
_WINDING_C = (-60, 400)
"""Monitors report a broken probe as an extreme value, which must not pass for a hot winding."""
_REQUIRED = ("asset", "device", "quantity", "register")

Value = float | bool | BadInputError
"""What a register holds, or why it holds nothing valid."""


class Register(BaseModel, frozen=True, allow_inf_nan=False):
    """One row of the map."""

    asset: str
    device: Address
    unit_id: int = Field(1, ge=0, le=255)
    quantity: Literal[
        "load_pu",
        "voltage_pu",
        "temperature_c",
        "ambient_c",
        "current_a",
        "voltage_v",
        "power_factor",
        "leading",
        "reverse_flow",
        "fans_on",
    ]
    place: str = ""
    table: Literal["holding", "input", "coil", "discrete"] = "holding"
    address: int = Field(ge=0, le=65_535, alias="register")
    type: Literal["int16", "uint16", "int32", "uint32", "float32"] = "int16"
    first_word: Literal["high", "low"] = "high"
    scale: float = 1
    offset: float = 0
    valid_min: float | None = None
    valid_max: float | None = None
    status_register: int | None = Field(None, ge=0, le=65_535)
    status_mask: int = Field(0xFFFF, ge=1, le=0xFFFF)
    """The bits of the status register of which any says that the value is not valid."""
    mask: int | None = Field(None, ge=1, le=0xFFFF_FFFF)
    """The bits of the register that hold the value."""
    true_when: Literal["nonzero", "zero", "negative", "positive"] = "nonzero"

    @field_validator("device", mode="before")
    @classmethod
    def _with_a_port(cls, cell: str) -> Address:
        address = Address.parse(cell if re.search(r":\d+$", cell) else f"{cell}:502")
        address.host.encode("idna")
        return address

    @field_validator("quantity", "table", "type", "first_word", "true_when", mode="before")
    @classmethod
    def _in_any_case(cls, cell: str) -> str:
        return cell.lower()

    @field_validator("scale", "offset", "valid_min", "valid_max", mode="before")
    @classmethod
    def _with_either_decimal_mark(cls, cell: str) -> str:
        return cell.replace(",", ".")

    @field_validator("status_mask", "mask", mode="before")
    @classmethod
    def _in_any_base(cls, cell: str) -> int:
        return int(cell, 10 if cell.isdecimal() else 0)

    @model_validator(mode="after")
    def _as_a_whole(self) -> Self:
        check_name("the asset name", self.asset)
        if (self.field in MAPS) != bool(self.place):
            raise BadInputError(
                f"each of {', '.join(_FIELDS)} needs a place, such as A, and nothing else has one"
            )
        if self.place:
            check_name("the place", self.place)
        if self.scale == 0:
            raise BadInputError("scale is 0, so every value would be the same")
        if self.address + self.words > 65_536:
            raise BadInputError(f"a {self.type} does not fit in the last register")
        if self.field not in FLAGS and (self.is_bit or "true_when" in self.model_fields_set):
            raise BadInputError(f"a bit and true_when are only for {', '.join(FLAGS)}")
        if self.mask and self.type == "float32":
            raise BadInputError("a float32 has no mask")
        if "status_mask" in self.model_fields_set and self.status_register is None:
            raise BadInputError("status_mask needs a status_register")
        if self.valid_range[0] >= self.valid_range[1]:
            raise BadInputError("the valid range is empty: {:g} to {:g}".format(*self.valid_range))
        return self

    @property
    def field(self) -> str:
        return _FIELDS.get(self.quantity, self.quantity)

    @property
    def is_bit(self) -> bool:
        return self.table in ("coil", "discrete")

    @property
    def words(self) -> int:
        return 1 if self.is_bit else struct.calcsize(_FORMATS[self.type]) // 2

    @property
    def valid_range(self) -> tuple[float, float]:
        usual = (-inf, inf) if self.field in FLAGS else RANGES.get(self.field, _WINDING_C)
        return (
            usual[0] if self.valid_min is None else self.valid_min,
            usual[1] if self.valid_max is None else self.valid_max,
        )

    def check_status(self, words: Sequence[int]) -> None:
        if words[0] & self.status_mask:
            raise BadInputError(
                f"status register {self.status_register} is {words[0]:#06x}, so {self.quantity} "
                "is not valid; check the probe"
            )

    def decode(self, words: Sequence[int]) -> float | bool:
        """Raises `BadInputError` for a value outside the valid range."""
        ordered = words if self.first_word == "high" else reversed(words)
        layout = _FORMATS["uint16" if self.is_bit else self.type]
        (raw,) = struct.unpack(layout, struct.pack(f">{self.words}H", *ordered))
        # Rounded, so that 2400 tenths are not above a limit of 240.
        value: float = round((raw & self.mask if self.mask else raw) * self.scale + self.offset, 9)
        if self.field == "power_factor":
            value = abs(value)  # its sign means lead or lag on one meter, and flow on another
        least, most = self.valid_range
        if not least <= value <= most:
            raise BadInputError(
                f"{self.quantity} is {value:g}, outside {least:g} to {most:g}; "
                "check the probe, the type and the scale"
            )
        return _TESTS[self.true_when](value, 0) if self.field in FLAGS else value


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
        most = MAPS.get(register.field, 1)
        if sum(quantity == register.quantity for quantity, _ in own) > most:
            raise BadInputError(
                f"{path}, row {row}: an asset may have at most {most} of {register.quantity}"
            )
    if not registers:
        raise BadInputError(f"{path} lists no register")
    return registers


def reading_of(asset: str, time_ns: int, values: Mapping[Register, Value]) -> Reading:
    """Return an asset's part of a poll. Raises `BadInputError` if none of it is of use."""
    fields: dict[str, Any] = {"dropped": {}}
    for register, value in values.items():
        if register.asset != asset:
            continue
        if isinstance(value, BadInputError) and register.field not in _PROBES:
            fields["dropped"][register.field] = f"register {register.address}: {value}"
            continue
        number = nan if isinstance(value, BadInputError) else value
        if register.place:
            fields.setdefault(register.field, {})[register.place] = number
        else:
            fields[register.field] = number
    return Reading(asset, time_ns, **fields)
