"""A reading: the slow values from an asset's temperature relay and meter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite, nan

from coilwatch.errors import BadInputError
from coilwatch.signals.captures import MAX_NAME_LENGTH, check_name, is_name

MAX_PER_UNIT = 5.0
MAX_TEMPERATURES = 16
MAX_PHASES = 6

_PER_UNIT = "give it per unit, where 1 is the rated value"
RANGES = {
    "load_pu": (0, MAX_PER_UNIT, _PER_UNIT),
    "voltage_pu": (0, MAX_PER_UNIT, _PER_UNIT),
    "ambient_c": (-60, 100, "give it in °C"),
    "power_factor": (0, 1, "give its magnitude, and its direction as leading and reverse_flow"),
    "currents_a": (0, 100_000, "give RMS amperes"),
    "voltages_v": (0, 1_000_000, "give RMS volts"),
}
"""By field: the least and the most that it may hold, and what to tell the sender otherwise."""

NUMBERS = ("load_pu", "voltage_pu", "ambient_c", "power_factor")
FLAGS = ("leading", "reverse_flow", "fans_on")
MAPS = {"temperatures_c": MAX_TEMPERATURES, "currents_a": MAX_PHASES, "voltages_v": MAX_PHASES}
"""The fields that hold a value for each place or phase, and how many each may hold."""
QUANTITIES = (*NUMBERS, *FLAGS, *MAPS)
UNKNOWN_FIELD = "unknown"
"""In `Reading.dropped`, stands for a field whose name is none of these."""


@dataclass(frozen=True)
class Reading:
    """Any of the quantities at one time. None, or an empty mapping, means not measured.

    A value that cannot be right is left out on construction and named in `dropped`, so it never
    costs the values beside it. Raises `BadInputError` if there is no asset, time or value left.
    """

    asset: str
    time_ns: int
    load_pu: float | None = None
    """Current, as a share of the rated current."""
    voltage_pu: float | None = None
    temperatures_c: Mapping[str, float] = field(default_factory=dict)
    """Of the windings, by phase or by place. NaN is a broken probe."""
    backfill: bool = False
    """History that is sent for the record, and raises no alarm."""
    ambient_c: float | None = None
    """Of the cooling air. NaN is a broken probe."""
    currents_a: Mapping[str, float] = field(default_factory=dict)
    """RMS, by phase."""
    voltages_v: Mapping[str, float] = field(default_factory=dict)
    """RMS, by phase or pair of phases."""
    power_factor: float | None = None
    """Its magnitude, from 0 to 1."""
    leading: bool | None = None
    """The current leads the voltage. False is lagging."""
    reverse_flow: bool | None = None
    """Active power flows from the secondary to the primary."""
    fans_on: bool | None = None
    dropped: Mapping[str, str] = field(default_factory=dict)
    """By the name of a field that lost a value: why. It may be given, for values that were
    dropped earlier."""

    def __post_init__(self) -> None:
        check_name("the asset name", self.asset)
        if self.time_ns <= 0:
            raise BadInputError("the reading has no time")
        values = vars(self)
        for name in NUMBERS:
            if (value := values[name]) is None:
                continue
            if name == "ambient_c" and not isfinite(value):
                values[name] = nan
            elif not RANGES[name][0] <= value <= RANGES[name][1]:
                values[name] = None
                self._note(name, _out_of_range(name, name, value))
        for name in MAPS:
            if values[name]:
                values[name] = self._valid_entries(name, values[name])
        if not self.temperatures_c and not self.quantities:
            raise BadInputError(self.complaint or "the reading holds no value")

    @property
    def quantities(self) -> list[str]:
        """The names of the fields that hold a value."""
        values = vars(self)
        return [name for name in QUANTITIES if values[name] is not None and values[name] != {}]

    @property
    def complaint(self) -> str:
        """Why values were dropped, in one line, or empty if none was."""
        return ". ".join(self.dropped.values())

    def _valid_entries(self, name: str, entries: Mapping[str, float]) -> dict[str, float]:
        if len(entries) > MAPS[name]:
            self._note(name, f"{name} has {len(entries)} values, and may have {MAPS[name]}")
            return {}
        valid = {}
        for place, value in entries.items():
            if not is_name(place):
                rule = f"1 to {MAX_NAME_LENGTH} printable characters"
                self._note(name, f"the name {place[:40]!r} in {name} must be {rule}")
            elif name == "temperatures_c":
                valid[place] = value if isfinite(value) else nan
            elif RANGES[name][0] <= value <= RANGES[name][1]:
                valid[place] = value
            else:
                self._note(name, _out_of_range(name, f"{name} at {place[:40]!r}", value))
        return valid

    def _note(self, name: str, reason: str) -> None:
        vars(self)["dropped"] = {**self.dropped, name: reason}


def _out_of_range(name: str, what: str, value: float) -> str:
    least, most, advice = RANGES[name]
    return f"{what} is {value:g}, outside {least:,.0f} to {most:,.0f}; {advice}"
