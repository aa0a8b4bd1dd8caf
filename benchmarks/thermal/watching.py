"""Readings through the probes' checks and a thermal monitor, without the rest of alerting."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import sqrt

from coilwatch.schema.conditions import WINDING_HOT
from coilwatch.signals.readings import Reading
from coilwatch.thermal.findings import CONDITION_OF, HeatSign, ThermalFinding
from coilwatch.thermal.monitor import ThermalMonitor, ThermalSettings
from coilwatch.thermal.sampling import Sampler
from coilwatch.thermal.training_set import TrainingSet
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.rules.readings import RecentReadings, probe_name

_HOT_C = Policy().temperature_limits_c[WINDING_HOT]


@dataclass
class Watch:
    monitor: ThermalMonitor = field(default_factory=ThermalMonitor)
    recent: RecentReadings = field(default_factory=RecentReadings)
    sampler: Sampler = field(default_factory=Sampler)
    training: TrainingSet = field(default_factory=TrainingSet)
    raised: list[tuple[int, str, ThermalFinding]] = field(default_factory=list)
    """The time and condition of each finding, whenever it becomes present."""
    present: set[tuple[str, str]] = field(default_factory=set)
    residuals_k: list[tuple[int, float]] = field(default_factory=list)

    def feed(self, readings: Iterable[Reading]) -> "Watch":
        monitor = self.monitor
        for reading in readings:
            believed_c = self.recent.believed(reading, _HOT_C)
            probes = {probe_name(place): believed_c.get(place) for place in reading.temperatures_c}
            self.recent.add(reading.time_ns, probes)
            if (sample := self.sampler.add(reading, believed_c)) is None:
                continue
            monitor.observe(sample, self.training, ThermalSettings())
            found = {
                (CONDITION_OF[one.sign], "" if one.sign is HeatSign.ALL_HOT else one.place): one
                for one in monitor.findings
            }
            self.raised += [
                (sample.time_ns, key[0], one)
                for key, one in found.items()
                if key not in self.present
            ]
            self.present = set(found)
            for place, expected_c in monitor.expected_c.items():
                if place in sample.temperatures_c:
                    residual_k = sample.temperatures_c[place] - expected_c
                    self.residuals_k.append((sample.time_ns, residual_k))
        return self

    @property
    def rms_k(self) -> float:
        return sqrt(sum(k**2 for _, k in self.residuals_k) / max(1, len(self.residuals_k)))
