"""Leakage flux beside a winding, whose shape shows shorted turns and deformation."""

from coilwatch.features.model_features import phasor_features
from coilwatch.kinds.definition import KindDefinition

DEFINITION = KindDefinition(
    unit="mT",
    unit_factors={
        "t": 1e3,
        "tesla": 1e3,
        "mt": 1.0,
        "ut": 1e-3,
        "nt": 1e-6,
        "mg": 1e-4,
        "g": 0.1,
        "gs": 0.1,
        "gauss": 0.1,
    },
    evident_units=frozenset({"t", "tesla", "mt", "ut", "nt", "gs", "gauss"}),
    least_rate_hz=400.0,
    line_harmonics=(1, 3),
    peaks_per_cycle=1,
    model_features=phasor_features,
)
