"""What lies between the lines of a hum: noise, and the tones of other machines."""

from math import log10

import numpy as np

from coilwatch.baseline.hum_layout import HumLayout
from coilwatch.baseline.model import THRESHOLD
from coilwatch.baseline.regression import Floats
from coilwatch.features.measurement import TINY

_BROADBAND = 1.6
"""Fans and rain can be as loud as the unit. This allowance takes noise of twice its whole RMS."""
_FAINT = 1e-3
"""Of the hum's power. A line below it, 3% in amplitude, is hardly part of the hum."""


def worst_band(
    at: HumLayout, values: Floats, expected: Floats, loudest: float
) -> tuple[str, float]:
    """Return the band of noise that has risen most against the whole hum, and its rise in dB."""
    level = max(loudest, float(expected[at.level])) + TINY
    allowance = _BROADBAND * level * level
    bands = (values[at.band_columns] ** 2 * at.band_widths + allowance) / (
        expected[at.band_columns] ** 2 * at.band_widths + allowance
    )
    worst = int(bands.argmax())
    return at.names[at.band_columns[worst]], max(10 * log10(bands[worst]), 0)


def stray_tones(at: HumLayout, values: Floats, expected: Floats, rises: Floats) -> list[int]:
    """Return the odd harmonic, if any, on which a tone of another machine has fallen by chance.

    A fan has several tones, so at least as much has appeared between the lines. A transformer
    gains its odd harmonics together, and never one alone from nothing.
    """
    risen: list[int] = np.flatnonzero(at.is_odd & (rises >= THRESHOLD / 2)).tolist()
    if len(risen) != 1:
        return []
    now, then, broadband = at.tones(values), at.tones(expected), at.band_columns[0]
    between = values[broadband] ** 2 - expected[broadband] ** 2
    was_faint = then[risen[0]] < _FAINT * (then @ at.is_line)
    return risen if was_faint and now[risen[0]] / 2 <= between else []
