"""Acceleration of the core and its clamps, whose hum shows looseness."""

from functools import partial

from coilwatch.baseline.hum import HUM_FAULTS, HumModel, hum_activity
from coilwatch.baseline.hum_allowances import Pickup
from coilwatch.baseline.hum_causes import hum_causes
from coilwatch.features import hum_indicators
from coilwatch.features.model_features import spectrum_features
from coilwatch.kinds.definition import KindDefinition

_STANDARD_GRAVITY = 9.80665
_UNIT_FACTORS = {
    "g": _STANDARD_GRAVITY,
    "gn": _STANDARD_GRAVITY,
    "mg": _STANDARD_GRAVITY / 1e3,
    "ug": _STANDARD_GRAVITY / 1e6,
    "m/s2": 1.0,
    "cm/s2": 1e-2,
    "mm/s2": 1e-3,
    "um/s2": 1e-6,
    "in/s2": 0.0254,
    "ft/s2": 0.3048,
}

_PICKUP = Pickup(neighbour=0.25, hears_the_room=False)
"""Another unit's hum comes through the floor and two sets of pads, at least 12 dB down."""

DEFINITION = KindDefinition(
    unit="m/s²",
    unit_factors=_UNIT_FACTORS,
    evident_units=frozenset(_UNIT_FACTORS),
    least_rate_hz=1_000.0,
    line_harmonics=tuple(range(2, 29, 2)),
    peaks_per_cycle=2,
    model_features=spectrum_features,
    measure=hum_indicators.measure_hum,
    quantities=hum_indicators.QUANTITIES,
    trended_orders=hum_indicators.TRENDED_ORDERS,
    phase_spreads_db={"2f": 1.0, "4f": 2.5},
    surveyed=hum_indicators.SURVEYED,
    activity=hum_activity,
    model=partial(HumModel, _PICKUP),
    follows_load=True,
    faults=HUM_FAULTS,
    bears_out=("short_lower", "short_middle"),
    causes=hum_causes,
)
