"""A reading: the slow scalars that say how hard an asset is working."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite

from coilwatch.errors import BadInputError
from coilwatch.signals.captures import check_name

MAX_PER_UNIT = 5.0
MAX_TEMPERATURES = 16


@dataclass(frozen=True)
class Reading:
    asset: str
    time_ns: int
    load_pu: float | None = None
    """Current, as a share of the rated current."""
    voltage_pu: float | None = None
    temperatures_c: Mapping[str, float] = field(default_factory=dict)
    """Of the windings, by phase or by place."""
    backfill: bool = False

    def __post_init__(self) -> None:
        check_name("the asset name", self.asset)
        if self.time_ns <= 0:
            raise BadInputError("the reading has no time")
        if self.load_pu is None and self.voltage_pu is None and not self.temperatures_c:
            raise BadInputError("the reading holds no load, voltage or temperature")
        for name, value in (("load_pu", self.load_pu), ("voltage_pu", self.voltage_pu)):
            if value is not None and not 0 <= value <= MAX_PER_UNIT:
                raise BadInputError(
                    f"{name} is {value:g}; give it per unit, from 0 to {MAX_PER_UNIT:g}, "
                    "where 1 is the rated value"
                )
        if len(self.temperatures_c) > MAX_TEMPERATURES:
            raise BadInputError(f"a reading may hold at most {MAX_TEMPERATURES} temperatures")
        for place, value in self.temperatures_c.items():
            check_name("the temperature's place", place)
            if not isfinite(value):
                raise BadInputError(f"the temperature at {place!r} is not a finite number")
