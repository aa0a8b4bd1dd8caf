"""Airborne ultrasound, in which discharges are bursts that keep to the line's phase."""

from collections.abc import Mapping
from math import log10

import numpy as np

from coilwatch.baseline.bursts import BurstPattern
from coilwatch.baseline.model import (
    THRESHOLD,
    Deviation,
    OperatingPoint,
    Past,
    PastComparison,
    columns,
)
from coilwatch.features import phase_pattern
from coilwatch.features.harmonics import harmonic_names
from coilwatch.features.measurement import (
    TINY,
    Columns,
    Measured,
    SourceBatch,
    columns_of,
    each_alone,
)
from coilwatch.features.model_features import envelope_features
from coilwatch.kinds.definition import Demodulation, FaultSign, KindDefinition, QuantityDefinition
from coilwatch.schema.conditions import ARC

BAND_HZ = (15_000.0, 70_000.0)

_ORDERS = (1, 2, 3, 4)
_LOUDER_DB = 20 / THRESHOLD
"""Fans and steady rain raise the hiss, so loudness alone must rise tenfold to count."""


def _measure(batch: SourceBatch) -> Measured:
    usable = batch.channels(clipped=True)
    signals, channels = batch.signals[:, usable], each_alone(usable)
    envelope = phase_pattern.coarse(np.abs(signals))
    level = phase_pattern.middle(envelope)
    lines = phase_pattern.line_amplitudes(envelope, batch.paces)
    pattern, chance = phase_pattern.pattern(envelope, level, batch.paces)
    peak = signals.max(axis=2)
    others = columns_of(channels, level=level, peak=peak, pattern=pattern, pattern_chance=chance)
    return Measured([Columns(harmonic_names(_ORDERS), channels, lines), others])


class _UltrasoundModel:
    """Healthy ultrasound does not follow the load, so one set of values serves every load."""

    def __init__(self, past: Past) -> None:
        (level,), (pattern,) = (columns(past.names)[name] for name in ("level", "pattern"))
        rows = past.rows()
        self._usual: list[float] = np.median(rows, axis=0).tolist()
        self._level, self._usual_level = past.names[level], self._usual[level] + TINY
        self._pattern = BurstPattern(past.names[pattern], rows[:, pattern])

    def compare(self, indicators: Mapping[str, float], _: OperatingPoint) -> PastComparison:
        louder = 20 * log10(max(indicators.get(self._level, 0) / self._usual_level, 1)) / _LOUDER_DB
        deviations = self._pattern.deviation(indicators), Deviation(self._level, louder, louder)
        return PastComparison(self._usual, deviations)


DEFINITION = KindDefinition(
    unit="Pa",
    unit_factors={"mpa": 1e-3, "pa": 1.0, "kpa": 1e3},
    evident_units=frozenset({"pa", "mpa"}),
    least_rate_hz=40_000.0,
    demodulation=Demodulation(BAND_HZ, least_heterodyned_rate_hz=4_000.0),
    peaks_per_cycle=2,
    faults_survive_clipping=True,
    model_features=envelope_features,
    measure=_measure,
    quantities={
        "level": QuantityDefinition("median of the envelope"),
        "peak": QuantityDefinition("peak of the envelope"),
        "pattern": QuantityDefinition(
            "bursts that keep to the line's phase", "dB", spread=0.15, only_rises=True
        ),
        "pattern_chance": QuantityDefinition("pattern that random bursts would give", "dB"),
    },
    trended_orders=_ORDERS,
    model=_UltrasoundModel,
    faults={ARC: FaultSign("its bursts")},
    causes=lambda *_: [ARC],
)
