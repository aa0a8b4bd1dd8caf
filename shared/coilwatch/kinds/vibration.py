"""Acceleration of the core and its clamps, whose hum shows looseness."""

from coilwatch.features.model_features import spectrum_features
from coilwatch.kinds.definition import KindDefinition

_STANDARD_GRAVITY = 9.80665
_UNIT_FACTORS = {
    "g": _STANDARD_GRAVITY,
    "gn": _STANDARD_GRAVITY,
    "mg": _STANDARD_GRAVITY / 1e3,
    "m/s2": 1.0,
    "cm/s2": 1e-2,
    "mm/s2": 1e-3,
    "in/s2": 0.0254,
}

DEFINITION = KindDefinition(
    unit="m/s²",
    unit_factors=_UNIT_FACTORS,
    evident_units=frozenset(_UNIT_FACTORS),
    least_rate_hz=1_000.0,
    line_harmonics=(2, 4, 8),
    peaks_per_cycle=2,
    model_features=spectrum_features,
)
