"""Tells a louder sensor from looseness, which the networks confuse at gains of 2 to 10."""

import numpy as np

from coilwatch.schema.reference_tables import LEAKAGE, NOISE, NOISE_FLOORS, TONES, Row, Table

LOOKALIKES = ("loose_core", "loose_winding")
"""The faults that show only as louder lines. Impacts are measured against the hum's own level."""

_LEAST_LINES = 4
_LEAST_GAIN_DB = 3.0
_SAME_SHAPE_DB = 0.7
"""The RMS by which lines may lie outside their healthy range, once the gain is taken off."""


def is_gain_change(hum: Table) -> bool:
    """Return whether the lines have risen all alike, or together with the noise between them.

    Looseness raises some lines more than others, and leaves the noise as it was.
    """
    table = hum.astype(float)
    floors = np.nan_to_num(10 ** (table[Row.MIDDLE, NOISE] / 10)) @ NOISE_FLOORS + LEAKAGE
    power = 10 ** (table[:, TONES] / 10)
    is_clear = (power[Row.MIDDLE] > 2 * floors) & np.isfinite(power[Row.NOW])
    if is_clear.sum() < _LEAST_LINES:
        return False
    now, _, low, middle, high = 10 * np.log10(np.maximum(power - floors, floors / 10))[:, is_clear]
    gain = np.median(now - middle)
    outside = now - gain - np.clip(now - gain, low, high)
    has_same_shape = np.sqrt(np.mean(outside**2)) < _SAME_SHAPE_DB
    noise_gain = np.nanmedian(table[Row.NOW, NOISE] - table[Row.MIDDLE, NOISE])
    return bool(gain > _LEAST_GAIN_DB and (has_same_shape or noise_gain > gain / 2))
