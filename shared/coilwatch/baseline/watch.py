"""One asset's baseline: learnt from its own running, then frozen, or it would learn a slow fault."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite

import numpy as np
from pydantic import Field

from coilwatch.baseline.assessment import ABNORMAL_CHANGE, Assessment, Departure, likely_causes
from coilwatch.baseline.commissioning import Commissioning, Progress
from coilwatch.baseline.flux import FluxModel, carries_current
from coilwatch.baseline.hum import HumModel, hums
from coilwatch.baseline.memory import LARGEST_VALUE, Memory
from coilwatch.baseline.quantities import ALL, describe, name_of, source_names
from coilwatch.baseline.regression import Floats
from coilwatch.baseline.table import THRESHOLD, Conditions, Expectation
from coilwatch.documents import Document
from coilwatch.predictions import DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN
from coilwatch.sources import Kind

__all__ = ["ABNORMAL_CHANGE", "Assessment", "Commissioning", "Operating", "Watch"]

Observed = dict[Kind, tuple[tuple[str, ...], Floats]]

_DEPARTURES_SHOWN = 5
_LEAST_VOLTAGE = 0.5
_FLUX_LEVEL, _FLUX_THD = (name_of(Kind.FLUX, ALL, quantity) for quantity in ("level", "thd"))


@dataclass(frozen=True)
class Operating:
    """The readings at the moment of an observation. Any may be absent, always or at times."""

    load: float | None = None
    """Current, per unit of the rating."""
    voltage: float | None = None
    """Per unit."""
    temperature: float | None = None
    """Of the hottest winding, in °C."""


class Watch(Document):
    """Each source is commissioned for itself, so one that was dead at first is learnt later."""

    revision: int = 0
    """Changes whenever the watch needs storing again, which it never does once frozen."""
    memories: dict[Kind, Memory] = Field(default_factory=dict)

    def observe(
        self,
        indicators: Mapping[str, float],
        operating: Operating,
        time_ns: int,
        commissioning: Commissioning,
    ) -> Assessment:
        """Judge the sources that are commissioned, and learn from the others."""
        observed = _by_source(indicators)
        conditions = _conditions(indicators, observed, operating)
        label, expectations = self._expect(observed, conditions)
        if label not in (DE_ENERGISED, TRANSIENT):
            for kind, (names, values) in observed.items():
                if kind is not Kind.FLUX or carries_current(names, values):
                    self._learn(kind, names, values, conditions, time_ns, commissioning)
        return _assess(label, observed, expectations, self.progress(time_ns, commissioning))

    def progress(self, time_ns: int, commissioning: Commissioning) -> Progress:
        """Return the progress of the source that has the furthest to go."""
        if not self.memories:
            return Progress(0.0, "a first observation of the unit energised")
        each = (_progress(memory, time_ns, commissioning) for memory in self.memories.values())
        return min(each, key=lambda progress: progress.share)

    def _expect(
        self, observed: Observed, conditions: Conditions
    ) -> tuple[str | None, dict[Kind, Expectation]]:
        """Return the label that overrules any departure, if there is one, and what is expected."""
        expectations: dict[Kind, Expectation] = {}
        thd_change = 0.0
        for kind, (names, values) in observed.items():
            memory = self.memories.get(kind)
            if memory is None or not memory.frozen or memory.names != names:
                continue
            if isinstance(model := memory.model, HumModel):
                expectations[kind] = model.expect(values, conditions, thd_change)
                continue
            expectations[kind] = expectation = model.expect(values)
            if isinstance(model, FluxModel) and expectation.undecided is None:
                thd = names.index(_FLUX_THD)
                thd_change = abs(values[thd] - expectation.values[thd])
        undecided = {expectation.undecided for expectation in expectations.values()}
        if DE_ENERGISED in undecided or _is_off(observed, conditions, expectations):
            return DE_ENERGISED, expectations
        return TRANSIENT if TRANSIENT in undecided else None, expectations

    def _learn(
        self,
        kind: Kind,
        names: tuple[str, ...],
        values: Floats,
        conditions: Conditions,
        time_ns: int,
        commissioning: Commissioning,
    ) -> None:
        before = memory = self.memories.get(kind)
        if memory is None or memory.names != names:
            memory = Memory(kind=kind, names=names, started_ns=time_ns)
        if not memory.frozen:
            memory = memory.after(values, conditions, time_ns, commissioning.observations)
            if _progress(memory, time_ns, commissioning).share == 1:
                memory = memory.freeze()
        if memory is not before:
            self.memories[kind] = memory
            self.revision += 1


def _progress(memory: Memory, time_ns: int, commissioning: Commissioning) -> Progress:
    if memory.frozen:
        return Progress(1.0)
    elapsed_s = max(time_ns - memory.started_ns, 0) / 1e9
    return commissioning.progress(elapsed_s, memory.observations, memory.load_coverage)


@lru_cache(maxsize=1024)
def _sources(names: tuple[str, ...]) -> dict[Kind, tuple[str, ...]]:
    firsts = [found for found in map(describe, names) if found.quantity == "1f"]
    channels = {kind: tuple(f.channel for f in firsts if f.kind is kind) for kind in Kind}
    return {kind: source_names(kind, listed) for kind, listed in channels.items() if listed}


def _by_source(indicators: Mapping[str, float]) -> Observed:
    """Return the sources whose indicators are all there and all sane."""
    observed = {}
    for kind, names in _sources(tuple(indicators)).items():
        values = np.array([indicators.get(name, np.nan) for name in names])
        if np.abs(values).max() <= LARGEST_VALUE:
            observed[kind] = names, values
    return observed


def _conditions(
    indicators: Mapping[str, float], observed: Observed, operating: Operating
) -> Conditions:
    """A reading that no transformer could give counts as absent."""

    def within(value: float | None, low: float, high: float) -> float | None:
        return value if value is not None and isfinite(value) and low <= value <= high else None

    return Conditions(
        indicators[_FLUX_LEVEL] if Kind.FLUX in observed else None,
        within(operating.load, 0, 5),
        within(operating.voltage, 0, 1.5),
        within(operating.temperature, -60, 300),
    )


def _is_off(observed: Observed, conditions: Conditions, judged: Mapping[Kind, object]) -> bool:
    """Tell a dead unit with no baseline's help, so that none is learnt from one."""
    if conditions.voltage is not None and conditions.voltage < _LEAST_VOLTAGE:
        return True
    if Kind.VIBRATION not in observed or Kind.VIBRATION in judged:
        return False
    flowing = Kind.FLUX in observed and carries_current(*observed[Kind.FLUX])
    return not (flowing or hums(*observed[Kind.VIBRATION]))


