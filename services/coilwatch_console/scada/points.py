"""The points that SCADA can read: their types, their Modbus offsets, and their qualities."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Literal

from coilwatch.schema import conditions
from coilwatch.schema.conditions import Severity

DataType = Literal["bool", "uint16", "uint32", "float32", "text"]


class Quality(IntEnum):
    """Why a value may be trusted, or not. A register that was never set does not read as good."""

    NO_ASSET = 0
    GOOD = 1
    UNCERTAIN = 2
    """The value stands, but current data does not confirm it."""
    STALE = 3
    NOT_WATCHED = 4
    OUT_OF_SERVICE = 5
    NO_DATA = 6
    SENSOR_FAULT = 7

    @property
    def is_bad(self) -> bool:
        return self not in (Quality.GOOD, Quality.UNCERTAIN)


@dataclass(frozen=True)
class Point:
    name: str
    data_type: DataType
    offset: int | None
    """Of its first register within a Modbus block. None if it has no fixed one."""
    meaning: str
    unit: str = ""


@dataclass(frozen=True)
class PointValue:
    value: float | str | None
    quality: Quality
    time: datetime | None = None
    """When its data was taken."""


HEALTH_CODES = {"unknown": 0, "normal": 1, "alarm": 2, "out_of_service": 3}
SEVERITY_CODES = {Severity.LOW: 1, Severity.MEDIUM: 2, Severity.HIGH: 3, Severity.CRITICAL: 4}
CONDITION_BITS = (
    conditions.ARC,
    "short_middle",
    "short_lower",
    "axial_deformation",
    "loose_winding",
    "loose_bolts",
    conditions.OVERLOAD,
    conditions.ABNORMAL_CHANGE,
    conditions.WINDING_HOT,
    conditions.WINDING_OVERHEATED,
    conditions.COOLING_DEGRADED,
    conditions.WINDING_HOTTER,
    conditions.FAST_RISE,
    conditions.INDICATOR_LIMIT,
    "loose_core",
)
"""From bit 0 up."""
OTHER_CONDITION_BIT = 31

# Control rooms are configured with these names, offsets and bits, and with the order of the points,
# which places their qualities. Add only at the end.
ASSET_POINTS = (
    Point("Health", "uint16", 0, "0 unknown, 1 normal, 2 alarm, 3 out of service"),
    Point("Alarm", "bool", 1, "An alarm on the transformer is present, and is not shelved"),
    Point("Severity", "uint16", 2, "Of the gravest alarm: 0 none, 2 medium, 3 high, 4 critical"),
    Point("Unacknowledged", "uint16", 3, "Alarms on the transformer that nobody has acknowledged"),
    Point("WatchList", "bool", 4, "An advisory is active"),
    Point("MonitoringAlarms", "uint16", 5, "Alarms that are present on its sensors and links"),
    Point("TestAlarm", "bool", 6, "A test alarm is open"),
    Point("Conditions", "uint32", 10, "A bit for the condition of each alarm that is present"),
    Point("DataTime", "uint32", 12, "When its newest data was taken, since 1970 UTC", "s"),
    Point("Score", "float32", 20, "Departure from its own baseline; the threshold is 1"),
    Point("Load", "float32", 22, "Load", "pu"),
    Point("Voltage", "float32", 24, "Voltage", "pu"),
    Point("Ambient", "float32", 26, "Temperature of the cooling air", "°C"),
    Point("HottestWinding", "float32", 28, "The highest winding temperature", "°C"),
    Point("HotSpot", "float32", 30, "Estimated temperature of the hot spot", "°C"),
    Point("AgeingRate", "float32", 32, "Of the insulation; 1 is the normal rate"),
    Point("LifeUsed", "float32", 34, "Normal life of the insulation used while watched", "h"),
    Point("SpareLoad", "float32", 36, "Load that could be added at the normal ageing rate", "pu"),
    Point("Summary", "text", None, "The gravest alarm's evidence, or why the health is unknown"),
)
SYSTEM_POINTS = (
    Point("Watching", "bool", 0, "Alerting is alive and keeps up, for every asset"),
    Point("SystemAlarms", "uint16", 1, "Alarms that are present on Coilwatch's own services"),
    Point("TestAlarm", "bool", 2, "The alarm of `coilwatch test-alarm` is open"),
    Point("Assets", "uint32", 10, "How many assets are known"),
    Point("Clock", "uint32", 12, "This server's time, since 1970 UTC; it moves each second", "s"),
)
PROBE_FOLDER = "Temperatures/"
"""Starts the name of a winding probe's point. Its place follows."""


def probe_point(place: str) -> Point:
    return Point(PROBE_FOLDER + place, "float32", None, "Winding temperature", "°C")
