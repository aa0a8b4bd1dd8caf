"""Airborne ultrasound, in which discharges are bursts that keep to the line's phase."""

from coilwatch.features.model_features import envelope_features
from coilwatch.kinds.definition import Demodulation, KindDefinition

BAND_HZ = (15_000.0, 70_000.0)

DEFINITION = KindDefinition(
    unit="Pa",
    unit_factors={"mpa": 1e-3, "pa": 1.0, "kpa": 1e3},
    evident_units=frozenset({"pa", "mpa"}),
    least_rate_hz=40_000.0,
    demodulation=Demodulation(BAND_HZ, least_heterodyned_rate_hz=4_000.0),
    peaks_per_cycle=2,
    faults_survive_clipping=True,
    model_features=envelope_features,
)
