"""What an asset's sensors are: kinds, channels, and the sources that they are sampled in."""

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError

Samples = NDArray[np.float32]
"""Shaped (channels, samples). NaN marks a sample that is missing."""

MAX_CHANNELS = 16
MAX_RATE_HZ = 2_000_000.0
ULTRASOUND_BAND_HZ = (15_000.0, 70_000.0)


class Kind(StrEnum):
    FLUX = "flux"
    VIBRATION = "vibration"
    ULTRASOUND = "ultrasound"


_MIN_RATE_HZ = {Kind.FLUX: 400.0, Kind.VIBRATION: 1_000.0, Kind.ULTRASOUND: 40_000.0}
_MIN_HETERODYNED_RATE_HZ = 4_000.0

_STANDARD_GRAVITY = 9.80665
_TO_STANDARD_UNIT = {
    Kind.FLUX: {
        "t": 1e3,
        "tesla": 1e3,
        "ut": 1e-3,
        "nt": 1e-6,
        "mg": 1e-4,
        "g": 0.1,
        "gs": 0.1,
        "gauss": 0.1,
    },
    Kind.VIBRATION: {
        "g": _STANDARD_GRAVITY,
        "gn": _STANDARD_GRAVITY,
        "mg": _STANDARD_GRAVITY / 1e3,
        "cm/s2": 1e-2,
        "mm/s2": 1e-3,
        "in/s2": 0.0254,
    },
    Kind.ULTRASOUND: {"mpa": 1e-3, "kpa": 1e3},
}
_ELECTRICAL_UNITS = {"kv": 1e3, "mv": 1e-3, "uv": 1e-6, "ma": 1e-3, "ka": 1e3}
_PLAIN_SPELLING = str.maketrans({"²": "2", "µ": "u", "μ": "u", "^": None, " ": None})


@dataclass(frozen=True)
class Channel:
    """One stream of samples. `position` is a place or a phase, such as `top` or `A`."""

    name: str = ""
    unit: str = ""
    sensor: str = ""
    position: str = ""
    axis: str = ""


@dataclass(frozen=True)
class Source:
    """The channels of one kind that are sampled together, at one rate."""

    kind: Kind
    rate_hz: float
    channels: tuple[Channel, ...]
    heterodyned: bool = False
    """Ultrasound that the detector has already shifted down to audio."""
    lead_ns: int = 0
    """How long before its capture's origin the first sample was taken."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.channels) <= MAX_CHANNELS:
            raise BadInputError(
                f"{self.kind} has {len(self.channels)} channels; 1 to {MAX_CHANNELS} are allowed"
            )
        if self.heterodyned and self.kind is not Kind.ULTRASOUND:
            raise BadInputError(f"{self.kind} cannot be heterodyned; only ultrasound can")
        least = _MIN_HETERODYNED_RATE_HZ if self.heterodyned else _MIN_RATE_HZ[self.kind]
        if not (isfinite(self.rate_hz) and least <= self.rate_hz <= MAX_RATE_HZ):
            raise BadInputError(
                f"{self.kind} is sampled at {self.rate_hz:.10g} Hz, "
                f"and needs {least:.0f} to {MAX_RATE_HZ:.0f} Hz"
            )

    def __hash__(self) -> int:
        """Sources are the keys of several caches, and a string remembers its hash."""
        return hash(self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two sources that disagree in anything."""
        channels = [(c.name, c.unit, c.sensor, c.position, c.axis) for c in self.channels]
        sampling = float(self.rate_hz), bool(self.heterodyned), int(self.lead_ns)
        return json.dumps([self.kind, sampling, channels])

    def to_standard_units(self) -> Samples:
        """Return a column of factors to mT, m/s² or Pa (V or A for a bare transducer output).

        A channel in any other unit, or in none, keeps its values.
        """
        return _factors(self.kind, *(channel.unit for channel in self.channels))


@lru_cache(maxsize=256)
def _factors(kind: Kind, *units: str) -> Samples:
    factors = _ELECTRICAL_UNITS | _TO_STANDARD_UNIT[kind]
    spellings = (unit.lower().translate(_PLAIN_SPELLING) for unit in units)
    column = np.array([[factors.get(unit, 1.0)] for unit in spellings], np.float32)
    column.flags.writeable = False
    return column
