"""The phase currents, from a relay or a meter. They give the operating point."""

from collections.abc import Mapping

import numpy as np

from coilwatch.baseline.model import Activity, OperatingPoint, Past, PastComparison, columns
from coilwatch.baseline.observation import SensorIndicators
from coilwatch.features.measurement import WHOLE_SOURCE, Measured, SourceBatch, columns_of
from coilwatch.features.model_features import phasor_features
from coilwatch.features.supply_waveform import (
    FLOWING,
    INRUSH_PERCENT,
    ORDERS,
    SupplyWaveform,
    line_level,
)
from coilwatch.kinds.definition import KindDefinition, QuantityDefinition
from coilwatch.schema.conditions import HARMONIC_LOAD, UNBALANCED_LOAD

_ADVISORIES = {"thd": HARMONIC_LOAD, "unbalance": UNBALANCED_LOAD}
_NOTABLE_RISE = 10.0
"""Points of %, above the most that was usual. Either adds about 1% to the copper loss."""


def _measure(batch: SourceBatch) -> Measured:
    if not batch.channels():
        return Measured([])
    wave = SupplyWaveform.of(batch)
    whole = {"noise": wave.noise, "even": wave.even, "thd": wave.thd}
    # The phases that are left say nothing of the load on the one that is lost.
    if not any(batch.defects):
        mean = wave.amplitudes.mean(axis=1, keepdims=True)
        unbalance = 100 * np.abs(wave.amplitudes / mean - 1).max(axis=1, keepdims=True)
        whole |= {"level": wave.level, "unbalance": unbalance}
    return Measured([wave.lines, columns_of(WHOLE_SOURCE, **whole)], wave.paces)


def _activity(indicators: Mapping[str, float], sensor: SensorIndicators) -> Activity:
    level = line_level(indicators, sensor.names)
    noise, even = (indicators.get(sensor.prefix + name, 0) for name in ("noise", "even"))
    # Inrush decays within the window, which spreads its lines into the bins beside them.
    if even > INRUSH_PERCENT and level * even / 100 > 5 * noise:
        return Activity.INRUSH
    return Activity.RUNNING if level > FLOWING * noise else Activity.UNLOADED


class _LoadModel:
    """The current is the load's doing, so no change of it is a fault of the transformer."""

    def __init__(self, past: Past) -> None:
        rows, at = past.rows(), columns(past.names)
        self._usual: list[float] = np.median(rows, axis=0).tolist()
        self._limits = {
            past.names[column]: (float(np.quantile(rows[:, column], 0.9)) + _NOTABLE_RISE, advisory)
            for quantity, advisory in _ADVISORIES.items()
            for column in at.get(quantity, [])
        }

    def compare(self, indicators: Mapping[str, float], point: OperatingPoint) -> PastComparison:
        limits = self._limits.items() if point.current > 0 else ()
        found = [advisory for name, (most, advisory) in limits if indicators.get(name, 0) > most]
        return PastComparison(self._usual, advisories=found)


DEFINITION = KindDefinition(
    unit="A",
    unit_factors={"ma": 1e-3, "a": 1.0, "amp": 1.0, "amps": 1.0, "ampere": 1.0, "ka": 1e3},
    evident_units=frozenset(),
    least_rate_hz=400.0,
    line_harmonics=(1, 3),
    peaks_per_cycle=1,
    model_features=phasor_features,
    measure=_measure,
    quantities={
        "level": QuantityDefinition("amplitude at line frequency, RMS over the phases"),
        "noise": QuantityDefinition("noise beside the line frequency", trended=False),
        "even": QuantityDefinition("second harmonic, a sign of inrush or of DC bias", "%"),
        "thd": QuantityDefinition("total harmonic distortion", "%"),
        "unbalance": QuantityDefinition(
            "largest departure of a phase from the mean of the phases", "%"
        ),
    },
    trended_orders=ORDERS,
    operating_point={"current": "level", "distortion": "thd", "unbalance": "unbalance"},
    activity=_activity,
    model=_LoadModel,
    is_one_sensor=True,
    faults={},
)
