"""The form of a reference: a window's spectrum and patterns beside those of the healthy unit.

Bundles are trained on these tables, so a change of a row or a column needs a new bundle format.
"""

from collections.abc import Mapping
from enum import IntEnum
from itertools import pairwise
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from coilwatch.signals.sources import Kind

Table = NDArray[np.float16]
"""(Row, the kind's COLUMNS). Amplitudes are in dB; NaN marks what was not measured."""
Reference = Mapping[Kind, Table]
"""For one window: a table for each kind whose sensor has a commissioned baseline."""

NO_REFERENCE: Reference = MappingProxyType({})


class Row(IntEnum):
    NOW = 0
    LIKE = 1
    """The healthy state that is most like the window."""
    LOW = 2
    MIDDLE = 3
    HIGH = 4
    """These three are the 5th, 50th and 95th percentiles of the healthy past."""


HUM_KINDS = (Kind.VIBRATION, Kind.SOUND)
LEAST_ORDER = 20
"""The harmonic that a hum's sample rate must reach. The models learnt rates from 3.2 kHz."""
FLUX_PLACES = (("top", ""), ("middle", ""), ("bottom", ""))

ORDERS = 64
_BUZZ_EDGES = (16, 24, 32, 48, 64, 80, 108)
_NOISE_EDGES = (0, 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 108)
LOAD_COLUMNS = ("current", "flux", "load")
"""Fields of the operating point, the best sign of the load first."""
_HUM_COLUMNS = (
    *(f"{order}f" for order in range(1, ORDERS + 1)),
    *(f"buzz_{low + 1}_{high}" for low, high in pairwise(_BUZZ_EDGES)),
    *(f"noise_{low + 1}_{high}" for low, high in pairwise(_NOISE_EDGES)),
    *("rattle", "impacts", "rattle_chance", "impacts_chance"),
    *LOAD_COLUMNS,
)
LINES, BUZZ, TONES, NOISE = slice(0, 64), slice(64, 70), slice(0, 70), slice(70, 85)
PATTERNS, CHANCES, LOADS = slice(85, 87), slice(87, 89), slice(89, 92)
"""Of a hum's columns. Amplitudes are over the healthy hum's, and loads over the usual load."""
SHAPE = slice(0, 9)
"""Of the flux's columns: three channels, and the pairs of each with the next."""

COLUMNS: Mapping[Kind, tuple[str, ...]] = {
    Kind.FLUX: (*["share"] * 3, *["in_phase"] * 3, *["quadrature"] * 3, "level", "noise", "even"),
    **dict.fromkeys(HUM_KINDS, _HUM_COLUMNS),
    Kind.ULTRASOUND: ("level", "pattern"),
}

LEAKAGE = 1e-5
"""The least floor, as a share of the hum's power. Below it lie the sidelobes of strong lines."""
_NOISE_MARGIN = 4.0
"""A line counts as changed only as far as it stands over this many times the noise's power."""


def _noise_in_tones() -> NDArray[np.float32]:
    orders = np.arange(1, _NOISE_EDGES[-1] + 1)
    bands = np.array([(low < orders) & (orders <= high) for low, high in pairwise(_NOISE_EDGES)])
    buzz = np.array([(low < orders) & (orders <= high) for low, high in pairwise(_BUZZ_EDGES)])
    in_buzz = bands @ (buzz / np.sqrt(buzz.sum(axis=1, keepdims=True))).T
    return np.asarray(_NOISE_MARGIN * np.hstack([bands[:, :ORDERS], in_buzz]), np.float32)


NOISE_FLOORS = _noise_in_tones()
"""(NOISE, TONES): from the power of the noise to a floor, which is added to each tone's power."""
