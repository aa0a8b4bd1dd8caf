"""The phase currents, from a relay or a meter. They give the operating point."""

from coilwatch.features.model_features import phasor_features
from coilwatch.kinds.definition import KindDefinition

DEFINITION = KindDefinition(
    unit="A",
    unit_factors={"ma": 1e-3, "a": 1.0, "amp": 1.0, "amps": 1.0, "ampere": 1.0, "ka": 1e3},
    evident_units=frozenset(),
    least_rate_hz=400.0,
    line_harmonics=(1, 3),
    peaks_per_cycle=1,
    model_features=phasor_features,
)
