"""An audible microphone, which hears the hum of the whole unit and of its neighbours."""

from functools import partial

from coilwatch.baseline.hum import HUM_FAULTS, HumModel, hum_activity
from coilwatch.baseline.hum_allowances import Pickup
from coilwatch.baseline.hum_causes import hum_causes
from coilwatch.features import hum_indicators
from coilwatch.features.model_features import spectrum_features
from coilwatch.kinds.definition import KindDefinition

_PICKUP = Pickup(neighbour=0.5, hears_the_room=True)
"""A like unit at twice the distance is half as loud."""

DEFINITION = KindDefinition(
    unit="Pa",
    unit_factors={"upa": 1e-6, "mpa": 1e-3, "pa": 1.0, "kpa": 1e3},
    evident_units=frozenset(),
    least_rate_hz=2_000.0,
    line_harmonics=tuple(range(2, 29, 2)),
    peaks_per_cycle=2,
    model_features=spectrum_features,
    measure=hum_indicators.measure_hum,
    quantities=hum_indicators.QUANTITIES,
    trended_orders=hum_indicators.TRENDED_ORDERS,
    surveyed=hum_indicators.SURVEYED,
    activity=hum_activity,
    model=partial(HumModel, _PICKUP),
    follows_load=True,
    faults=HUM_FAULTS,
    causes=hum_causes,
)
