"""What an asset's sensors are: kinds, channels, and the sources that they are sampled in."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache, wraps
from importlib import import_module
from math import isfinite
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.kinds.definition import KindDefinition

Samples = NDArray[np.float32]
"""Shaped (channels, samples). NaN marks a sample that is missing."""

MAX_CHANNELS = 16
MAX_RATE_HZ = 2_000_000.0

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Kind(StrEnum):
    FLUX = "flux"
    VIBRATION = "vibration"
    ULTRASOUND = "ultrasound"
    SOUND = "sound"
    CURRENT = "current"

    @cached_property
    def definition(self) -> KindDefinition:
        """Imported on first use, since a kind's module builds on this one."""
        definition: KindDefinition = import_module(f"coilwatch.kinds.{self}").DEFINITION
        return definition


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
        definition = self.kind.definition
        least = definition.least_rate_hz
        if self.heterodyned:
            if definition.demodulation is None:
                raise BadInputError(f"{self.kind} cannot be heterodyned; only ultrasound can")
            least = definition.demodulation.least_heterodyned_rate_hz
        if not (isfinite(self.rate_hz) and least <= self.rate_hz <= MAX_RATE_HZ):
            raise BadInputError(
                f"{self.kind} is sampled at {self.rate_hz:.10g} Hz, "
                f"and needs {least:.0f} to {MAX_RATE_HZ:.0f} Hz"
            )

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """The results of the functions that are `kept_on_source`."""
        return {}

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two sources that disagree in anything."""
        channels = [(c.name, c.unit, c.sensor, c.position, c.axis) for c in self.channels]
        sampling = float(self.rate_hz), bool(self.heterodyned), int(self.lead_ns)
        return json.dumps([self.kind, sampling, channels])

    def to_standard_units(self) -> Samples:
        """Return a column of factors to the kind's standard unit, or to V or A from a transducer.

        A channel in any other unit, or in none, keeps its values.
        """
        return _factors(self.kind, *(channel.unit for channel in self.channels))


def kept_on_source(
    compute: Callable[Concatenate[Source, _Arguments], _Result],
) -> Callable[Concatenate[Source, _Arguments], _Result]:
    """Cache a function of a source on the source itself. Its other arguments are positional.

    Every asset's sensors have names of their own, so a fleet would outgrow a cache of fixed size.
    """
    name = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def kept(source: Source, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        key = (name, *args) if args else name
        try:
            result: _Result = source.derived[key]
        except KeyError:
            result = source.derived[key] = compute(source, *args, **kwargs)
        return result

    return kept


@lru_cache(maxsize=256)
def _factors(kind: Kind, *units: str) -> Samples:
    factors = {**_ELECTRICAL_UNITS, **kind.definition.unit_factors}
    spellings = (unit.lower().translate(_PLAIN_SPELLING) for unit in units)
    column = np.array([[factors.get(unit, 1.0)] for unit in spellings], np.float32)
    column.flags.writeable = False
    return column


def standard_unit(kind: Kind, unit: str) -> str:
    """Return the unit that a channel's windows are in: the kind's, V or A, or else its own."""
    spelling = unit.lower().translate(_PLAIN_SPELLING)
    if spelling in kind.definition.unit_factors:
        return kind.definition.unit
    return spelling[-1].upper() if spelling in (*_ELECTRICAL_UNITS, "v", "a") else spelling
