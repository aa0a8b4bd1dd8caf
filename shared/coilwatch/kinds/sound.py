"""An audible microphone, which hears the hum of the whole unit and of its neighbours."""

from coilwatch.features.model_features import spectrum_features
from coilwatch.kinds.definition import KindDefinition

DEFINITION = KindDefinition(
    unit="Pa",
    unit_factors={"upa": 1e-6, "mpa": 1e-3, "pa": 1.0, "kpa": 1e3},
    evident_units=frozenset(),
    least_rate_hz=2_000.0,
    line_harmonics=(2, 4, 8),
    peaks_per_cycle=2,
    model_features=spectrum_features,
)
