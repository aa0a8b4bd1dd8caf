"""The samples that a thermal model is fitted to. They are stored apart, as they seldom change."""

from collections.abc import Container
from math import nan
from struct import pack
from typing import Annotated, SupportsBytes

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from pydantic import AfterValidator, ConfigDict, Field, GetPydanticSchema, PlainSerializer

from coilwatch.schema.documents import Document
from coilwatch.storage.scratch import offload
from coilwatch.thermal.sampling import Sample, hours_between

MOST_SAMPLES = 28 * 144
"""Four weeks. Past that, the oldest go."""
MOST_PROBES = 32
_INPUTS = ("hours", "ambient", "fans", "load", "i1", "i2", "i3")
_FLOAT = np.dtype("<f4")

_COMPRESSED = Annotated[
    bytes,
    AfterValidator(lambda stored: offload(isal_zlib.decompress(stored))),
    PlainSerializer(lambda held: isal_zlib.compress(bytes(held)), bytes),
]

Column = NDArray[np.float64]
_Held = Annotated[SupportsBytes, GetPydanticSchema(lambda _, schema_of: schema_of(_COMPRESSED))]
"""A set outweighs all else that is known of an asset, so it is offloaded, and stored compressed."""


class TrainingSet(Document):
    """Columns of float32, with NaN where a sample lacked the value."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    inputs: dict[str, _Held] = Field(default_factory=dict)
    """`hours` is the time since the sample before, or 0 after a gap."""
    probes: dict[str, _Held] = Field(default_factory=dict)
    last_ns: int = 0
    revision: int = 0

    def add(self, sample: Sample, without: Container[str] = ()) -> None:
        blank = pack("<f", nan) * (len(bytes(self.inputs.get("hours", b""))) // _FLOAT.itemsize)
        for place in sample.temperatures_c:
            if len(self.probes) < MOST_PROBES:
                self.probes.setdefault(place, blank)
        hours = hours_between(self.last_ns, sample.time_ns)
        row = hours, sample.ambient_c, sample.fans_on, sample.load_pu
        for name, value in zip(_INPUTS, row + (sample.currents_a or (None,) * 3), strict=True):
            self.inputs[name] = _append(self.inputs.get(name, b""), value)
        for place, column in self.probes.items():
            degrees = None if place in without else sample.temperatures_c.get(place)
            self.probes[place] = _append(column, degrees)
        self.last_ns = sample.time_ns
        self.revision += 1

    def clear(self) -> None:
        self.inputs, self.probes, self.last_ns = {}, {}, 0
        self.revision += 1

    def input(self, name: str) -> Column:
        return np.frombuffer(bytes(self.inputs[name]), _FLOAT).astype(float)

    def probe(self, place: str) -> Column:
        return np.frombuffer(bytes(self.probes[place]), _FLOAT).astype(float)


def _append(column: SupportsBytes, value: float | None) -> SupportsBytes:
    kept = bytes(column)[(1 - MOST_SAMPLES) * _FLOAT.itemsize :]
    return offload(kept + pack("<f", nan if value is None else value))