def _assess(
    label: str | None,
    observed: Observed,
    expectations: Mapping[Kind, Expectation],
    progress: Progress,
) -> Assessment:
    expected: dict[str, float] = {}
    values: dict[str, float] = {}
    deviations: dict[str, float] = {}
    for kind, expectation in expectations.items():
        names, seen = observed[kind]
        expected.update(zip(names, expectation.values.tolist(), strict=True))
        for column in np.flatnonzero(expectation.deviations).tolist():
            values[names[column]] = float(seen[column])
            deviations[names[column]] = float(expectation.deviations[column])
    if label is not None:
        return Assessment(label, 0.0, progress, expected=expected)

    worst = sorted(deviations, key=lambda name: -abs(deviations[name]))[:_DEPARTURES_SHOWN]
    departures = tuple(
        Departure(name, about.channel, about.unit, values[name], expected[name], deviations[name])
        for name, about in zip(worst, map(describe, worst), strict=True)
    )
    score = abs(departures[0].deviations) / THRESHOLD if departures else 0.0
    if score >= 1:
        causes = likely_causes(deviations, THRESHOLD)
        return Assessment(ABNORMAL_CHANGE, score, progress, departures, causes, expected)
    judged = any(expectation.undecided is None for expectation in expectations.values())
    return Assessment(NORMAL if judged else UNKNOWN, score, progress, departures, (), expected)
